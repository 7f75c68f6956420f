"""A triangle as the packet's rasteriser sees it: three edges and a depth, with bounds on rounding.

The edges are lines in the tile, which holds even if the triangle reaches behind the eye: Olano and
Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", 1997. Each gives a corner's
weight at a pixel, in float32, scaled so that it is off by no more than 1. So a ray surely misses
where a weight is below -1, and surely passes through where all are above 1.
"""

from math import inf
from typing import NamedTuple

from numba import float32

from ...elementwise import Mask, Number, Vec3, any_of, cross, dot, scale, select
from ...error_bounds import COINCIDENT_LIMIT, RASTER_DEEPEST, RASTER_SLACK, SMALLEST_WEIGHT
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    convert,
    lane_numbers,
    maximum,
    minimum,
    movemask,
    multiply_add,
    narrow,
)
from ..aabb import least_of, lesser, most_of
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH, HALF_HEIGHT, HALF_WIDTH, TILE_WIDTH

Edges = tuple[Vec3, Vec3, Vec3]
_DEEPEST = (RASTER_DEEPEST,) * 3


class Depths(NamedTuple):
    low: Number  # bounds on the depth of the nearest corner
    high: Number  # which allow for the rank of a back face
    corners: Vec3  # how far each lies beyond that one
    spread: Number  # the most that the weights' errors add to the weighted sum of those


class Fragments(NamedTuple):
    """A triangle at eight pixels."""

    weight: Number  # the least of the three
    low: Number  # bounds on the depth of any hit
    high: Number
    u: Number  # whatever these two interpolate is off by at most `2 * error` of its range
    v: Number
    error: Number


@inline
def _reach(point: Vec3) -> Number:
    return multiply_add(abs(point[2]), TILE_WIDTH, abs(point[0]) + abs(point[1]))


@inline
def _slope(edge: Vec3) -> Number:
    return abs(edge[0]) + abs(edge[1])


@inline
def edges_of(a: Vec3, b: Vec3, c: Vec3, abs_error: Number, slack: float) -> tuple[Edges, Number]:
    """From projected corners. Also gives their determinant, or 0 where its sign is in doubt."""
    error = (_reach(a) + _reach(b) + _reach(c) + TILE_WIDTH * abs_error) * abs_error
    # Inside, the weights have the determinant's sign. Where that is in doubt, they are all small.
    x, y, z = cross(b, c), cross(c, a), cross(a, b)
    determinant, doubt = dot(a, x), 2.0 * error * (abs(a[2]) + abs(b[2]) + abs(c[2]))
    edge_on = abs(determinant) <= doubt
    if any_of(edge_on):
        least_w = maximum(least_of(a[2], b[2], c[2]) - abs_error, 0.0)
        error = select(edge_on, error + 2.0 * doubt / least_w, error)
    error = multiply_add(most_of(abs(x[2]), abs(y[2]), abs(z[2])), RASTER_SLACK, error)
    slope = most_of(_slope(x), _slope(y), _slope(z))
    factor = select(determinant < 0.0, -1.0, 1.0) / multiply_add(
        slope, slack + RASTER_SLACK * HALF_WIDTH, error
    )
    edges = narrow(scale(x, factor)), narrow(scale(y, factor)), narrow(scale(z, factor))
    return edges, select(edge_on, 0.0, determinant)


@inline
def depths_of(corners: Vec3, abs_error: Number, margin: float, near: float) -> Depths:
    """A back face ranks up to `margin` deeper, and no ray starts before `near`."""
    (a, b, c), least, most = corners, least_of(*corners), most_of(*corners)
    size = abs(least) + (most - least)
    error = multiply_add(size, RASTER_SLACK, abs_error + SMALLEST_WEIGHT)
    rank = minimum(maximum((most - near) * COINCIDENT_LIMIT, 0.0), margin)
    low = convert(select(size < RASTER_DEEPEST, least - error, -inf), float32)
    high = convert(select(size < RASTER_DEEPEST, least + error + rank, inf), float32)
    beyond = lesser(narrow((a - least, b - least, c - least)), _DEEPEST)
    return Depths(low, high, beyond, 3.0 * most_of(*beyond))


@inline
def _most_within(edge: Vec3, x: Number, y: Number, half: tuple[float, float]) -> Number:
    offset = edge[2] + abs(edge[0]) * float32(half[0]) + abs(edge[1]) * float32(half[1])
    return edge[0] * x + offset + edge[1] * y


@inline
def may_cover(edges: Edges, x: Number, y: Number, half: tuple[float, float]) -> Mask:
    """Whether the triangle may reach into the rectangle with this middle and half size."""
    a, b = _most_within(edges[0], x, y, half), _most_within(edges[1], x, y, half)
    return ~(least_of(a, b, _most_within(edges[2], x, y, half)) < -1.0)


@inline
def blocks_under(edges: Edges) -> int:
    half = ((BLOCK_WIDTH - 1) / 2, (BLOCK_HEIGHT - 1) / 2)
    x = convert(lane_numbers(), float32) * BLOCK_WIDTH + (half[0] - HALF_WIDTH)
    blocks = 0
    for row in range(WIDTH):
        y = float32(row * BLOCK_HEIGHT + (half[1] - HALF_HEIGHT))
        blocks |= movemask(may_cover(edges, x, y, half)) << row * WIDTH
    return blocks


@inline
def _weight(edge: Vec3, x: Number, y: Number) -> Number:
    return multiply_add(x, edge[0], multiply_add(y, edge[1], edge[2]))


@inline
def at_pixels(edges: Edges, depths: Depths, x: Number, y: Number) -> Fragments:
    a, b, c = _weight(edges[0], x, y), _weight(edges[1], x, y), _weight(edges[2], x, y)
    low, high, corners, spread = depths
    weighted = multiply_add(a, corners[0], multiply_add(b, corners[1], c * corners[2]))
    share = 1.0 / maximum(a + b + c, 1.0)  # under a smaller sum, the bounds span the triangle
    low = multiply_add(maximum(weighted - spread, 0.0), share, low)
    high = multiply_add(weighted + spread, share, high)
    return Fragments(least_of(a, b, c), low, high, b * share, c * share, share)
