"""Devernay and Faugeras' field-of-view model."""

import math
from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3, sqrt
from ...pipeline import normalise
from ..camera import Floats
from .lens import angle_from_axis, at_radius, off_axis, sin_cos


class FieldOfView(NamedTuple):
    """An equidistant fisheye that looks into a world stretched along its axis."""

    omega: float  # not zero, which is a pinhole

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        radius = sqrt(u * u + v * v)
        x, y, z = off_axis(u, v, radius, radius * self.omega)
        sine, cosine = sin_cos(self.omega / 2.0)
        return normalise((x, y, z * (2.0 * sine / cosine)))[0], radius * self.omega < math.pi

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        stretch = 2 * np.tan(self.omega / 2)
        return at_radius(x, y, angle_from_axis(x, y, z / stretch) / self.omega)
