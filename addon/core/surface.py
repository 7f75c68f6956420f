"""What follows from a crossing. Elementwise, so one hit and a batch get the same numbers."""

from .elementwise import Number, Rows, Vec3, cross, subtract, transform_direction
from .pipeline import Ray, normalise


def point_at(ray: Ray, t: Number) -> Vec3:
    (x, y, z), direction = ray.origin, ray.direction
    return x + t * direction[0], y + t * direction[1], z + t * direction[2]


def interpolate(a: Number, b: Number, c: Number, u: Number, v: Number) -> Number:
    return a + u * (b - a) + v * (c - a)


def world_normal(inverse_matrix: Rows, a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """By the inverse transpose, which keeps it outward under negative and non-uniform scale."""
    transposed = [[inverse_matrix[row][column] for row in range(3)] for column in range(3)]
    return normalise(transform_direction(transposed, cross(subtract(b, a), subtract(c, a))))[0]
