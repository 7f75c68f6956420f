"""The kernel that makes a primitive reference of each instance, for the TLAS."""

import numpy as np
from numba import float32
from numpy.typing import NDArray

from ...elementwise import Number, Rows, dot, l1_norm, select
from ...jit.kernel_cache import Kernel, inline
from ...jit.signatures import Array3
from ...jit.simd import WIDTH, lane_numbers, maximum, minimum, reduce_max, reduce_min, splat
from ...jit.span import Span, span_of, store
from ..aabb import least_of, most_of, round_down, with_lane
from ..instance_transform import apply_row, centre_and_half, interval_of, transform_of
from ..node import (
    INSTANCE,
    LEAF,
    NO_CHILD,
    BvhRecord,
    Bvhs,
    child_ref_at,
    corners_of,
    kind_of,
    leaf_extent,
    leaves_of,
    load_boxes,
    load_corners,
    make_ref,
    matrices_of,
    node_start,
    nodes_of,
)
from .prim_refs import make_prim_ref


@inline
def _leaf_interval(row: Rows, leaves: Span, child_ref: int) -> tuple[Number, Number]:
    size = leaf_extent(child_ref)[1]
    a, b, c = load_corners(leaves, child_ref)
    a, b, c = apply_row(row, a), apply_row(row, b), apply_row(row, c)
    low, high = least_of(a, b, c), most_of(a, b, c)
    return select(lane_numbers() < size, low, np.inf), select(lane_numbers() < size, high, -np.inf)


@inline
def _bvh_interval(row: Rows, bvh: BvhRecord) -> tuple[float, float]:
    """The least and the most that a row gives, judged two levels down the BVH."""
    nodes, low, high = nodes_of(bvh), splat(np.inf), splat(-np.inf)
    for child in range(WIDTH):
        child_ref = child_ref_at(nodes, 0, child)
        if child_ref == NO_CHILD:
            break
        if kind_of(child_ref) == LEAF:
            least, most = _leaf_interval(row, leaves_of(bvh), child_ref)
        else:
            corners = load_boxes(nodes, node_start(child_ref))
            least, most = interval_of(row, *centre_and_half(*corners), 0.0)  # NaN if empty
        low, high = minimum(least, low), maximum(most, high)
    return reduce_min(low), reduce_max(high)


@Kernel
def list_instances(
    bvhs: Bvhs,
    geometry_index: NDArray[np.int32],
    world_to_local: Array3[np.float64],
    world_boxes: Array3[np.float64],
    instances: NDArray[np.int64],
    prim_refs: NDArray[np.float32],
    start: int,
    end: int,
) -> None:
    """A turned mesh gets a tighter box here than its box in the World."""
    for index in range(start, end):
        instance = instances[index]
        bvh = bvhs[geometry_index[instance]]
        columns, shift, abs_error, rel_error = transform_of(
            matrices_of(world_to_local)[instance], 0.0
        )
        abs_error += rel_error * l1_norm((bvh.low[0], bvh.low[1], bvh.low[2]))
        abs_error += rel_error * l1_norm((bvh.high[0], bvh.high[1], bvh.high[2]))
        outer_low, outer_high = corners_of(world_boxes)[instance]
        box = splat(float32(0.0))
        for axis in range(3):
            linear = (columns[0][axis], columns[1][axis], columns[2][axis])
            low, high = _bvh_interval((*linear, -dot(linear, shift)), bvh)
            box = with_lane(box, axis, round_down(maximum(low - abs_error, outer_low[axis])))
            box = with_lane(box, axis + 4, round_down(-minimum(high + abs_error, outer_high[axis])))
        store(span_of(prim_refs), index * WIDTH, make_prim_ref(box, make_ref(INSTANCE, instance)))
