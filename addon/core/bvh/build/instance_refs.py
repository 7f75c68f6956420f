"""From an instance's space out to the world's, with bounds on the rounding.

Rays go the other way, through the inverse matrix, and only that decides a hit. What is here only
rules things out, so it has to be cautious but not exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64

from ...elementwise import Number, Rows, Vec3, cross, dot, scale, select, subtract
from ...jit.kernel_cache import array_of, inline, kernel
from ...jit.simd import (
    WIDTH,
    highest,
    lane_numbers,
    lowest,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    repeat,
)
from ...jit.span import span_of, store
from ..aabb import with_lane
from ..node import (
    HIGH_ROWS,
    INSTANCE,
    LEAF,
    NO_CHILD,
    TREES,
    child_link,
    corners_of,
    leaf_extent,
    leaves_of,
    load_corners,
    load_point,
    make_link,
    matrices_of,
    node_start,
    nodes_of,
)
from .binned_sah import LABEL_LANE, with_size

# Well above the relative rounding of a ray's whole way from its pixel to the triangle test.
ROUNDING = 2.0**-42
LARGEST = float(np.finfo(np.float32).max)


class Placement(NamedTuple):
    """A local point `p` lies at `columns * (p - shift)`, within `blur + blur_rate * size_of(p)`."""

    columns: Rows
    shift: Vec3
    blur: float
    blur_rate: float


@inline
def magnitudes(vector: Vec3) -> Vec3:
    return abs(vector[0]), abs(vector[1]), abs(vector[2])


@inline
def size_of(vector: Vec3) -> Number:
    return abs(vector[0]) + abs(vector[1]) + abs(vector[2])


@inline
def placement_of(inverse: Rows, world_blur: float) -> Placement:
    x, y, z = inverse
    across = cross(y, z)
    factor = 1.0 / dot(x, across)
    columns = (scale(across, factor), scale(cross(z, x), factor), scale(cross(x, y), factor))
    shift = (x[3], y[3], z[3])
    lengths = (size_of(columns[0]), size_of(columns[1]), size_of(columns[2]))
    # Shear magnifies rounding, once in the ray's way in and once in this inversion.
    skew = dot(lengths, (size_of(x), size_of(y), size_of(z))) / 3.0
    blur = skew * skew * (world_blur + ROUNDING * dot(lengths, magnitudes(shift)))
    return Placement(columns, shift, blur, skew * skew * ROUNDING * size_of(lengths))


@inline
def apply_row(row: Rows, point: Vec3) -> Number:
    partial = multiply_add(point[0], row[0], row[3])
    return multiply_add(point[2], row[2], multiply_add(point[1], row[1], partial))


@inline
def centre_and_half(low: Vec3, high: Vec3) -> tuple[Vec3, Vec3]:
    centre = scale((low[0] + high[0], low[1] + high[1], low[2] + high[2]), 0.5)
    return centre, subtract(high, centre)


@inline
def interval_of(row: Rows, centre: Vec3, half: Vec3, blur: Number) -> tuple[Number, Number]:
    """The least and the most that a row gives within each of eight boxes."""
    middle, radius = apply_row(row, centre), apply_row((*magnitudes(row), blur), half)
    return middle - radius, middle + radius


@inline
def _leaf_interval(row: Rows, leaves: Any, link: int) -> tuple[Number, Number]:
    start, size = leaf_extent(link)
    a, b, c = load_corners(leaves, start, size)
    a, b, c = apply_row(row, a), apply_row(row, b), apply_row(row, c)
    low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
    return select(lane_numbers() < size, low, np.inf), select(lane_numbers() < size, high, -np.inf)


@inline
def _tree_interval(row: Rows, tree: Any) -> tuple[float, float]:
    """The least and the most that a row gives, judged two levels down the tree."""
    nodes, low, high = nodes_of(tree), repeat(np.inf), repeat(-np.inf)
    for child in range(WIDTH):
        link = child_link(nodes, 0, child)
        if link == NO_CHILD:
            break
        if link & 3 == LEAF:
            least, most = _leaf_interval(row, leaves_of(tree), link)
        else:
            start = node_start(link)
            corners = load_point(nodes, start, WIDTH), load_point(nodes, start + HIGH_ROWS, WIDTH)
            least, most = interval_of(row, *centre_and_half(*corners), 0.0)  # NaN if empty
        low, high = minimum(least, low), maximum(most, high)
    return lowest(low), highest(high)


@inline
def round_down(value: float) -> float:
    return float32(maximum(minimum(value - abs(value) * 2.0**-23 - 1e-37, LARGEST), -LARGEST))


@kernel(
    TREES, array_of(int32), array_of(float64, 3), array_of(float64, 3), int64[::1], float32[::1],
    int64, int64,
)  # fmt: skip
def list_instances(
    trees: Any,
    geometry_index: Any,
    inverses: Any,
    world_boxes: Any,
    instances: Any,
    items: Any,
    start: int,
    end: int,
) -> None:
    """Make an item of each instance. For a turned mesh, its box is tighter than the world's."""
    for index in range(start, end):
        instance = instances[index]
        tree = trees[geometry_index[instance]]
        columns, shift, blur, blur_rate = placement_of(matrices_of(inverses)[instance], 0.0)
        blur += blur_rate * size_of((tree.low[0], tree.low[1], tree.low[2]))
        blur += blur_rate * size_of((tree.high[0], tree.high[1], tree.high[2]))
        outer_low, outer_high = corners_of(world_boxes)[instance]
        box = repeat(float32(0.0))
        for axis in range(3):
            linear = (columns[0][axis], columns[1][axis], columns[2][axis])
            low, high = _tree_interval((*linear, -dot(linear, shift)), tree)
            box = with_lane(box, axis, round_down(maximum(low - blur, outer_low[axis])))
            box = with_lane(box, axis + 4, round_down(-minimum(high + blur, outer_high[axis])))
        label = reinterpret(int32(make_link(INSTANCE, instance)), float32)
        store(span_of(items), index * WIDTH, with_lane(with_size(box), LABEL_LANE, label))
