"""What follows from a hit on a point or a hair. Elementwise, like `surface` for triangles."""

from ..elementwise import Number, Rows, Vec3, subtract, transform_point
from ..pipeline import Ray
from ..surface import point_at, world_normal


def local_point(world_to_local: Rows, ray: Ray, t: Number) -> Vec3:
    return transform_point(world_to_local, point_at(ray, t))


def swept_normal(world_to_local: Rows, point: Vec3, a: Vec3, b: Vec3, u: Number) -> Vec3:
    """In world space, from a local point: away from the centre of the sphere that was entered."""
    step = subtract(b, a)
    centre = a[0] + u * step[0], a[1] + u * step[1], a[2] + u * step[2]
    return world_normal(world_to_local, subtract(point, centre))
