"""Fitzgibbon's division model, with one coefficient."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3
from ...pipeline import normalise
from ..camera import Floats


class Division(NamedTuple):
    k: float

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        bend = self.k * (u * u + v * v)
        return normalise((u, v, -1.0 - bend))[0], bend < 1.0  # it folds over at 1

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        divisor = (np.sqrt(z * z - 4 * self.k * (x * x + y * y)) - z) / 2
        divisor[divisor <= 0] = np.nan
        return x / divisor, y / divisor
