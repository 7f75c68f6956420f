"""The one triangle test: watertight, in float64, with no tolerance.

Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", JCGT 2013. The corners are sheared
so that the ray becomes the z axis. Triangles that share an edge then compute the same two products
for it, so no ray passes between them. That holds only while nothing fuses or reorders the products.
"""

from typing import NamedTuple

from .elementwise import Mask, Number, Vec3, cross, select, subtract


class Intersection(NamedTuple):
    """Where `hit` holds, `origin + t * direction = A + u * (B - A) + v * (C - A)`."""

    hit: Mask
    t: Number
    u: Number
    v: Number
    front: Mask


def dominant_axis(direction: Vec3) -> Number:
    x, y, z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    return select((z >= x) & (z >= y), 2, select(y >= x, 1, 0))


def rotate_axes(vector: Vec3, axis: Number) -> Vec3:
    """Cycle the components so that `axis` comes last, which keeps handedness."""
    x, y, z = vector
    is_x, is_y = axis == 0, axis == 1
    return (
        select(is_x, y, select(is_y, z, x)),
        select(is_x, z, select(is_y, x, y)),
        select(is_x, x, select(is_y, y, z)),
    )


def shear_of(direction: Vec3) -> Vec3:
    """The shear that takes a direction, its dominant axis last, to (0, 0, 1)."""
    inverse = 1.0 / direction[2]
    return direction[0] * inverse, direction[1] * inverse, inverse


def to_ray_frame(origin: Vec3, shear: Vec3, point: Vec3) -> Vec3:
    x, y, z = subtract(point, origin)
    return x - shear[0] * z, y - shear[1] * z, shear[2] * z


def edge_weights(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Twice the signed area that the ray spans with the edge opposite each corner."""
    return b[0] * c[1] - b[1] * c[0], c[0] * a[1] - c[1] * a[0], a[0] * b[1] - a[1] * b[0]


def same_sign(weights: Vec3) -> Mask:
    a, b, c = weights
    return ((a >= 0.0) & (b >= 0.0) & (c >= 0.0)) | ((a <= 0.0) & (b <= 0.0) & (c <= 0.0))


def straddles(a: Number, b: Number, c: Number) -> Mask:
    return ((a <= 0.0) | (b <= 0.0) | (c <= 0.0)) & ((a >= 0.0) | (b >= 0.0) | (c >= 0.0))


def has_area(a: Vec3, b: Vec3, c: Vec3) -> Mask:
    """False for corners on one line, and for any that is NaN or infinite."""
    x, y, z = cross(subtract(b, a), subtract(c, a))
    size = abs(x) + abs(y) + abs(z)
    return (size > 0.0) & (size < 1e300)


def intersect(
    origin: Vec3, shear: Vec3, near: Number, far: Number, a: Vec3, b: Vec3, c: Vec3
) -> Intersection:
    """Test a triangle that `has_area`. All vectors come with their axes rotated."""
    a = to_ray_frame(origin, shear, a)
    b = to_ray_frame(origin, shear, b)
    c = to_ray_frame(origin, shear, c)
    weights = edge_weights(a, b, c)
    area = weights[0] + weights[1] + weights[2]
    # Seen edge-on, weights can round to zero far from the triangle, so check its box too.
    inside = same_sign(weights) & (area != 0.0)
    inside = inside & straddles(a[0], b[0], c[0]) & straddles(a[1], b[1], c[1])

    inverse_area = 1.0 / select(area == 0.0, area + 1.0, area)
    u, v = weights[1] * inverse_area, weights[2] * inverse_area
    t = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
    return Intersection(inside & (t >= near) & (t <= far), t, u, v, area * shear[2] < 0.0)
