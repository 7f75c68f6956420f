"""Cameras whose rays leave one point through a lens that no matrix describes."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Mask, Number, Vec3, select
from ..pipeline import CameraParams, Ray, is_in_view, ndc_to_view, pixel_to_ndc, view_to_world
from .camera import Floats
from .lenses.lens import Lens
from .linear import LinearCamera

if TYPE_CHECKING:
    from ..bvh.lens_kernels import LensKernel

EDGE = 1e-7  # pixels: a point that rounding puts so far outside the image is on its edge
CONE_SAMPLES = 33  # along each side of a rectangle of pixels

# By kind of lens, for those that a large batch has met. They give the same bits as NumPy.
LENS_KERNELS: dict[type, "LensKernel"] = {}


def pixel_to_sensor(params: CameraParams, x: Number, y: Number) -> tuple[Number, Number]:
    """A pixel outside the view, which may be far enough to overflow, stands in for (0, 0)."""
    inside = is_in_view(params, x, y)
    ndc_x, ndc_y = pixel_to_ndc(params, select(inside, x, 0.0), select(inside, y, 0.0))
    u, v, _ = ndc_to_view(params, ndc_x, ndc_y).direction
    return u, v


def ray_from_eye(params: CameraParams, direction: Vec3, seen: Mask) -> Ray:
    """In view space. Where nothing is seen, the ray runs along the axis with an empty range."""
    x, y, z = direction
    x, y, z = select(seen, x, 0.0), select(seen, y, 0.0), select(seen, z, -1.0)
    zero = 0.0 * z
    far = select(seen, params.far, params.near - 1.0)
    return Ray((zero, zero, zero), (x, y, z), zero + params.near, far)


class LensCamera:
    """A panorama's depth is the distance from its centre; any other's is along the view axis."""

    has_eye = True  # where all its rays start

    def __init__(self, params: CameraParams, lens: Lens, panoramic: bool) -> None:
        self.params, self.lens, self._panoramic = params, lens, panoramic
        self._pinhole = LinearCamera(params)

    @property
    def centre(self) -> Floats:
        return np.array(self.params.inverse_view)[:3, 3]

    def view_ray(self, x: Number, y: Number) -> Ray:
        with np.errstate(all="ignore"):  # where a lens has no direction, anything may come out
            direction, seen = self.lens.to_direction(*pixel_to_sensor(self.params, x, y))
        return ray_from_eye(self.params, direction, seen & is_in_view(self.params, x, y))

    def pixel_to_ray(self, x: Number, y: Number) -> Ray:
        kernel = LENS_KERNELS.get(type(self.lens))
        if kernel and kernel.ready and self.has_eye and isinstance(x, np.ndarray):
            return kernel.pixel_to_ray(self.params, self.lens, x, y)
        return view_to_world(self.params, self.view_ray(x, y))

    @np.errstate(all="ignore")  # a mesh's vertices may be NaN or infinite
    def world_to_pixel(self, points: Floats) -> Floats:
        to_view = np.linalg.inv(self.params.inverse_view)[:3, :3]
        offsets = to_view @ (points - self.centre).T
        offsets[:, ~offsets.any(axis=0)] = np.nan
        to_pixel = np.linalg.inv(self._pinhole.pixel_to_view)
        pixels = (to_pixel[:2, :2] @ self._view_to_sensor(offsets) + to_pixel[:2, 2:]).T
        pixels[~np.isfinite(pixels).all(axis=1)] = np.nan
        # A panorama's seam and poles lie on the edges of its image, and must be in it.
        inside = self._into_view(pixels)
        return np.where(abs(inside - pixels) <= 2 * EDGE, inside, pixels)

    def _into_view(self, pixels: Floats) -> Floats:
        return pixels.clip(-0.5, np.subtract((self.params.width, self.params.height), 0.5 + EDGE))

    def _view_to_sensor(self, points: Floats) -> tuple[Floats, Floats]:
        return self.lens.to_sensor(*points)

    def depth(self, ray: Ray, t: Number) -> Number:
        return t if self._panoramic else self._pinhole.depth(ray, t)

    @np.errstate(all="ignore")  # boxes may be empty, or hold the eye
    def may_see(self, boxes: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
        """Tests the boxes' spheres against a cone around a grid of the rectangle's rays."""
        lines = np.linspace(self._into_view(low), self._into_view(high), CONE_SAMPLES)
        rays = self.pixel_to_ray(*np.meshgrid(*lines.T))
        if not (rays.near <= rays.far).all():
            return np.ones(len(boxes), bool)
        grid = np.stack(rays.direction, axis=-1)
        axis = grid[CONE_SAMPLES // 2, CONE_SAMPLES // 2]
        spacing = sum(np.linalg.norm(np.diff(grid, axis=each), axis=-1).max() for each in (0, 1))
        opening = np.arccos((grid @ axis).min().clip(-1, 1)) + 2 * spacing + 1e-6
        origins = np.stack(rays.origin, axis=-1) - self.centre
        radii = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2 + 2 * abs(origins).max()
        offsets = boxes.mean(axis=1) - self.centre
        distances = np.linalg.norm(offsets, axis=1)
        return ~(np.arccos(offsets @ axis / distances) - np.arcsin(radii / distances) > opening)
