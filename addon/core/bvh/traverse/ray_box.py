"""One ray against a node's eight boxes, in float32, never missing a box that the ray meets.

The test starts where the ray enters the BVH, so a distant eye costs no precision. All rounding is
paid for by moving that start outwards and stretching the exit distance, after Ize, "Robust BVH Ray
Traversal", JCGT 2013.
"""

from typing import NamedTuple

from numba import float32, int32

from ...elementwise import Mask, Number, Vec3, select, subtract
from ...error_bounds import FLATTEST, FLOAT32_SLACK, FLOAT64_SLACK, SMALLEST_PAD, STRETCH
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, convert, maximum, minimum, multiply_add
from ...jit.span import Span, load
from ...pipeline import Ray
from ..node import HIGH_ROWS, NO_CHILD, load_child_refs


class Slab(NamedTuple):
    """One axis of a box test ray: a plane at `x` is met after `x * rate + offset`."""

    rate: float
    entry_offset: float
    exit_offset: float
    entry_side: int  # 0 if it enters by the low planes, else HIGH_ROWS


class TScale(NamedTuple):
    """How a box test's distances follow from its ray's t."""

    start: Number
    factor: Number


class SlabInterval(NamedTuple):
    """A ray along one axis of a BVH's box."""

    t_per_unit: Number
    pad: Number
    entry: Number
    exit: Number


BoxTestRay = tuple[Slab, Slab, Slab]


@inline
def _slab_interval(
    ray: Ray, box: tuple[Vec3, Vec3], axis: int, least_step: Number, pads: tuple[Number, Number]
) -> SlabInterval:
    step = ray.direction[axis]
    flat = abs(step) < least_step
    t_per_unit, pad = 1.0 / select(flat, least_step, step), select(flat, pads[1], pads[0])
    to_low = (box[0][axis] - pad - ray.origin[axis]) * t_per_unit
    to_high = (box[1][axis] + pad - ray.origin[axis]) * t_per_unit
    return SlabInterval(t_per_unit, pad, minimum(to_low, to_high), maximum(to_low, to_high))


@inline
def _slab(ray: Ray, axis: int, interval: SlabInterval, scale: TScale) -> Slab:
    origin = ray.origin[axis] + scale.start * ray.direction[axis]
    rate = interval.t_per_unit * scale.factor
    margin = (interval.pad + FLOAT32_SLACK * abs(origin)) * abs(rate)
    return Slab(
        convert(rate, float32),
        convert(-origin * rate - margin, float32),
        convert(-origin * rate + margin, float32),
        select(rate < 0.0, int32(HIGH_ROWS), int32(0)),
    )


@inline
def _longest(vector: Vec3) -> Number:
    return maximum(maximum(abs(vector[0]), abs(vector[1])), abs(vector[2]))


@inline
def make_box_ray(ray: Ray, box: tuple[Vec3, Vec3]) -> tuple[BoxTestRay, TScale, Mask]:
    """Also whether the ray meets its BVH's box at all. For one ray or eight."""
    least_step = FLATTEST * _longest(ray.direction)
    pad = FLOAT64_SLACK * _longest(ray.origin) + SMALLEST_PAD
    # Along a flat axis, the box test drifts from the ray as it crosses the box.
    pads = (pad, pad + 4.0 * FLATTEST * _longest(subtract(box[1], box[0])))
    x = _slab_interval(ray, box, 0, least_step, pads)
    y = _slab_interval(ray, box, 1, least_step, pads)
    z = _slab_interval(ray, box, 2, least_step, pads)
    start, end = (
        maximum(maximum(x.entry, y.entry), z.entry),
        minimum(minimum(x.exit, y.exit), z.exit),
    )
    scale = TScale(maximum(start - FLOAT64_SLACK * abs(start), ray.near), least_step)
    meets = scale.start <= minimum(end + FLOAT64_SLACK * abs(end), ray.far)
    return (_slab(ray, 0, x, scale), _slab(ray, 1, y, scale), _slab(ray, 2, z, scale)), scale, meets


@inline
def scaled_tmax(scale: TScale, t: Number) -> Number:
    """The box test's distance beyond which no box can hold a hit as near as `t`."""
    return abs(t - scale.start + FLOAT64_SLACK * abs(t)) * (scale.factor * STRETCH)


@inline
def _cross_slab(nodes: Span, start: int, slab: Slab) -> tuple[Number, Number]:
    return (
        multiply_add(load(nodes, start + slab.entry_side), slab.rate, slab.entry_offset),
        multiply_add(load(nodes, start + HIGH_ROWS - slab.entry_side), slab.rate, slab.exit_offset),
    )


@inline
def meet_children(
    box_ray: BoxTestRay, nodes: Span, start: int, limit: float
) -> tuple[Mask, Number]:
    """Which of a node's boxes the ray enters before `limit`, and at what distances."""
    x_entry, x_exit = _cross_slab(nodes, start, box_ray[0])
    y_entry, y_exit = _cross_slab(nodes, start + WIDTH, box_ray[1])
    z_entry, z_exit = _cross_slab(nodes, start + 2 * WIDTH, box_ray[2])
    entry = maximum(maximum(x_entry, y_entry), maximum(z_entry, 0.0))
    exit_ = minimum(minimum(x_exit, y_exit), z_exit) * STRETCH
    return (entry <= minimum(exit_, limit)) & (load_child_refs(nodes, start) != NO_CHILD), entry
