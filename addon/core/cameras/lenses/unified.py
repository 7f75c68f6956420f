"""Khomutenko, Garcia and Martinet's enhanced unified model."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3, sqrt
from ...pipeline import normalise
from ..camera import Floats
from .lens import quotient


class EnhancedUnified(NamedTuple):
    alpha: float
    beta: float

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        alpha, square = self.alpha, self.beta * (u * u + v * v)
        room = 1.0 - (2.0 * alpha - 1.0) * square
        ahead = quotient(1.0 - alpha * alpha * square, alpha * sqrt(abs(room)) + (1.0 - alpha))
        return normalise((u, v, -ahead))[0], room > 0.0

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        alpha, distance = self.alpha, np.sqrt(self.beta * (x * x + y * y) + z * z)
        divisor = alpha * distance - (1 - alpha) * z
        folded = (1 - alpha) * distance <= alpha * z
        divisor[folded | (divisor <= 0)] = np.nan
        return x / divisor, y / divisor
