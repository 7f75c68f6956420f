"""Perspective and orthographic cameras: those whose projection is a matrix."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Number, Rows, cross, dot
from ..pipeline import CameraParams, Ray, ndc_to_view, normalise, pixel_to_ndc, pixel_to_world
from ..surface import depth_along
from .camera import Floats


class LinearCamera:
    """The pipeline's first three steps."""

    def __init__(self, params: CameraParams) -> None:
        self.params = params
        self.has_eye = any(params.ndc_to_direction[0])  # where all its rays start
        x, y, z, _ = zip(*params.inverse_view[:3], strict=True)
        normal = cross(x, y)
        self.forward, _ = normalise(cross(y, x) if dot(normal, z) > 0 else normal)

    @cached_property
    def pixel_to_view(self) -> Floats:
        """Takes (x, y, 1) to the view-space x and y of its ray at depth 1, and 1."""
        width, height, y_sign, _, _, origin, direction, _ = self.params
        to_ndc = [[2 / width, 0, 1 / width - 1], [0, 2 / height, 1 / height - 1], [0, 0, 1]]
        return np.vstack([np.add(origin, direction) * (1, y_sign, 1), (0, 0, 1)]) @ to_ndc

    @cached_property
    def to_pixels(self) -> Floats:
        """Takes a world point to x, y, w and depth. Its pixel is (x / w, y / w)."""
        x, y, z, _ = np.linalg.inv(self.params.inverse_view)
        w = -z if self.has_eye else np.array([0, 0, 0, 1])
        return np.vstack([np.linalg.inv(self.pixel_to_view) @ [x, y, w], -z])

    def view_ray(self, x: Number, y: Number) -> Ray:
        return ndc_to_view(self.params, *pixel_to_ndc(self.params, x, y))

    def pixel_to_ray(self, x: Number, y: Number) -> Ray:
        return pixel_to_world(self.params, x, y)

    @np.errstate(all="ignore")  # a mesh's vertices may be NaN or infinite
    def world_to_pixel(self, points: Floats) -> Floats:
        x, y, w = self.to_pixels[:3, :3] @ points.T + self.to_pixels[:3, 3:]
        w[~(w > 0)] = np.nan
        return np.stack([x / w, y / w], axis=1)

    def depth(self, ray: Ray, t: Number) -> Number:
        return depth_along(self.forward, ray, t)

    def may_see(self, boxes: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
        x, y, w, _ = self.to_pixels
        planes = np.array([x - low[0] * w, high[0] * w - x, y - low[1] * w, high[1] * w - y, w])
        normals, offsets = planes[:, :3], planes[:, 3:]
        farthest = np.minimum(normals, 0) @ boxes[:, 0].T + np.maximum(normals, 0) @ boxes[:, 1].T
        return ~(farthest + offsets < 0).any(axis=0)


def as_rows(matrix: Floats) -> Rows:
    return tuple(map(tuple, matrix.tolist()))
