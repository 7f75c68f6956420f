"""Which pixels of a tile a box or a triangle may cover, erring only towards too many.

A tile is 8 x 8 blocks and a block is 4 x 2 pixels, so a set of blocks is one 64-bit integer and a
block's rays fill one set of lanes. Points are projected to `(x, y, w)`, which is pixel
`(x / w, y / w)` counted from the tile's middle.
"""

from typing import NamedTuple

from numba import float64, int32, int64

from ...elementwise import (
    Mask,
    Number,
    Rows,
    Vec3,
    any_of,
    cross,
    dot,
    l1_norm,
    scale,
    select,
    subtract,
)
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    ceil,
    convert,
    floor,
    lane_numbers,
    maximum,
    minimum,
    movemask,
    multiply_add,
)
from ..instance_transform import apply_row, centre_and_half, interval_of, transform_of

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
) -> tuple[Number, Number, Number]:
    """For eight boxes: their blocks, their ranges of depth, and the error of the points in them."""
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
    return select(in_range, blocks, 0), depth, abs_error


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
def triangle_block_masks(a: Vec3, b: Vec3, c: Vec3, abs_error: float, slack: float) -> Number:
    """The blocks under the rectangles around eight projected triangles."""
    reaches_behind = minimum(minimum(a[2], b[2]), c[2]) <= abs_error
    over_a, over_b, over_c = 1.0 / a[2], 1.0 / b[2], 1.0 / c[2]
    pad = maximum(maximum(over_a, over_b), over_c) * abs_error
    left, right = _spread(a[0] * over_a, b[0] * over_b, c[0] * over_c, pad, reaches_behind)
    bottom, top = _spread(a[1] * over_a, b[1] * over_b, c[1] * over_c, pad, reaches_behind)
    return _blocks_between(left, right, bottom, top, slack)


class EdgeFunctions(NamedTuple):
    """A triangle's edges as lines in the tile, which holds even if it reaches behind the eye.

    Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", 1997. Where a
    pixel's ray may hit, no `dot(edge, (x, y, 1))` is negative, and they weigh the corners' depths.
    """

    edges: tuple[Vec3, Vec3, Vec3]
    min_depth: Number
    depths: Vec3  # of the corners, beyond that
    excess: Number  # the most that the edges' padding adds to the weighted sum of those


@inline
def _edge_error(point: Vec3) -> Number:
    return abs(point[0]) + abs(point[1]) + TILE_WIDTH * abs(point[2])


@inline
def _padded(edge: Vec3, sign: Number, error: Number, slack: float) -> tuple[Vec3, Number]:
    pad = multiply_add(abs(edge[0]) + abs(edge[1]), slack, error)
    return (edge[0] * sign, edge[1] * sign, multiply_add(edge[2], sign, pad)), pad


@inline
def edge_functions_of(
    a: Vec3, b: Vec3, c: Vec3, depths: Vec3, errors: tuple[float, float], slack: float
) -> EdgeFunctions:
    """From projected corners and their depths, and the error of each."""
    error = (_edge_error(a) + _edge_error(b) + _edge_error(c) + TILE_WIDTH * errors[0]) * errors[0]
    # Inside, the edges have the determinant's sign. Where that is in doubt, they are all small.
    across = cross(b, c)
    determinant, doubt = dot(a, across), 2.0 * error * (abs(a[2]) + abs(b[2]) + abs(c[2]))
    sign, edge_on = select(determinant < 0.0, -1.0, 1.0), abs(determinant) <= doubt
    if any_of(edge_on):
        least_w = maximum(minimum(minimum(a[2], b[2]), c[2]) - errors[0], 0.0)
        error = select(edge_on, error + 2.0 * doubt / least_w, error)
    edge_a, pad_a = _padded(across, sign, error, slack)
    edge_b, pad_b = _padded(cross(c, a), sign, error, slack)
    edge_c, pad_c = _padded(cross(a, b), sign, error, slack)
    nearest = minimum(minimum(depths[0], depths[1]), depths[2])
    beyond = scale(subtract(depths, (nearest, nearest, nearest)), select(edge_on, 0.0, 1.0))
    excess = 2.0 * dot((pad_a, pad_b, pad_c), beyond)
    return EdgeFunctions((edge_a, edge_b, edge_c), nearest - errors[1], beyond, excess)


@inline
def _most_within(edge: Vec3, x: Number, y: Number, half: tuple[float, float]) -> Number:
    return edge[0] * x + (edge[2] + abs(edge[0]) * half[0] + abs(edge[1]) * half[1]) + edge[1] * y


@inline
def may_cover(triangle: EdgeFunctions, x: Number, y: Number, half: tuple[float, float]) -> Mask:
    """Whether the triangle may reach into the rectangle with this middle and half size."""
    a, b, c = triangle.edges
    least = minimum(_most_within(a, x, y, half), _most_within(b, x, y, half))
    return ~(minimum(least, _most_within(c, x, y, half)) < 0.0)


@inline
def blocks_under(triangle: EdgeFunctions) -> int:
    half = ((BLOCK_WIDTH - 1) / 2, (BLOCK_HEIGHT - 1) / 2)
    x = convert(lane_numbers(), float64) * BLOCK_WIDTH + (half[0] - HALF_WIDTH)
    blocks = 0
    for row in range(WIDTH):
        y = row * BLOCK_HEIGHT + (half[1] - HALF_HEIGHT)
        blocks |= movemask(may_cover(triangle, x, y, half)) << row * WIDTH
    return blocks


@inline
def pixels_under(triangle: EdgeFunctions, x: Number, y: Number, max_depths: Number) -> Mask:
    """The pixels in which the triangle may show before these depths."""
    (edge_a, edge_b, edge_c), min_depth, depths, excess = triangle
    a = multiply_add(x, edge_a[0], multiply_add(y, edge_a[1], edge_a[2]))
    b = multiply_add(x, edge_b[0], multiply_add(y, edge_b[1], edge_b[2]))
    c = multiply_add(x, edge_c[0], multiply_add(y, edge_c[1], edge_c[2]))
    weighted = multiply_add(
        a, depths[0], multiply_add(b, depths[1], multiply_add(c, depths[2], -excess))
    )
    hidden = weighted > (max_depths - min_depth) * (a + b + c)
    return ~(hidden | (minimum(minimum(a, b), c) < 0.0))
