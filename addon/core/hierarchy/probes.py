"""One ray against a node's eight boxes, in float32, never missing a box that the ray meets.

A probe starts where its ray enters the tree, so a distant eye costs no precision. All rounding is
paid for by moving that start outwards and stretching the exit distance, after Ize, "Robust BVH Ray
Traversal", JCGT 2013.
"""

from typing import Any, NamedTuple

from numba import float32, int32

from ..elementwise import Mask, Number, Vec3, select
from ..pipeline import Ray
from .compiler import inline
from .lanes import WIDTH, maximum, minimum, multiply_add
from .layout import HIGH_ROWS, nodes_of
from .spans import load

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
    entry_row: int
    exit_row: int


class Probe(NamedTuple):
    nodes: Any
    slabs: tuple[Slab, Slab, Slab]
    start: float  # the ray's t where the probe's distance is 0
    pace: float  # the probe's distance for each unit of t


@inline
def _axis_course(ray: Ray, tree: Any, axis: int, longest: float, slack: float) -> Vec3:
    """The t for each unit along the axis, the padding that this needs, and nothing else."""
    step = ray.direction[axis]
    flat = abs(step) < FLATTEST * longest
    step = select(flat, FLATTEST * longest, step)
    width = maximum(tree.high[0] - tree.low[0] * 1.0, tree.high[1] - tree.low[1] * 1.0)
    width = maximum(width, tree.high[2] - tree.low[2] * 1.0)
    inverse, pad = 1.0 / step, slack + select(flat, 4.0 * FLATTEST * width, 0.0)
    to_low = (tree.low[axis] - pad - ray.origin[axis]) * inverse
    to_high = (tree.high[axis] + pad - ray.origin[axis]) * inverse
    return inverse, pad, minimum(to_low, to_high), maximum(to_low, to_high)


@inline
def _slab(ray: Ray, axis: int, course: Any, start: float, pace: float) -> Slab:
    inverse, pad, _, _ = course
    origin = ray.origin[axis] + start * ray.direction[axis]
    rate = float32(inverse * pace)
    margin = (pad + FLOAT32_SLACK * abs(origin)) * abs(rate)
    low_row, high_row = axis * WIDTH, axis * WIDTH + HIGH_ROWS
    return Slab(
        rate,
        float32(-origin * rate - margin),
        float32(-origin * rate + margin),
        int32(select(inverse < 0.0, high_row, low_row)),
        int32(select(inverse < 0.0, low_row, high_row)),
    )


@inline
def make_probe(ray: Ray, tree: Any) -> tuple[Probe, bool]:
    """The probe, and whether the ray meets the tree's box at all."""
    origin, direction = ray.origin, ray.direction
    longest = maximum(maximum(abs(direction[0]), abs(direction[1])), abs(direction[2]))
    slack = FLOAT64_SLACK * (abs(origin[0]) + abs(origin[1]) + abs(origin[2])) + SMALLEST_PAD
    x = _axis_course(ray, tree, 0, longest, slack)
    y = _axis_course(ray, tree, 1, longest, slack)
    z = _axis_course(ray, tree, 2, longest, slack)
    start = maximum(maximum(x[2], y[2]), z[2])
    start = maximum(start - FLOAT64_SLACK * abs(start), ray.near)
    end = minimum(minimum(x[3], y[3]), z[3])
    end = minimum(end + FLOAT64_SLACK * abs(end), ray.far)
    pace = FLATTEST * longest
    slabs = (
        _slab(ray, 0, x, start, pace),
        _slab(ray, 1, y, start, pace),
        _slab(ray, 2, z, start, pace),
    )
    return Probe(nodes_of(tree), slabs, start, pace), start <= end


@inline
def reach(probe: Probe, t: float) -> float:
    """The probe's distance beyond which no box can hold a hit as near as `t`."""
    return float32((t - probe.start + FLOAT64_SLACK * abs(t)) * probe.pace * STRETCH)


@inline
def _cross_slab(nodes: Any, start: int, slab: Slab) -> tuple[Number, Number]:
    return (
        multiply_add(load(nodes, start + slab.entry_row), slab.rate, slab.entry_offset),
        multiply_add(load(nodes, start + slab.exit_row), slab.rate, slab.exit_offset),
    )


@inline
def meet_children(probe: Probe, start: int, limit: float) -> tuple[Mask, Number]:
    """Which of a node's boxes the probe enters before `limit`, and at what distances."""
    x_entry, x_exit = _cross_slab(probe.nodes, start, probe.slabs[0])
    y_entry, y_exit = _cross_slab(probe.nodes, start, probe.slabs[1])
    z_entry, z_exit = _cross_slab(probe.nodes, start, probe.slabs[2])
    entry = maximum(maximum(x_entry, y_entry), maximum(z_entry, 0.0))
    exit_ = minimum(minimum(x_exit, y_exit), z_exit) * STRETCH
    return entry <= minimum(exit_, limit), entry
