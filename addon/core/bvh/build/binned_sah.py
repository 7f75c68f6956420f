"""Dividing a range of primitives in two by the surface area heuristic, binned on a sample.

Wald, "On fast Construction of SAH-based Bounding Volume Hierarchies", 2007. Beside x, y and z, size
is a fourth axis to divide along, which keeps large primitives from swelling small ones' boxes.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int32

from ...elementwise import Number, select
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, convert, lane, lane_numbers, maximum, minimum, movemask, splat
from ...jit.span import Span, arena_alloc, load, store
from ..aabb import Box, empty_box, half_area, swap_corners
from .prim_refs import SIZE_LANE, box_of

OUTLIER_SIZE = 2.0**0.25  # twice the size, as SIZE_LANE holds it
AXES = 4
MAX_BINS = 16
SAMPLE_SIZE = 128


class PrimRange(NamedTuple):
    """Primitives `start` to `end`, and the box around them."""

    box: Box
    start: int
    end: int


class Bins(NamedTuple):
    boxes: Span
    counts: Span
    costs_above: Span


@inline
def alloc_bins(scratch: Span) -> tuple[Bins, Span]:
    boxes, scratch = arena_alloc(scratch, empty_box(), AXES * MAX_BINS)
    counts, scratch = arena_alloc(scratch, 0, AXES * MAX_BINS)
    costs_above, scratch = arena_alloc(scratch, float32(0.0), MAX_BINS)
    return Bins(boxes, counts, costs_above), scratch


@inline
def _place(box: Box) -> Number:
    """Where a box lies on the four axes, in the first four lanes."""
    return box - swap_corners(box, box)


@inline
def _bin_of(box: Box, low: Number, scale: Number, bin_count: int) -> Number:
    return minimum(maximum((_place(box) - low) * scale, 0.0), bin_count - 1)


@inline
def _bin_range(
    prim_refs: Span, prims: PrimRange, stride: int, bin_count: int
) -> tuple[Number, Number]:
    # The last four lanes of a place are minus the first four, so one minimum finds both ends.
    low = empty_box()
    index = prims.start
    while index < prims.end:
        low = minimum(_place(box_of(load(prim_refs, index * WIDTH))), low)
        index += stride
    width = -(low + swap_corners(low, low))
    return low, select(width > 0.0, bin_count / width, 0.0)


@inline
def _fill_bins(
    prim_refs: Span,
    prims: PrimRange,
    stride: int,
    bins: Bins,
    low: Number,
    scale: Number,
    bin_count: int,
) -> None:
    for slot in range(AXES * bin_count):
        bins.boxes[slot] = empty_box()
        bins.counts[slot] = 0
    index = prims.start
    while index < prims.end:
        box = box_of(load(prim_refs, index * WIDTH))
        slots = convert(_bin_of(box, low, scale, bin_count), int32) * AXES + lane_numbers()
        for axis in range(AXES):
            slot = lane(slots, axis)
            bins.boxes[slot] = minimum(bins.boxes[slot], box)
            bins.counts[slot] += stride
        index += stride


@inline
def _cost(box: Box, count: int, leaf_shift: int) -> float:
    """Area times the leaves needed, since a leaf costs the same however full. NaN if empty."""
    return half_area(box) * float32((count + (1 << leaf_shift) - 1) >> leaf_shift)


@inline
def _cheapest_cut(bins: Bins, bin_count: int, leaf_shift: int) -> tuple[int, int]:
    """The axis, and the first bin above the cut: 0 if no cut leaves primitives on both sides."""
    best_cost, best = float32(np.inf), 0
    for axis in range(AXES):
        box, count = empty_box(), 0
        for cut in range(bin_count - 1, 0, -1):
            box = minimum(box, bins.boxes[cut * AXES + axis])
            count += bins.counts[cut * AXES + axis]
            bins.costs_above[cut] = _cost(box, count, leaf_shift)
        box, count = empty_box(), 0
        for cut in range(1, bin_count):
            box = minimum(box, bins.boxes[(cut - 1) * AXES + axis])
            count += bins.counts[(cut - 1) * AXES + axis]
            cost = _cost(box, count, leaf_shift) + bins.costs_above[cut]
            best = select(cost < best_cost, cut * AXES + axis, best)
            best_cost = minimum(cost, best_cost)
    return best & AXES - 1, best // AXES


@inline
def _partition(
    prim_refs: Span, prims: PrimRange, low: Number, scale: Number, axis: int, cut: int
) -> tuple[PrimRange, PrimRange]:
    """Lomuto's partition, which needs no branch."""
    below, above = empty_box(), empty_box()
    middle = prims.start
    for index in range(prims.start, prims.end):
        prim_ref = load(prim_refs, index * WIDTH)
        box = box_of(prim_ref)
        is_below = movemask((_place(box) - low) * scale < cut) >> axis & 1
        sides = splat(int32(is_below)) != 0
        below = minimum(select(sides, box, np.inf), below)
        above = minimum(select(sides, np.inf, box), above)
        store(prim_refs, index * WIDTH, load(prim_refs, middle * WIDTH))
        store(prim_refs, middle * WIDTH, prim_ref)
        middle += is_below
    return PrimRange(below, prims.start, middle), PrimRange(above, middle, prims.end)


@inline
def range_of(prim_refs: Span, start: int, end: int) -> PrimRange:
    box = empty_box()
    for index in range(start, end):
        box = minimum(box_of(load(prim_refs, index * WIDTH)), box)
    return PrimRange(box, start, end)


@inline
def halve(prim_refs: Span, prims: PrimRange) -> tuple[PrimRange, PrimRange]:
    middle = (prims.start + prims.end) >> 1
    return range_of(prim_refs, prims.start, middle), range_of(prim_refs, middle, prims.end)


@inline
def split(
    prim_refs: Span, prims: PrimRange, bins: Bins, leaf_shift: int
) -> tuple[PrimRange, PrimRange]:
    """Reorder the range into two. One is empty if the primitives cannot be told apart."""
    count = prims.end - prims.start
    stride = count // SAMPLE_SIZE | 1
    bin_count = MAX_BINS if count > SAMPLE_SIZE else MAX_BINS // 2
    low, scale = _bin_range(prim_refs, prims, stride, bin_count)
    if stride > 1 and lane(prims.box, SIZE_LANE) < OUTLIER_SIZE * lane(low, SIZE_LANE):
        stride = 1  # the sample missed a primitive far larger than the rest
        low, scale = _bin_range(prim_refs, prims, stride, bin_count)
    _fill_bins(prim_refs, prims, stride, bins, low, scale, bin_count)
    axis, cut = _cheapest_cut(bins, bin_count, leaf_shift)
    return _partition(prim_refs, prims, low, scale, axis, cut)
