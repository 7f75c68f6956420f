"""One ray against a node's eight boxes, in float32, never missing a box that the ray meets.

The test starts close to the BVH, so a distant eye costs no precision. All rounding is paid for by
moving that start outwards and stretching the exit distance, after Ize, "Robust BVH Ray Traversal",
JCGT 2013.
"""

from typing import NamedTuple

from numba import float32

from ...elementwise import Mask, Number, Vec3, dot, l1_norm, magnitudes, scale, select, subtract
from ...error_bounds import FLATTEST, FLOAT32_SLACK, FLOAT64_SLACK, SMALLEST_PAD, STRETCH
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, convert, maximum, minimum, multiply_add, narrow
from ...jit.span import Span, load
from ...pipeline import Ray
from ..aabb import LARGEST, least_of, most_of
from ..instance_transform import centre_and_half
from ..node import HIGH_ROWS, NO_CHILD, load_child_refs


class RoundedRay(NamedTuple):
    """A ray in float32, whose origin is within `pad` of the exact one on each axis."""

    origin: Vec3
    direction: Vec3  # its longest component is 1 or -1
    pad: Number


class Slab(NamedTuple):
    """One axis of a box test ray: a plane at `x` is met after `x * rate + offset`.

    The offsets differ by a margin, which moves a box's low and high planes apart.
    """

    rate: float
    low_offset: float
    high_offset: float


class TScale(NamedTuple):
    """How a box test's distances follow from its ray's t."""

    start: Number
    factor: Number


BoxTestRay = tuple[Slab, Slab, Slab]


@inline
def longest(vector: Vec3) -> Number:
    return most_of(*magnitudes(vector))


@inline
def _slab(origin: Number, step: Number, pad: Number, drift: Number) -> Slab:
    flat = abs(step) < float32(FLATTEST)
    rate = float32(FLATTEST) / select(flat, float32(FLATTEST), step)
    margin = (select(flat, pad + drift, pad) + float32(FLOAT32_SLACK) * abs(origin)) * rate
    # If the origin has overflowed, so has the margin, and their sum must not be NaN.
    offset = -minimum(maximum(origin, float32(-LARGEST)), float32(LARGEST)) * rate
    return Slab(rate, offset - margin, offset + margin)


@inline
def make_box_ray(
    ray: Ray, box: tuple[Vec3, Vec3], error: Number
) -> tuple[BoxTestRay, TScale, RoundedRay]:
    """For one ray or eight, and the BVH in this box, whose triangles may be off by `error`.

    No hit comes before the scale's `start`.
    """
    # Move up to a sphere around the box, and round the ray there.
    (centre, half), length = centre_and_half(box[0], box[1]), longest(ray.direction)
    per_length = 1.0 / length
    step, radius = scale(ray.direction, per_length), l1_norm(half)
    pad = FLOAT64_SLACK * longest(ray.origin) + (SMALLEST_PAD + error)
    to_centre = dot(subtract(centre, ray.origin), step) / dot(step, step)
    slack = pad + FLOAT64_SLACK * (longest(centre) + radius)
    start = maximum((to_centre - radius - slack) * per_length, ray.near)
    origin = narrow(subtract(ray.origin, scale(ray.direction, -start)))
    step, pad = narrow(step), convert(pad, float32)
    # Along a flat axis, the box test drifts from the ray as it crosses the sphere.
    drift = convert(8.0 * FLATTEST * radius, float32)
    slabs = (
        _slab(origin[0], step[0], pad, drift),
        _slab(origin[1], step[1], pad, drift),
        _slab(origin[2], step[2], pad, drift),
    )
    rounded = RoundedRay(origin, step, pad + float32(FLOAT32_SLACK / 4) * longest(origin))
    return slabs, TScale(start, FLATTEST * length), rounded


@inline
def scaled_tmax(scale: TScale, t: Number) -> Number:
    """The box test's distance beyond which no box can hold a hit as near as `t`."""
    return abs(t - scale.start + FLOAT64_SLACK * abs(t)) * (scale.factor * STRETCH)


@inline
def _cross_slab(nodes: Span, start: int, slab: Slab) -> tuple[Number, Number]:
    low = multiply_add(load(nodes, start), slab.rate, slab.low_offset)
    high = multiply_add(load(nodes, start + HIGH_ROWS), slab.rate, slab.high_offset)
    return minimum(low, high), maximum(low, high)


@inline
def meet_children(
    box_ray: BoxTestRay, nodes: Span, start: int, limit: float
) -> tuple[Mask, Number]:
    """Which of a node's boxes the ray enters before `limit`, and at what distances."""
    x_entry, x_exit = _cross_slab(nodes, start, box_ray[0])
    y_entry, y_exit = _cross_slab(nodes, start + WIDTH, box_ray[1])
    z_entry, z_exit = _cross_slab(nodes, start + 2 * WIDTH, box_ray[2])
    entry = maximum(maximum(x_entry, y_entry), maximum(z_entry, 0.0))
    exit_ = least_of(x_exit, y_exit, z_exit) * STRETCH
    return (entry <= minimum(exit_, limit)) & (load_child_refs(nodes, start) != NO_CHILD), entry
