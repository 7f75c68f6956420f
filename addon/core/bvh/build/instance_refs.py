"""From an instance's space out to the world's, with bounds on the rounding.

Rays go the other way, through the inverse matrix, and only that decides a hit. What is here only
rules things out, so it has to be cautious but not exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64

from ...elementwise import (
    Number,
    Rows,
    Vec3,
    cross,
    dot,
    l1_norm,
    magnitudes,
    scale,
    select,
    subtract,
)
from ...error_bounds import ROUNDING
from ...jit.kernel_cache import array_of, inline, kernel
from ...jit.simd import (
    WIDTH,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
    reduce_max,
    reduce_min,
    reinterpret,
    splat,
)
from ...jit.span import span_of, store
from ..aabb import with_lane
from ..node import (
    BVHS,
    INSTANCE,
    LEAF,
    NO_CHILD,
    child_ref_at,
    corners_of,
    leaf_extent,
    leaves_of,
    load_boxes,
    load_corners,
    make_ref,
    matrices_of,
    node_start,
    nodes_of,
)
from .binned_sah import ID_LANE, with_size

LARGEST = float(np.finfo(np.float32).max)


class Placement(NamedTuple):
    """A local point `p` lies at `columns * (p - shift)`, within `blur + blur_rate * size_of(p)`."""

    columns: Rows
    shift: Vec3
    abs_error: float
    rel_error: float


@inline
def placement_of(inverse: Rows, world_error: float) -> Placement:
    x, y, z = inverse
    across = cross(y, z)
    factor = 1.0 / dot(x, across)
    columns = (scale(across, factor), scale(cross(z, x), factor), scale(cross(x, y), factor))
    shift = (x[3], y[3], z[3])
    lengths = (l1_norm(columns[0]), l1_norm(columns[1]), l1_norm(columns[2]))
    # Shear magnifies rounding, once in the ray's way in and once in this inversion.
    skew = dot(lengths, (l1_norm(x), l1_norm(y), l1_norm(z))) / 3.0
    abs_error = skew * skew * (world_error + ROUNDING * dot(lengths, magnitudes(shift)))
    return Placement(columns, shift, abs_error, skew * skew * ROUNDING * l1_norm(lengths))


@inline
def apply_row(row: Rows, point: Vec3) -> Number:
    partial = multiply_add(point[0], row[0], row[3])
    return multiply_add(point[2], row[2], multiply_add(point[1], row[1], partial))


@inline
def centre_and_half(low: Vec3, high: Vec3) -> tuple[Vec3, Vec3]:
    centre = scale((low[0] + high[0], low[1] + high[1], low[2] + high[2]), 0.5)
    return centre, subtract(high, centre)


@inline
def interval_of(row: Rows, centre: Vec3, half: Vec3, abs_error: Number) -> tuple[Number, Number]:
    """The least and the most that a row gives within each of eight boxes."""
    middle, radius = apply_row(row, centre), apply_row((*magnitudes(row), abs_error), half)
    return middle - radius, middle + radius


@inline
def _leaf_interval(row: Rows, leaves: Any, child_ref: int) -> tuple[Number, Number]:
    size = leaf_extent(child_ref)[1]
    a, b, c = load_corners(leaves, child_ref, 2)
    a, b, c = apply_row(row, a), apply_row(row, b), apply_row(row, c)
    low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
    return select(lane_numbers() < size, low, np.inf), select(lane_numbers() < size, high, -np.inf)


@inline
def _tree_interval(row: Rows, tree: Any) -> tuple[float, float]:
    """The least and the most that a row gives, judged two levels down the tree."""
    nodes, low, high = nodes_of(tree), splat(np.inf), splat(-np.inf)
    for child in range(WIDTH):
        child_ref = child_ref_at(nodes, 0, child)
        if child_ref == NO_CHILD:
            break
        if child_ref & 3 == LEAF:
            least, most = _leaf_interval(row, leaves_of(tree), child_ref)
        else:
            corners = load_boxes(nodes, node_start(child_ref))
            least, most = interval_of(row, *centre_and_half(*corners), 0.0)  # NaN if empty
        low, high = minimum(least, low), maximum(most, high)
    return reduce_min(low), reduce_max(high)


@inline
def round_down(value: float) -> float:
    return float32(maximum(minimum(value - abs(value) * 2.0**-23 - 1e-37, LARGEST), -LARGEST))


@kernel(
    BVHS, array_of(int32), array_of(float64, 3), array_of(float64, 3), int64[::1], float32[::1],
    int64, int64,
)  # fmt: skip
def list_instances(
    trees: Any,
    geometry_index: Any,
    inverses: Any,
    world_boxes: Any,
    instances: Any,
    prim_refs: Any,
    start: int,
    end: int,
) -> None:
    """Make an item of each instance. For a turned mesh, its box is tighter than the world's."""
    for index in range(start, end):
        instance = instances[index]
        tree = trees[geometry_index[instance]]
        columns, shift, abs_error, rel_error = placement_of(matrices_of(inverses)[instance], 0.0)
        abs_error += rel_error * l1_norm((tree.low[0], tree.low[1], tree.low[2]))
        abs_error += rel_error * l1_norm((tree.high[0], tree.high[1], tree.high[2]))
        outer_low, outer_high = corners_of(world_boxes)[instance]
        box = splat(float32(0.0))
        for axis in range(3):
            linear = (columns[0][axis], columns[1][axis], columns[2][axis])
            low, high = _tree_interval((*linear, -dot(linear, shift)), tree)
            box = with_lane(box, axis, round_down(maximum(low - abs_error, outer_low[axis])))
            box = with_lane(box, axis + 4, round_down(-minimum(high + abs_error, outer_high[axis])))
        prim_id = reinterpret(int32(make_ref(INSTANCE, instance)), float32)
        store(span_of(prim_refs), index * WIDTH, with_lane(with_size(box), ID_LANE, prim_id))
