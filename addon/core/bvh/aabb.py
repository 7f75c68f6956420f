"""A box in eight float32 lanes: low x, y, z, a spare; then minus high x, y, z, a spare.

With the high corner negated, the union of two boxes is their `minimum`.
"""

from typing import TypeAlias

import numpy as np
from numba import float32

from ..elementwise import Number, Vec3, select
from ..error_bounds import LEAF_MARGIN
from ..jit.kernel_cache import inline
from ..jit.simd import (
    WIDTH,
    lane,
    lane_numbers,
    maximum,
    minimum,
    reduce_add,
    reduce_max,
    reduce_min,
    shuffler,
    splat,
)
from ..jit.span import Span
from .node import FULL_ROWS, HIGH_ROWS, load_words

Box: TypeAlias = Number
Extent: TypeAlias = tuple[Vec3, Vec3]  # a low and a high corner
LARGEST = float(np.finfo(np.float32).max)

swap_corners = shuffler(4, 5, 6, 7, 0, 1, 2, 3)
_next_axis = shuffler(1, 2, 0, 3, 5, 6, 4, 7)


@inline
def empty_box() -> Box:
    return splat(float32(np.inf))


@inline
def extents(box: Box) -> Number:
    return -(box + swap_corners(box, box))


@inline
def half_area(box: Box) -> float:
    sides = extents(box)
    faces = sides * _next_axis(sides, sides)
    return lane(faces, 0) + lane(faces, 1) + lane(faces, 2)


@inline
def with_margin(box: Box) -> Box:
    return box - reduce_add(select((lane_numbers() & 3) == 3, 0.0, extents(box * LEAF_MARGIN)))


@inline
def with_lane(box: Box, index: int, value: float) -> Box:
    return select(lane_numbers() == index, value, box)


@inline
def box_between(low: Vec3, high: Vec3) -> Box:
    box = splat(float32(0.0))
    for axis in range(3):
        box = with_lane(with_lane(box, axis, low[axis]), axis + 4, -high[axis])
    return box


@inline
def least_of(a: Number, b: Number, c: Number) -> Number:
    return minimum(minimum(a, b), c)


@inline
def most_of(a: Number, b: Number, c: Number) -> Number:
    return maximum(maximum(a, b), c)


@inline
def lesser(a: Vec3, b: Vec3) -> Vec3:
    return minimum(a[0], b[0]), minimum(a[1], b[1]), minimum(a[2], b[2])


@inline
def greater(a: Vec3, b: Vec3) -> Vec3:
    return maximum(a[0], b[0]), maximum(a[1], b[1]), maximum(a[2], b[2])


@inline
def extent_of(a: Vec3, b: Vec3, c: Vec3) -> Extent:
    return lesser(lesser(a, b), c), greater(greater(a, b), c)


@inline
def merge_lanes(extents: Extent) -> Extent:
    low, high = extents
    return (
        (reduce_min(low[0]), reduce_min(low[1]), reduce_min(low[2])),
        (reduce_max(high[0]), reduce_max(high[1]), reduce_max(high[2])),
    )


@inline
def set_child_box(nodes: Span, start: int, child: int, box: Box) -> None:
    for axis in range(3):
        nodes[start + axis * WIDTH + child] = lane(box, axis)
        nodes[start + HIGH_ROWS + axis * WIDTH + child] = -lane(box, axis + 4)


@inline
def node_box(nodes: Span, start: int) -> Box:
    """The union of a node's children."""
    rows = load_words(nodes, start, FULL_ROWS), load_words(nodes, start + HIGH_ROWS, FULL_ROWS)
    return box_between(*merge_lanes(rows))


@inline
def round_down(value: float) -> float:
    return float32(maximum(minimum(value - abs(value) * 2.0**-23 - 1e-37, LARGEST), -LARGEST))


@inline
def padded_box(extent: Extent, pad: float) -> Box:
    box = splat(float32(0.0))
    for axis in range(3):
        box = with_lane(box, axis, round_down(extent[0][axis] - pad))
        box = with_lane(box, axis + 4, round_down(-extent[1][axis] - pad))
    return box
