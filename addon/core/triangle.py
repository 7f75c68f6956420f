"""The one triangle test: watertight, in float64, with no tolerance.

Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", JCGT 2013. The corners are sheared
so that the ray becomes the z axis. Triangles that share an edge then compute the same two products
for it, so no ray passes between them. That holds only while nothing fuses or reorders the products.
"""

from typing import NamedTuple

from .elementwise import Mask, Number, Vec3, any_of, collapsed, cross, select, subtract

EDGE_ON = 2.0**-10
SPLITTER = 2.0**27 + 1.0


class Intersection(NamedTuple):
    """Where `hit` holds, `origin + t * direction = A + u * (B - A) + v * (C - A)`."""

    hit: Mask
    t: Number
    u: Number
    v: Number
    front: Mask


class ShearedRay(NamedTuple):
    """A ray set up for the test, its axes rotated so that the dominant one comes last."""

    origin: Vec3
    shear: Vec3  # takes the direction to (0, 0, 1)
    axis: Number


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


def prepare_ray(origin: Vec3, direction: Vec3) -> ShearedRay:
    axis = collapsed(dominant_axis(direction))
    x, y, z = rotate_axes(direction, axis)
    inverse = 1.0 / z
    return ShearedRay(rotate_axes(origin, axis), (x * inverse, y * inverse, inverse), axis)


def to_ray_frame(ray: ShearedRay, point: Vec3) -> Vec3:
    origin, shear = ray.origin, ray.shear
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    return x - shear[0] * z, y - shear[1] * z, shear[2] * z


def edge_weights(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Twice the signed area that the ray spans with the edge opposite each corner."""
    return b[0] * c[1] - b[1] * c[0], c[0] * a[1] - c[1] * a[0], a[0] * b[1] - a[1] * b[0]


def same_sign(weights: Vec3) -> Mask:
    a, b, c = weights
    return ((a >= 0.0) & (b >= 0.0) & (c >= 0.0)) | ((a <= 0.0) & (b <= 0.0) & (c <= 0.0))


def rounding_of_product(x: Number, y: Number) -> Number:
    """What `x * y` loses to rounding, exactly, by splitting each factor in two (Dekker, 1971)."""
    big_x, big_y = x * SPLITTER, y * SPLITTER
    high_x, high_y = big_x - (big_x - x), big_y - (big_y - y)
    low_x, low_y = x - high_x, y - high_y
    return high_x * high_y - x * y + high_x * low_y + low_x * high_y + low_x * low_y


def rounding_of_weight(b: Vec3, c: Vec3) -> Number:
    return rounding_of_product(b[0], c[1]) - rounding_of_product(b[1], c[0])


def trusted_weights(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, Mask]:
    """The weights, and whether they have the same sign.

    Seen edge-on, plain weights are mostly rounding, and would put a hit off its triangle.
    """
    x, y, z = weights = edge_weights(a, b, c)
    products, inside = abs(b[0] * c[1]) + abs(c[0] * a[1]) + abs(a[0] * b[1]), same_sign(weights)
    edge_on = inside & (abs(x + y + z) < EDGE_ON * products)
    if not any_of(edge_on):
        return weights, inside
    weights = (
        select(edge_on, x + rounding_of_weight(b, c), x),
        select(edge_on, y + rounding_of_weight(c, a), y),
        select(edge_on, z + rounding_of_weight(a, b), z),
    )
    return weights, same_sign(weights)


def has_area(a: Vec3, b: Vec3, c: Vec3) -> Mask:
    """False for corners on one line, and for any that is NaN or infinite."""
    x, y, z = cross(subtract(b, a), subtract(c, a))
    size = abs(x) + abs(y) + abs(z)
    return (size > 0.0) & (size < 1e300)


def intersect(
    ray: ShearedRay, near: Number, far: Number, a: Vec3, b: Vec3, c: Vec3
) -> Intersection:
    """Test a triangle that `has_area`. Its corners come with their axes rotated as the ray's."""
    a, b, c = to_ray_frame(ray, a), to_ray_frame(ray, b), to_ray_frame(ray, c)
    weights, inside = trusted_weights(a, b, c)
    area = weights[0] + weights[1] + weights[2]
    inside = inside & (area != 0.0)

    inverse_area = 1.0 / select(area == 0.0, area + 1.0, area)
    u, v = weights[1] * inverse_area, weights[2] * inverse_area
    t = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
    return Intersection(inside & (t >= near) & (t <= far), t, u, v, area * ray.shear[2] < 0.0)
