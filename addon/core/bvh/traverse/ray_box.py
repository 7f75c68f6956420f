"""One ray against a node's eight boxes, in float32, never missing a box that the ray meets.

A probe starts where its ray enters the tree, so a distant eye costs no precision. All rounding is
paid for by moving that start outwards and stretching the exit distance, after Ize, "Robust BVH Ray
Traversal", JCGT 2013.
"""

from typing import Any, NamedTuple

from numba import float32, int32

from ...elementwise import Mask, Number, Vec3, select, subtract
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, convert, maximum, minimum, multiply_add
from ...jit.span import load
from ...pipeline import Ray
from ..node import HIGH_ROWS

FLOAT32_SLACK = 2.0**-21
FLOAT64_SLACK = 2.0**-44
STRETCH = 1.0 + 2.0**-20
# A slope counts as at least this. A probe's distances are scaled by it, so they never overflow.
FLATTEST = 2.0**-50
SMALLEST_PAD = 1e-20


class Slab(NamedTuple):
    """One axis of a probe: a plane at `x` is met after `x * rate + offset`."""

    rate: float
    entry_offset: float
    exit_offset: float
    entry_side: int  # 0 if it enters by the low planes, else HIGH_ROWS


class Gauge(NamedTuple):
    """How a probe's distances follow from its ray's t."""

    start: Number
    pace: Number


class Course(NamedTuple):
    """A ray along one axis of a tree's box."""

    t_per_unit: Number
    pad: Number
    entry: Number
    exit: Number


Probe = tuple[Slab, Slab, Slab]


@inline
def _course(ray: Ray, box: Any, axis: int, least_step: Number, pads: Any) -> Course:
    step = ray.direction[axis]
    flat = abs(step) < least_step
    t_per_unit, pad = 1.0 / select(flat, least_step, step), select(flat, pads[1], pads[0])
    to_low = (box[0][axis] - pad - ray.origin[axis]) * t_per_unit
    to_high = (box[1][axis] + pad - ray.origin[axis]) * t_per_unit
    return Course(t_per_unit, pad, minimum(to_low, to_high), maximum(to_low, to_high))


@inline
def _slab(ray: Ray, axis: int, course: Course, gauge: Gauge) -> Slab:
    origin = ray.origin[axis] + gauge.start * ray.direction[axis]
    rate = course.t_per_unit * gauge.pace
    margin = (course.pad + FLOAT32_SLACK * abs(origin)) * abs(rate)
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
def make_probes(ray: Ray, box: tuple[Vec3, Vec3]) -> tuple[Probe, Gauge, Mask]:
    """For eight rays: their probes, and whether they meet their trees' boxes at all."""
    least_step = FLATTEST * _longest(ray.direction)
    pad = FLOAT64_SLACK * _longest(ray.origin) + SMALLEST_PAD
    # Along a flat axis, the probe drifts from its ray as it crosses the box.
    pads = (pad, pad + 4.0 * FLATTEST * _longest(subtract(box[1], box[0])))
    x = _course(ray, box, 0, least_step, pads)
    y = _course(ray, box, 1, least_step, pads)
    z = _course(ray, box, 2, least_step, pads)
    start, end = (
        maximum(maximum(x.entry, y.entry), z.entry),
        minimum(minimum(x.exit, y.exit), z.exit),
    )
    gauge = Gauge(maximum(start - FLOAT64_SLACK * abs(start), ray.near), least_step)
    meets = gauge.start <= minimum(end + FLOAT64_SLACK * abs(end), ray.far)
    return (_slab(ray, 0, x, gauge), _slab(ray, 1, y, gauge), _slab(ray, 2, z, gauge)), gauge, meets


@inline
def reach(gauge: Gauge, t: Number) -> Number:
    """The probe's distance beyond which no box can hold a hit as near as `t`."""
    return abs(t - gauge.start + FLOAT64_SLACK * abs(t)) * (gauge.pace * STRETCH)


@inline
def _cross_slab(nodes: Any, start: int, slab: Slab) -> tuple[Number, Number]:
    return (
        multiply_add(load(nodes, start + slab.entry_side), slab.rate, slab.entry_offset),
        multiply_add(load(nodes, start + HIGH_ROWS - slab.entry_side), slab.rate, slab.exit_offset),
    )


@inline
def meet_children(probe: Probe, nodes: Any, start: int, limit: float) -> tuple[Mask, Number]:
    """Which of a node's boxes the probe enters before `limit`, and at what distances."""
    x_entry, x_exit = _cross_slab(nodes, start, probe[0])
    y_entry, y_exit = _cross_slab(nodes, start + WIDTH, probe[1])
    z_entry, z_exit = _cross_slab(nodes, start + 2 * WIDTH, probe[2])
    entry = maximum(maximum(x_entry, y_entry), maximum(z_entry, 0.0))
    exit_ = minimum(minimum(x_exit, y_exit), z_exit) * STRETCH
    return entry <= minimum(exit_, limit), entry
