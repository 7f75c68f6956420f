"""Batches of rays as the searches take them, and what the searches give back."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .cameras.camera import Camera
from .elementwise import Number, Vec3, l1_norm, sqrt
from .pipeline import Ray, clip

Planes: TypeAlias = tuple[tuple[float, float, float, float], ...]
Selection: TypeAlias = int | NDArray[np.intp]


def cast_ray(origin: Vec3, direction: Vec3, near: Number, far: Number) -> Ray:
    """A ray in world units from a direction of any length."""
    # Without this, the squares of a very long or short direction would leave float64's range.
    size = l1_norm(direction)
    x, y, z = direction[0] / size, direction[1] / size, direction[2] / size
    inverse = 1.0 / sqrt(x * x + y * y + z * z)  # `normalise` would slow a loop of casts
    return Ray(origin, (x * inverse, y * inverse, z * inverse), near, far)


def clip_to(ray: Ray, planes: Planes) -> Ray:
    for plane in planes:
        ray = clip(ray, plane)
    return ray


def _components(array: NDArray[np.floating], rows: Selection) -> Any:
    if isinstance(rows, int):
        return tuple(array[rows].tolist()) if array.ndim > 1 else array.item(rows)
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

    def subset(self, rows: NDArray[np.intp]) -> "PixelRays":
        y, x = divmod(rows, self.size[0])
        pixels = np.array([x + self.corner[0], y + self.corner[1]], np.float64).T
        return PixelRays(self.camera, pixels, self.planes)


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

    def subset(self, rows: NDArray[np.intp]) -> "PixelRays":
        return replace(self, pixels=self.pixels[rows])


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

    def subset(self, rows: NDArray[np.intp]) -> "WorldRays":
        origins, directions = self.origins[rows], self.directions[rows]
        return WorldRays(origins, directions, self.near[rows], self.far[rows], self.planes)


Rays: TypeAlias = ImageRays | PixelRays | WorldRays


class HitRecord(NamedTuple):
    """Where a ray meets triangle ABC: at `A + u * (B - A) + v * (C - A)`."""

    t: float
    instance: int
    triangle: int
    u: float  # rounded to float32, as a batch's is
    v: float
    front: bool


MISS = HitRecord(inf, -1, -1, 0.0, 0.0, False)


class HitRecords(NamedTuple):
    """A HitRecord, or MISS, for each ray of a batch."""

    t: NDArray[np.float64]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]
    u: NDArray[np.float32]
    v: NDArray[np.float32]
    front: NDArray[np.bool_]
    instance_was_hit: NDArray[np.bool_]  # for each instance of the world: is it in `instance`?

    @classmethod
    def of(cls, columns: Any, instance_count: int) -> "HitRecords":
        """From an array for each field of a HitRecord."""
        arrays = HitRecord._make(map(np.asarray, columns, COLUMN_TYPES))
        was_hit = np.zeros(instance_count + 1, np.bool_)
        was_hit[arrays.instance] = True
        return cls._make((*arrays, was_hit[:-1]))

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.t, self.instance, self.triangle, self.u, self.v, self.front

    def at(self, row: int) -> HitRecord:
        return HitRecord(*(column.item(row) for column in self.columns))

    def subset(self, rows: NDArray[np.intp]) -> "HitRecords":
        return self.of([column[rows] for column in self.columns], len(self.instance_was_hit))


COLUMN_TYPES = (np.float64, np.int32, np.int32, np.float32, np.float32, np.bool_)
