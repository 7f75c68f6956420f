"""What follows from a hit. Elementwise, so one hit and a batch get the same numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementwise import Number, Rows, Vec3, cross, dot, scale, select, sqrt, subtract
from .pipeline import Ray


class CornerValues(NamedTuple):
    """Numbers at the corners of a mesh's triangles."""

    values: NDArray[np.floating]  # (N, width)
    indices: NDArray[np.int32] | None  # (T, 3) rows of `values`; None where they count up

    def of(self, triangles: int | NDArray[np.integer]) -> NDArray[np.floating]:
        if self.indices is None:
            return self.values.reshape(-1, 3, self.values.shape[1])[triangles]
        return self.values.take(self.indices[triangles], 0)


def point_at(ray: Ray, t: Number) -> Vec3:
    (x, y, z), direction = ray.origin, ray.direction
    return x + t * direction[0], y + t * direction[1], z + t * direction[2]


def depth_along(forward: Vec3, ray: Ray, t: Number) -> Number:
    return t * dot(forward, ray.direction)


def interpolate(a: Number, b: Number, c: Number, u: Number, v: Number) -> Number:
    return a + u * (b - a) + v * (c - a)


def triangle_normal(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    return cross(subtract(b, a), subtract(c, a))


def world_normal(world_to_local: Rows, normal: Vec3) -> Vec3:
    """By the inverse transpose, which keeps it outward under negative and non-uniform scale."""
    x, y, z = world_to_local[0], world_to_local[1], world_to_local[2]
    turned = (
        dot((x[0], y[0], z[0]), normal),
        dot((x[1], y[1], z[1]), normal),
        dot((x[2], y[2], z[2]), normal),
    )
    length = sqrt(dot(turned, turned))  # zero where opposite shading normals cancel
    return scale(turned, 1.0 / select(length == 0.0, length + 1.0, length))
