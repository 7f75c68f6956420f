"""Batches of rays as the searches take them, and what the searches give back."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .cameras.camera import Camera
from .elementwise import Number, Vec3
from .pipeline import Ray, clip, normalise

Planes: TypeAlias = tuple[tuple[float, float, float, float], ...]
Selection: TypeAlias = int | NDArray[np.intp]


def cast_ray(origin: Vec3, direction: Vec3, near: Number, far: Number) -> Ray:
    """A ray in world units from a direction of any length."""
    # Without this, the squares of a very long or short direction would leave float64's range.
    size = abs(direction[0]) + abs(direction[1]) + abs(direction[2])
    unit, _ = normalise((direction[0] / size, direction[1] / size, direction[2] / size))
    return Ray(origin, unit, near, far)


def clip_to(ray: Ray, planes: Planes) -> Ray:
    for plane in planes:
        ray = clip(ray, plane)
    return ray


def _components(array: NDArray[np.floating], rows: Selection) -> Any:
    if isinstance(rows, int):
        return array[rows].tolist()
    # Indexing is slower, but `take` would first spell out all of a broadcast view.
    taken = array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]
    return taken.astype(np.float64, copy=False).T


@dataclass(frozen=True)
class ImageRays:
    """A ray for each pixel centre of a rectangle, row by row."""

    camera: Camera
    corner: tuple[int, int]
    size: tuple[int, int]
    planes: Planes = ()

    def __len__(self) -> int:
        return self.size[0] * self.size[1]

    def take(self, rows: Selection) -> Ray:
        y, x = divmod(rows, self.size[0])
        ray = self.camera.pixel_to_ray(x + float(self.corner[0]), y + float(self.corner[1]))
        return clip_to(ray, self.planes)


@dataclass(frozen=True)
class PixelRays:
    """A ray for each row of `pixels`, which has shape (N, 2)."""

    camera: Camera
    pixels: NDArray[np.float64]
    planes: Planes = ()

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: Selection) -> Ray:
        return clip_to(self.camera.pixel_to_ray(*_components(self.pixels, rows)), self.planes)


@dataclass(frozen=True)
class WorldRays:
    """A ray for each row of `origins` and `directions`, (N, 3), and `near` and `far`, (N,).

    Any of the four may be a broadcast view, and the first two may be float32.
    """

    origins: NDArray[np.floating]
    directions: NDArray[np.floating]
    near: NDArray[np.float64]
    far: NDArray[np.float64]
    planes: Planes = ()

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, rows: Selection) -> Ray:
        parts = (self.origins, self.directions, self.near, self.far)
        return clip_to(cast_ray(*(_components(part, rows) for part in parts)), self.planes)


Rays: TypeAlias = ImageRays | PixelRays | WorldRays


class HitRecord(NamedTuple):
    """Where one ray meets one triangle. Tuple order is the order of hits."""

    t: float
    instance: int
    triangle: int


class HitRecords(NamedTuple):
    """The first crossing of each ray in a batch; a miss is (inf, -1, -1)."""

    t: NDArray[np.float64]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]
    instance_was_hit: NDArray[np.bool_]  # for each instance of the world: is it in `instance`?
