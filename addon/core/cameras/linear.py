"""Perspective and orthographic cameras: those whose projection is a matrix."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Number, Rows, cross, dot
from ..pipeline import CameraParams, Ray, normalise, pixel_to_world


class LinearCamera:
    """The pipeline's first three steps. Only these cameras can send their rays in packets."""

    def __init__(self, params: CameraParams) -> None:
        self.params = params
        self.has_eye = any(params.ndc_to_direction[0])  # where all its rays start
        x, y, _, _ = zip(*params.inverse_view[:3], strict=True)
        self._axis, _ = normalise(cross(x, y))

    @cached_property
    def pixel_to_view(self) -> NDArray[np.float64]:
        """Takes (x, y, 1) to the view-space x and y of its ray at depth 1, and 1."""
        width, height, y_sign, _, _, origin, direction, _ = self.params
        to_ndc = [[2 / width, 0, 1 / width - 1], [0, 2 / height, 1 / height - 1], [0, 0, 1]]
        return np.vstack([np.add(origin, direction) * (1, y_sign, 1), (0, 0, 1)]) @ to_ndc

    @cached_property
    def to_pixels(self) -> NDArray[np.float64]:
        """Takes a world point to x, y, w and depth. Its pixel is (x / w, y / w)."""
        x, y, z, _ = np.linalg.inv(self.params.inverse_view)
        w = -z if self.has_eye else np.array([0, 0, 0, 1])
        return np.vstack([np.linalg.inv(self.pixel_to_view) @ [x, y, w], -z])

    def pixel_to_ray(self, x: Number, y: Number) -> Ray:
        return pixel_to_world(self.params, x, y)

    @np.errstate(all="ignore")  # a mesh's vertices may be NaN or infinite
    def world_to_pixel(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        x, y, w = self.to_pixels[:3, :3] @ points.T + self.to_pixels[:3, 3:]
        w[~(w > 0)] = np.nan
        return np.stack([x / w, y / w], axis=1)

    def depth(self, ray: Ray, t: Number) -> Number:
        return t * abs(dot(self._axis, ray.direction))


def as_rows(matrix: NDArray[np.float64]) -> Rows:
    return tuple(map(tuple, matrix.tolist()))
