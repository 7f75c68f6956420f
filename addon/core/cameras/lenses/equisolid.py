"""The equisolid fisheye. One that sees all round is a mirror ball."""

from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, Vec3, sqrt
from ..camera import Floats
from .lens import angle_from_axis, at_radius


class Equisolid(NamedTuple):
    """A radius on the sensor is the sine of half the angle from the axis."""

    radius: float  # of the image circle

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        square = u * u + v * v
        factor = 2.0 * sqrt(abs(1.0 - square))
        return (u * factor, v * factor, 2.0 * square - 1.0), square <= self.radius * self.radius

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        radius = np.sin(angle_from_axis(x, y, z) / 2)
        return at_radius(x, y, np.where(radius <= self.radius, radius, np.nan))
