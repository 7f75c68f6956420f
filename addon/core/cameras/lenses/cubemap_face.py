"""One face of an equiangular cube map."""

import math
from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3
from ...pipeline import normalise
from ..camera import Floats
from .lens import quotient, sin_cos


class CubemapFace(NamedTuple):
    half_angle: float = math.pi / 4  # from the axis to the face's edge, where u or v is 1

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        sin_u, cos_u = sin_cos(u * self.half_angle)
        sin_v, cos_v = sin_cos(v * self.half_angle)
        return normalise((quotient(sin_u, cos_u), quotient(sin_v, cos_v), 0.0 * u - 1.0))[0], u == u

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        depth = np.where(z < 0, -z, np.nan)
        return np.arctan(x / depth) / self.half_angle, np.arctan(y / depth) / self.half_angle
