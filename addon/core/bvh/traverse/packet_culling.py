"""Which pixels of a tile a box or a triangle may cover, erring only towards too many.

A tile is 8 x 8 blocks and a block is 4 x 2 pixels, so a set of blocks is one 64-bit integer and a
block's rays fill one set of lanes. Points are projected to `(x, y, w)`, which is pixel
`(x / w, y / w)` counted from the tile's middle.
"""

from typing import Any, NamedTuple

from numba import float64, int64

from ...elementwise import Mask, Number, Rows, Vec3, cross, dot, select
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    bits,
    ceil,
    convert,
    floor,
    lane,
    lane_numbers,
    maximum,
    minimum,
    multiply_add,
)
from ..build.instance_refs import apply_row, centre_and_half, interval_of, placement_of, size_of

BLOCK_WIDTH, BLOCK_HEIGHT = 4, 2
TILE_WIDTH, TILE_HEIGHT = WIDTH * BLOCK_WIDTH, WIDTH * BLOCK_HEIGHT
BLOCKS = WIDTH * WIDTH
# From the middle of a tile to its outermost pixel centres.
HALF_WIDTH, HALF_HEIGHT = (TILE_WIDTH - 1) / 2, (TILE_HEIGHT - 1) / 2


class Projection(NamedTuple):
    """Rows that take a point to x, y, w and depth, and how far rounding may move it."""

    x: Rows
    y: Rows
    w: Rows
    depth: Rows
    gain: float  # the most that x, y or w changes over one unit of world space
    depth_gain: float  # the same for depth
    blur: float  # in world units, for any point
    blur_rate: float  # and this much more for each unit of the point's own coordinates


class Frustum(NamedTuple):
    """The depths at which rays can hit, and the least w there."""

    near: float
    far: float
    least_w: float


@inline
def _row_to_local(row: Rows, columns: Rows, shift: Vec3) -> Rows:
    linear = (dot(row, columns[0]), dot(row, columns[1]), dot(row, columns[2]))
    return linear[0], linear[1], linear[2], row[3] - dot(linear, shift)


@inline
def project_instance(world: Projection, inverse: Rows) -> Projection:
    """The projection of an instance's local points, given its inverse matrix."""
    columns, shift, blur, blur_rate = placement_of(inverse, world.blur)
    return Projection(
        _row_to_local(world.x, columns, shift),
        _row_to_local(world.y, columns, shift),
        _row_to_local(world.w, columns, shift),
        _row_to_local(world.depth, columns, shift),
        world.gain,
        world.depth_gain,
        blur,
        blur_rate,
    )


@inline
def _pixel_range(low: Number, high: Number, half: float) -> tuple[Number, Number]:
    """The first and last of a tile's columns or rows in an interval; all of them for NaN."""
    first = minimum(maximum(ceil(low + half), 0.0), 2.0 * half + 1.0)
    last = maximum(minimum(floor(high + half), 2.0 * half), -1.0)
    return convert(first, int64), convert(last, int64)


@inline
def _blocks_between(left: Number, right: Number, low: Number, high: Number) -> Number:
    """The blocks that hold the pixel centres within a rectangle."""
    first_x, last_x = _pixel_range(left, right, HALF_WIDTH)
    first_y, last_y = _pixel_range(low, high, HALF_HEIGHT)
    columns = (2 << (last_x >> 2 & 7)) - (1 << (first_x >> 2 & 7))
    columns = columns | columns << 8
    columns = columns | columns << 16
    rows = (256 << (last_y << 2 & 56)) - (1 << (first_y << 2 & 56))
    return select((first_x <= last_x) & (first_y <= last_y), (columns | columns << 32) & rows, 0)


@inline
def _divide(interval: Any, most: Number, least: Number) -> tuple[Number, Number]:
    """An interval times any positive factor between `least` and `most`."""
    low, high = interval
    return minimum(low * most, low * least), maximum(high * most, high * least)


@inline
def box_footprints(
    projection: Projection, frustum: Frustum, low: Vec3, high: Vec3
) -> tuple[Number, Number, Number]:
    """For eight boxes: their blocks, their least depths, and the blur of the points in them."""
    centre, half = centre_and_half(low, high)
    blur = multiply_add(size_of(centre) + size_of(half), projection.blur_rate, projection.blur)
    depth = interval_of(projection.depth, centre, half, blur * projection.depth_gain)
    blur = blur * projection.gain
    low_w, high_w = interval_of(projection.w, centre, half, blur)
    most, least = 1.0 / maximum(low_w, frustum.least_w), 1.0 / high_w
    left, right = _divide(interval_of(projection.x, centre, half, blur), most, least)
    bottom, top = _divide(interval_of(projection.y, centre, half, blur), most, least)
    in_range = (depth[1] >= frustum.near) & (depth[0] <= frustum.far)
    return select(in_range, _blocks_between(left, right, bottom, top), 0), depth[0], blur


@inline
def project(projection: Projection, point: Vec3) -> Vec3:
    return (
        apply_row(projection.x, point),
        apply_row(projection.y, point),
        apply_row(projection.w, point),
    )


@inline
def _spread(a: Number, b: Number, c: Number, pad: Number, whole: Mask) -> tuple[Number, Number]:
    low, high = minimum(minimum(a, b), c) - pad, maximum(maximum(a, b), c) + pad
    return select(whole, -TILE_WIDTH, low), select(whole, TILE_WIDTH, high)


@inline
def triangle_footprints(a: Vec3, b: Vec3, c: Vec3, blur: float) -> Number:
    """The blocks under the rectangles around eight projected triangles."""
    reaches_behind = minimum(minimum(a[2], b[2]), c[2]) <= blur
    over_a, over_b, over_c = 1.0 / a[2], 1.0 / b[2], 1.0 / c[2]
    pad = maximum(maximum(over_a, over_b), over_c) * blur
    left, right = _spread(a[0] * over_a, b[0] * over_b, c[0] * over_c, pad, reaches_behind)
    bottom, top = _spread(a[1] * over_a, b[1] * over_b, c[1] * over_c, pad, reaches_behind)
    return _blocks_between(left, right, bottom, top)


class Outline(NamedTuple):
    """A triangle's edges as lines in the tile, which holds even if it reaches behind the eye.

    Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", 1997. Inside the
    triangle, `dot(edge, (x, y, 1))` has one sign for all three, give or take `slack`.
    """

    edges: tuple[Vec3, Vec3, Vec3]
    slack: Number


@inline
def outlines_of(a: Vec3, b: Vec3, c: Vec3, blur: float) -> Outline:
    lever = _lever(a) + _lever(b) + _lever(c)
    return Outline((cross(b, c), cross(c, a), cross(a, b)), (lever + TILE_WIDTH * blur) * blur)


@inline
def _lever(point: Vec3) -> Number:
    return abs(point[0]) + abs(point[1]) + TILE_WIDTH * abs(point[2])


@inline
def point_in_lane(point: Vec3, index: int) -> Vec3:
    return lane(point[0], index), lane(point[1], index), lane(point[2], index)


@inline
def outline_in_lane(outlines: Outline, index: int) -> Outline:
    a, b, c = outlines.edges
    edges = (point_in_lane(a, index), point_in_lane(b, index), point_in_lane(c, index))
    return Outline(edges, lane(outlines.slack, index))


@inline
def _sides(edge: Vec3, slack: Number, x: Number, y: Number, half: Any) -> tuple[Mask, Mask]:
    value = edge[0] * x + edge[2] + edge[1] * y
    radius = abs(edge[0]) * half[0] + abs(edge[1]) * half[1] + slack
    return value >= -radius, value <= radius


@inline
def may_cover(outline: Outline, x: Number, y: Number, half: tuple[float, float]) -> Mask:
    """Whether the triangle may reach into the rectangle with this middle and half size."""
    a = _sides(outline.edges[0], outline.slack, x, y, half)
    b = _sides(outline.edges[1], outline.slack, x, y, half)
    c = _sides(outline.edges[2], outline.slack, x, y, half)
    return (a[0] & b[0] & c[0]) | (a[1] & b[1] & c[1])


@inline
def blocks_under(outline: Outline) -> int:
    half = ((BLOCK_WIDTH - 1) / 2, (BLOCK_HEIGHT - 1) / 2)
    x = convert(lane_numbers(), float64) * BLOCK_WIDTH + (half[0] - HALF_WIDTH)
    blocks = 0
    for row in range(WIDTH):
        y = row * BLOCK_HEIGHT + (half[1] - HALF_HEIGHT)
        blocks |= bits(may_cover(outline, x, y, half)) << row * WIDTH
    return blocks
