"""The way of a ray: pixel -> NDC -> view -> world -> object-local -> triangle.

Every step is elementwise, so it serves one ray or a million, interpreted or compiled.
"""

from typing import NamedTuple

from .elementwise import (
    Mask,
    Matrix,
    Number,
    Rows,
    Vec3,
    dot,
    scale,
    select,
    sqrt,
    transform_direction,
    transform_point,
)
from .triangle import Intersection, intersect, prepare_ray, rotate_axes


class Ray(NamedTuple):
    """The points `origin + t * direction` for `near <= t <= far`."""

    origin: Vec3
    direction: Vec3
    near: Number
    far: Number


class CameraParams(NamedTuple):
    """A linear camera as plain numbers, which compiled code can take too."""

    width: float
    height: float
    y_sign: float  # 1 if row 0 is the bottom, -1 if it is the top
    near: float
    far: float
    # The inverse projection, as two rows each that take (ndc_x, ndc_y, 1) to view-space x and y.
    ndc_to_origin: tuple[Vec3, Vec3]  # zero in perspective, where all rays start at the eye
    ndc_to_direction: tuple[Vec3, Vec3]  # zero in an orthographic view, where all rays are parallel
    inverse_view: Matrix


def pixel_to_ndc(camera: CameraParams, x: Number, y: Number) -> tuple[Number, Number]:
    """Whole numbers are pixel centres, and the view spans -1 to 1."""
    ndc_x = (2.0 * x + 1.0 - camera.width) / camera.width
    ndc_y = (2.0 * y + 1.0 - camera.height) / camera.height
    return ndc_x, ndc_y * camera.y_sign


def ndc_to_view(camera: CameraParams, ndc_x: Number, ndc_y: Number) -> Ray:
    """The direction's z is -1, so `t` is depth here."""
    zero = 0.0 * ndc_x
    ndc = (ndc_x, ndc_y, zero + 1.0)
    origin = dot(camera.ndc_to_origin[0], ndc), dot(camera.ndc_to_origin[1], ndc), zero
    x, y = dot(camera.ndc_to_direction[0], ndc), dot(camera.ndc_to_direction[1], ndc)
    return Ray(origin, (x, y, zero - 1.0), zero + camera.near, zero + camera.far)


def view_to_world(camera: CameraParams, ray: Ray) -> Ray:
    """The direction gets length 1, so `t` is world distance from here on."""
    direction, length = normalise(transform_direction(camera.inverse_view, ray.direction))
    origin = transform_point(camera.inverse_view, ray.origin)
    return Ray(origin, direction, ray.near * length, ray.far * length)


def world_to_local(inverse_matrix: Rows, ray: Ray) -> Ray:
    """The direction takes the object's scale, so `t` keeps its meaning."""
    origin = transform_point(inverse_matrix, ray.origin)
    return Ray(origin, transform_direction(inverse_matrix, ray.direction), ray.near, ray.far)


def local_to_triangle(ray: Ray, a: Vec3, b: Vec3, c: Vec3) -> Intersection:
    """Where the ray meets triangle ABC, if it does so within its range."""
    sheared = prepare_ray(ray.origin, ray.direction)
    axis = sheared.axis
    a, b, c = rotate_axes(a, axis), rotate_axes(b, axis), rotate_axes(c, axis)
    return intersect(sheared, ray.near, ray.far, a, b, c)


def pixel_to_world(camera: CameraParams, x: Number, y: Number) -> Ray:
    """The first three steps. A pixel outside the view gets an empty range."""
    tame = abs(x) + abs(y) < 1e30  # a pixel much farther out would overflow
    ndc_x, ndc_y = pixel_to_ndc(camera, select(tame, x, 0.0), select(tame, y, 0.0))
    ray = view_to_world(camera, ndc_to_view(camera, ndc_x, ndc_y))
    far = select(is_in_view(camera, x, y), ray.far, ray.near - 1.0)
    return Ray(ray.origin, ray.direction, ray.near, far)


def is_in_view(camera: CameraParams, x: Number, y: Number) -> Mask:
    return (x >= -0.5) & (x < camera.width - 0.5) & (y >= -0.5) & (y < camera.height - 0.5)


def clip(ray: Ray, plane: Rows) -> Ray:
    """Keep the part of the ray where `a x + b y + c z + d >= 0`."""
    height, climb = dot(plane, ray.origin) + plane[3], dot(plane, ray.direction)
    crossing = -height / select(climb == 0.0, climb + 1.0, climb)
    near = select((climb > 0.0) & (crossing > ray.near), crossing, ray.near)
    far = select((climb < 0.0) & (crossing < ray.far), crossing, ray.far)
    far = select((climb == 0.0) & (height < 0.0), near - 1.0, far)
    return Ray(ray.origin, ray.direction, near, far)


def normalise(direction: Vec3) -> tuple[Vec3, Number]:
    """The unit direction, and the length that it had."""
    length = sqrt(dot(direction, direction))
    return scale(direction, 1.0 / length), length
