"""Which pixels of a tile a box or a triangle may cover, erring only towards too many.

A tile is 8 x 8 blocks and a block is 4 x 2 pixels, so a set of blocks is one 64-bit integer and a
block's rays fill one set of lanes. Points are projected to `(x, y, w)`, which is pixel
`(x / w, y / w)` counted from the tile's middle.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64

from ...elementwise import (
    Mask,
    Number,
    Rows,
    Vec3,
    dot,
    l1_norm,
    select,
)
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    ceil,
    convert,
    floor,
    maximum,
    minimum,
    multiply_add,
)
from ...jit.span import load, span_of
from ..aabb import least_of, most_of
from ..instance_transform import apply_row, centre_and_half, interval_of, transform_of

BLOCK_WIDTH, BLOCK_HEIGHT = 4, 2
TILE_WIDTH, TILE_HEIGHT = WIDTH * BLOCK_WIDTH, WIDTH * BLOCK_HEIGHT
BLOCKS = WIDTH * WIDTH
# From the middle of a tile to its outermost pixel centres.
HALF_WIDTH, HALF_HEIGHT = (TILE_WIDTH - 1) / 2, (TILE_HEIGHT - 1) / 2

# The pixels of a tile, block by block.
_BLOCK_ROW, _BLOCK_COLUMN, _ROW, _COLUMN = np.indices((WIDTH, WIDTH, BLOCK_HEIGHT, BLOCK_WIDTH))
TILE_X = (_BLOCK_COLUMN * BLOCK_WIDTH + _COLUMN).ravel()
TILE_Y = (_BLOCK_ROW * BLOCK_HEIGHT + _ROW).ravel()
_XS, _YS = (TILE_X - HALF_WIDTH).astype(np.float32), (TILE_Y - HALF_HEIGHT).astype(np.float32)


class Projection(NamedTuple):
    """Rows that take a point to x, y, w and depth, and how far rounding may move it."""

    x: Rows
    y: Rows
    w: Rows
    depth: Rows
    error_scale: float  # the most that x, y or w changes over one unit of world space
    depth_error_scale: float  # the same for depth
    abs_error: float  # in world units, for any point
    rel_error: float  # and this much more for each unit of the point's own coordinates


class Frustum(NamedTuple):
    """The depths at which a tile's rays can hit, the least w there, and where the rays lie."""

    near: float
    far: float
    least_w: float
    slack: float  # how far from its pixel's centre a ray may be, in x and in y


@inline
def offsets_of(block: int) -> tuple[Number, Number]:
    """Its pixels, from the tile's middle, in float32."""
    return load(span_of(_XS), WIDTH * block), load(span_of(_YS), WIDTH * block)


@inline
def _row_to_local(row: Rows, columns: Rows, shift: Vec3) -> Rows:
    linear = (dot(row, columns[0]), dot(row, columns[1]), dot(row, columns[2]))
    return linear[0], linear[1], linear[2], row[3] - dot(linear, shift)


@inline
def project_instance(world: Projection, inverse: Rows) -> Projection:
    """The projection of an instance's local points, given its inverse matrix."""
    columns, shift, abs_error, rel_error = transform_of(inverse, world.abs_error)
    return Projection(
        _row_to_local(world.x, columns, shift),
        _row_to_local(world.y, columns, shift),
        _row_to_local(world.w, columns, shift),
        _row_to_local(world.depth, columns, shift),
        world.error_scale,
        world.depth_error_scale,
        abs_error,
        rel_error,
    )


@inline
def _pixel_range(low: Number, high: Number, half: float, slack: float) -> tuple[Number, Number]:
    """The first and last of a tile's columns or rows in an interval; all of them for NaN."""
    first = minimum(maximum(ceil(low + (half - slack)), 0.0), 2.0 * half + 1.0)
    last = maximum(minimum(floor(high + (half + slack)), 2.0 * half), -1.0)
    return convert(first, int32), convert(last, int32)


@inline
def _blocks_between(left: Number, right: Number, low: Number, high: Number, slack: float) -> Number:
    """The blocks that hold the rays within a rectangle."""
    first_x, last_x = _pixel_range(left, right, HALF_WIDTH, slack)
    first_y, last_y = _pixel_range(low, high, HALF_HEIGHT, slack)
    columns = convert((2 << (last_x >> 2 & 7)) - (1 << (first_x >> 2 & 7)), int64)
    columns = columns | columns << 8
    columns = columns | columns << 16
    rows = (256 << convert(last_y << 2 & 56, int64)) - (1 << convert(first_y << 2 & 56, int64))
    return select((first_x <= last_x) & (first_y <= last_y), (columns | columns << 32) & rows, 0)


@inline
def _divide(interval: tuple[Number, Number], most: Number, least: Number) -> tuple[Number, Number]:
    """An interval times any positive factor between `least` and `most`."""
    low, high = interval
    return minimum(low * most, low * least), maximum(high * most, high * least)


@inline
def box_block_masks(
    projection: Projection, frustum: Frustum, low: Vec3, high: Vec3
) -> tuple[Number, tuple[Number, Number]]:
    """For eight boxes: their blocks, and their ranges of depth."""
    centre, half = centre_and_half(low, high)
    abs_error = multiply_add(
        l1_norm(centre) + l1_norm(half), projection.rel_error, projection.abs_error
    )
    depth = interval_of(projection.depth, centre, half, abs_error * projection.depth_error_scale)
    abs_error = abs_error * projection.error_scale
    low_w, high_w = interval_of(projection.w, centre, half, abs_error)
    most, least = 1.0 / maximum(low_w, frustum.least_w), 1.0 / high_w
    left, right = _divide(interval_of(projection.x, centre, half, abs_error), most, least)
    bottom, top = _divide(interval_of(projection.y, centre, half, abs_error), most, least)
    in_range = (depth[1] >= frustum.near) & (depth[0] <= frustum.far)
    blocks = _blocks_between(left, right, bottom, top, frustum.slack)
    return select(in_range, blocks, 0), depth


@inline
def project(projection: Projection, point: Vec3) -> Vec3:
    return (
        apply_row(projection.x, point),
        apply_row(projection.y, point),
        apply_row(projection.w, point),
    )


@inline
def _spread(a: Number, b: Number, c: Number, pad: Number, whole: Mask) -> tuple[Number, Number]:
    low, high = least_of(a, b, c) - pad, most_of(a, b, c) + pad
    return select(whole, -TILE_WIDTH, low), select(whole, TILE_WIDTH, high)


@inline
def triangle_block_masks(a: Vec3, b: Vec3, c: Vec3, abs_error: Number, slack: float) -> Number:
    """The blocks under the rectangles around eight projected triangles."""
    reaches_behind = least_of(a[2], b[2], c[2]) <= abs_error
    over_a, over_b, over_c = 1.0 / a[2], 1.0 / b[2], 1.0 / c[2]
    pad = most_of(over_a, over_b, over_c) * abs_error
    left, right = _spread(a[0] * over_a, b[0] * over_b, c[0] * over_c, pad, reaches_behind)
    bottom, top = _spread(a[1] * over_a, b[1] * over_b, c[1] * over_c, pad, reaches_behind)
    return _blocks_between(left, right, bottom, top, slack)
