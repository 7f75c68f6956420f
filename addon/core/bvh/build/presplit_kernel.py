"""Cutting the loose box around something long and thin into a row of tight ones.

After Ernst and Greiner, "Early Split Clipping for Bounding Volume Hierarchies", 2007, except that
whole leaves are cut. Each slice refers to the same leaf, so no triangle is stored twice.
"""

import numpy as np
from numpy.typing import NDArray

from ...elementwise import Mask, Number, Vec3, l1_norm, select
from ...error_bounds import SLICE_PAD
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, lane_numbers, maximum, minimum
from ...jit.span import span_of, store
from ...triangle import dominant_axis
from ..aabb import Extent, empty_box, extent_of, greater, lesser, merge_lanes, padded_box
from ..node import leaf_extent, load_corners
from .prim_refs import make_prim_ref


@inline
def _where(mask: Mask, point: Vec3, otherwise: float) -> Vec3:
    x, y, z = point
    return select(mask, x, otherwise), select(mask, y, otherwise), select(mask, z, otherwise)


@inline
def _along(vector: Vec3, axis: int) -> Number:
    return select(axis == 0, vector[0], select(axis == 1, vector[1], vector[2]))


@inline
def _between(a: Vec3, b: Vec3, share: Number) -> Vec3:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


@inline
def _with_edge(extent: Extent, a: Vec3, b: Vec3, axis: int, low: float, high: float) -> Extent:
    """Add the part of edge AB that lies between `low` and `high` on the axis."""
    start, end = _along(a, axis), _along(b, axis)
    inside = (minimum(start, end) <= high) & (maximum(start, end) >= low)
    per_unit = 1.0 / (end - start)
    first = _between(a, b, minimum(maximum((low - start) * per_unit, 0.0), 1.0))
    last = _between(a, b, maximum(minimum((high - start) * per_unit, 1.0), 0.0))
    return (
        lesser(_where(inside, lesser(first, last), np.inf), extent[0]),
        greater(_where(inside, greater(first, last), -np.inf), extent[1]),
    )


@inline
def _merge_used(extent: Extent, used: Mask) -> Extent:
    return merge_lanes((_where(used, extent[0], np.inf), _where(used, extent[1], -np.inf)))


@Kernel
def slice_leaves(
    leaves: NDArray[np.float32], child_refs: NDArray[np.int64], prim_ids: NDArray[np.int64],
    offsets: NDArray[np.int64], prim_refs: NDArray[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    """Cut leaf i across its longest axis into references `offsets[i]` to `offsets[i + 1]`."""
    nothing = _where(lane_numbers() < 0, (0.0, 0.0, 0.0), np.inf)
    for index in range(start, end):
        # Find the leaf's longest axis.
        a, b, c = load_corners(span_of(leaves), child_refs[index])
        used = lane_numbers() < leaf_extent(child_refs[index])[1]
        low, high = _merge_used(extent_of(a, b, c), used)
        axis = dominant_axis((high[0] - low[0], high[1] - low[1], high[2] - low[2]))
        pad = SLICE_PAD * (l1_norm(low) + l1_norm(high))
        count = offsets[index + 1] - offsets[index]
        step = (high[axis] - low[axis]) / count
        # Bound the parts of its edges that lie in each slab.
        for piece in range(count):
            bottom, top = low[axis] + piece * step - pad, low[axis] + (piece + 1) * step + pad
            extent = (nothing, (-nothing[0], -nothing[1], -nothing[2]))
            extent = _with_edge(extent, a, b, axis, bottom, top)
            extent = _with_edge(extent, b, c, axis, bottom, top)
            extent = _with_edge(extent, c, a, axis, bottom, top)
            extent = _merge_used(extent, used)
            box = padded_box(extent, pad) if extent[0][0] < np.inf else empty_box()
            prim_ref = make_prim_ref(box, prim_ids[index])
            store(span_of(prim_refs), (offsets[index] + piece) * WIDTH, prim_ref)
