"""Cycles' spherical stereo: each ray starts where the eye would be with the head turned to it."""

import math
from typing import NamedTuple

import numpy as np

from ..elementwise import Number, Vec3, cross, dot, scale, sqrt, subtract
from ..pipeline import CameraParams, Ray, normalise
from .camera import Floats
from .lens_camera import LensCamera
from .lenses.cylindrical import Cylindrical
from .lenses.lens import Lens, quotient
from .linear import as_rows

MAX_ROUNDS = 32


class SphericalStereo(NamedTuple):
    offset: float  # of the eye, to the right
    convergence: float  # the distance at which the eyes' rays cross; infinite if they are parallel
    merge: tuple[float, float] | None  # the altitudes between which the offset fades out


class SphericalStereoCamera(LensCamera):
    """A panorama's head turns about the camera's y, and any other's about the world's z."""

    has_eye = False

    def __init__(
        self, params: CameraParams, lens: Lens, panoramic: bool, stereo: SphericalStereo
    ) -> None:
        super().__init__(params, lens, panoramic)
        self._stereo = stereo
        self._head = LensCamera(params._replace(inverse_view=as_rows(np.eye(4))), lens, panoramic)
        to_view = np.linalg.inv(params.inverse_view)[:3, :3]
        self._up = (0.0, 1.0, 0.0) if panoramic else tuple(to_view[:, 2].tolist())
        mirrored = not panoramic and np.linalg.det(to_view) < 0
        self._offset = -stereo.offset if mirrored else stereo.offset

    def view_ray(self, x: Number, y: Number) -> Ray:
        _, ahead, near, far = self._head.pixel_to_ray(x, y)
        offset, toe_in = self._eye(dot(ahead, self._up))
        right = cross(ahead, self._up)
        origin = scale(right, quotient(offset, sqrt(dot(right, right))))
        return Ray(origin, normalise(subtract(ahead, scale(origin, toe_in)))[0], near, far)

    def _eye(self, rise: Number) -> tuple[Number, Number]:
        """For the sine of a ray's altitude: the eye's offset, and 1 / the distance it aims at."""
        offset, toe_in = self._offset, 1 / self._stereo.convergence
        if isinstance(self.lens, Cylindrical):  # Cycles leaves these directions on the cylinder
            level = sqrt(abs(1.0 - rise * rise))
            rise, toe_in = quotient(rise, level), toe_in * level
        if self._stereo.merge:
            start, end = self._stereo.merge
            altitude = np.arcsin(np.minimum(abs(rise), 1))
            fade = np.cos(np.interp(altitude, (min(start, end), end), (0, math.pi / 2)))
            offset *= float(fade) if type(rise) is float else fade
        return offset, toe_in

    def _view_to_sensor(self, points: Floats) -> tuple[Floats, Floats]:
        """Finds how far each point is ahead of the turned head, and how far to its right."""
        up: Vec3 = self._up
        square, height = dot(tuple(points), tuple(points)), dot(tuple(points), up)
        ahead = np.sqrt(square)
        for _ in range(MAX_ROUNDS):  # the eye depends a little on the altitude that it gives
            offset, toe_in = self._eye(height / ahead)
            # The ray has aside = offset - slope * ahead, and the point ahead² + aside² = square.
            slope, before = offset * toe_in, ahead
            ahead = (offset * slope + np.sqrt(square * (1 + slope**2) - offset**2)) / (1 + slope**2)
            unsettled = abs(ahead - before) > 1e-12 * ahead
            if not unsettled.any():
                break
        aside = np.where(unsettled, np.nan, offset - slope * ahead)
        level = points - np.outer(up, height)
        level_square = (level * level).sum(axis=0)
        # Turn the level part of the point back by the angle at which it lies aside.
        forward, right = np.sqrt(level_square - aside**2), np.array(cross(tuple(level), up))
        level = (forward * level - aside * right) * quotient(forward, level_square)
        return self.lens.to_sensor(*(level + np.outer(up, height)))

    def depth(self, ray: Ray, t: Number) -> Number:
        offset = subtract(ray.origin, tuple(self.centre.tolist()))
        reached = subtract(offset, scale(ray.direction, -t))
        if self._panoramic:
            return sqrt(dot(reached, reached))
        return super().depth(ray._replace(direction=reached), 1.0)
