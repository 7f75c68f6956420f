"""The panorama whose sensor is longitude and latitude."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3
from ..camera import Floats
from .lens import sin_cos


class Equirectangular(NamedTuple):
    middle: float  # longitudes are counted within half a turn of this one

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        (right, ahead), (up, level) = sin_cos(u), sin_cos(v)
        return (right * level, up, -ahead * level), u == u

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        return longitude(x, z, self.middle), np.arctan2(y, np.hypot(x, z))


def longitude(x: Floats, z: Floats, middle: float) -> Floats:
    """Straight up or down, where any would do, it is the middle."""
    turn = (np.arctan2(x, -z) - middle + np.pi) % (2 * np.pi) - np.pi
    return middle + np.where((x == 0) & (z == 0), 0, turn)
