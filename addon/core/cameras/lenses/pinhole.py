"""OpenCV's standard model: a pinhole whose image is distorted."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3
from ..camera import Floats
from .distortion import Distortion, distort, undistort


class DistortedPinhole(NamedTuple):
    distortion: Distortion

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        x, y, found = undistort(self.distortion, u, v)
        return (x, y, 0.0 * u - 1.0), found

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        depth = np.where(z < 0, -z, np.nan)
        return distort(self.distortion, x / depth, y / depth)
