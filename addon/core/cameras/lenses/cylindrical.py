"""The central cylindrical panorama, whose sensor is longitude and height on a unit cylinder."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3
from ...pipeline import normalise
from ..camera import Floats
from .equirectangular import longitude
from .lens import sin_cos


class Cylindrical(NamedTuple):
    middle: float  # longitudes are counted within half a turn of this one

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        right, ahead = sin_cos(u)
        return normalise((right, v, -ahead))[0], u == u

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        return longitude(x, z, self.middle), y / np.hypot(x, z)
