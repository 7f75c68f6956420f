"""The equidistant fisheye, whose radius is the angle from the axis, and its distorted forms."""

from typing import NamedTuple

from ...elementwise import Mask, Number, Vec3, sqrt
from ..camera import Floats
from .distortion import Distortion, distort, undistort
from .lens import angle_from_axis, at_radius, off_axis


class Fisheye(NamedTuple):
    """Kannala and Brandt's model, as in OpenCV."""

    distortion: Distortion

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        return fisheye_direction(self.distortion, u, v)

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        return distort(self.distortion, *at_radius(x, y, angle_from_axis(x, y, z)))


class Fisheye624(NamedTuple):
    """Project Aria's model, whose tangential and thin-prism terms act after the radial ones."""

    radial: Distortion
    rest: Distortion

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        u, v, found = undistort(self.rest, u, v)
        direction, found_too = fisheye_direction(self.radial, u, v)
        return direction, found & found_too

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        return distort(self.rest, *Fisheye(self.radial).to_sensor(x, y, z))


def fisheye_direction(distortion: Distortion, u: Number, v: Number) -> tuple[Vec3, Mask]:
    u, v, found = undistort(distortion, u, v)
    angle = sqrt(u * u + v * v)
    return off_axis(u, v, angle, angle), found
