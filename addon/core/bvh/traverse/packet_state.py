"""A tile's rays, in blocks of eight: making them, testing a triangle, writing the answers."""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, types

from ...elementwise import Number, Rows, Vec3, dot, select
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    bits,
    convert,
    first_bit,
    highest,
    lane,
    lane_numbers,
    minimum,
    repeat,
    shuffler,
    take_first,
)
from ...jit.span import carve, load, span_of, store_first
from ...pipeline import CameraParams, Ray, pixel_to_world, world_to_local
from ...rays import HitRecords
from ...triangle import dominant_axis, intersect, rotate_axes, shear_of
from ..node import MESH_NODE, STACK_SIZE, WORLD_NODE
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH, BLOCKS, Projection
from .scene_data import LENS, NOTHING, PLANES, clip_to_planes, mark_touched

_upper_rows = shuffler(0, 1, 2, 3, 8, 9, 10, 11)
_lower_rows = shuffler(4, 5, 6, 7, 12, 13, 14, 15)


class Image(NamedTuple):
    camera: CameraParams
    planes: Any
    corner: tuple[int, int]
    size: tuple[int, int]
    to_pixels: Rows  # four rows, which take a world point to x, y, w and depth
    eye_distance: float  # no ray starts farther than this from the world's origin
    least_w: float  # that of the near plane


_PAIR = types.UniTuple(int64, 2)
_ROWS = types.UniTuple(types.UniTuple(float64, 4), 4)
IMAGE = types.NamedTuple((LENS, PLANES, _PAIR, _PAIR, _ROWS, float64, float64), Image)


class Entry(NamedTuple):
    """Something still to be opened, and the blocks that it may cover."""

    link: int
    blocks: int
    depth: float
    blur: float


class Best(NamedTuple):
    """The nearest crossings of a block's rays so far."""

    t: Number
    instance: Number
    triangle: Number


class LocalRays(NamedTuple):
    """A block's rays inside an instance, ready for the triangle test."""

    origin: Vec3
    shear: Vec3
    axis: Number


class Visit(NamedTuple):
    """Where the tile is in the image, and which instance it is in."""

    left: int
    top: int
    inverses: Any
    instance: int
    two_sided: bool


class Tile(NamedTuple):
    """The first four fields have an entry for each block."""

    rays: Any
    local_rays: Any
    best: Any
    horizons: Any  # the depth beyond which nothing can matter to the block
    # Two each: for the mesh being visited and for the world, as the low bit of a link says.
    projections: Any
    ready: Any  # the blocks whose rays have been taken there
    stack: Any


@inline
def carve_tile(scratch: Any, projection: Projection) -> Tile:
    number, index = repeat(0.0), repeat(int32(0))
    vector = (number, number, number)
    rays, scratch = carve(scratch, Ray(vector, vector, number, number), BLOCKS)
    local_rays, scratch = carve(scratch, LocalRays(vector, vector, repeat(0)), BLOCKS)
    best, scratch = carve(scratch, Best(number, index, index), BLOCKS)
    horizons, scratch = carve(scratch, float32(0.0), BLOCKS)
    projections, scratch = carve(scratch, projection, 2)
    ready, scratch = carve(scratch, 0, 2)
    stack, scratch = carve(scratch, Entry(0, 0, 0.0, 0.0), STACK_SIZE)
    return Tile(rays, local_rays, best, horizons, projections, ready, stack)


@inline
def _pixels_of(block: int, left: int, top: int) -> tuple[Number, Number]:
    x, y = left + (block & 7) * BLOCK_WIDTH, top + (block >> 3) * BLOCK_HEIGHT
    return (lane_numbers() & 3) + x, (lane_numbers() >> 2) + y


@inline
def _start_block(tile: Tile, block: int, image: Image, left: int, top: int) -> None:
    x, y = _pixels_of(block, image.corner[0] + left, image.corner[1] + top)
    ray = pixel_to_world(image.camera, convert(x, float64), convert(y, float64))
    ray = clip_to_planes(ray, image.planes)
    tile.rays[block] = ray
    tile.best[block] = Best(ray.far, repeat(int32(NOTHING)), repeat(int32(NOTHING)))


@inline
def _localise_block(tile: Tile, block: int, inverse: Rows) -> None:
    ray = world_to_local(inverse, tile.rays[block])
    axis = dominant_axis(ray.direction)
    shear = shear_of(rotate_axes(ray.direction, axis))
    tile.local_rays[block] = LocalRays(rotate_axes(ray.origin, axis), shear, axis)


@inline
def make_ready(tile: Tile, blocks: int, visit: Visit, image: Image) -> None:
    """Rays are made, and taken into an instance, only for the blocks that come to need them."""
    fresh = blocks & ~tile.ready[MESH_NODE]
    while fresh:
        block, fresh = take_first(fresh)
        if not tile.ready[WORLD_NODE] >> block & 1:
            _start_block(tile, block, image, visit.left, visit.top)
        _localise_block(tile, block, visit.inverses[visit.instance])
    tile.ready[MESH_NODE] |= blocks
    tile.ready[WORLD_NODE] |= blocks


@inline
def test_block(tile: Tile, block: int, corners: Any, triangle: int, visit: Visit) -> None:
    local, best, instance = tile.local_rays[block], tile.best[block], visit.instance
    a = rotate_axes(corners[0], local.axis)
    b = rotate_axes(corners[1], local.axis)
    c = rotate_axes(corners[2], local.axis)
    met = intersect(local.origin, local.shear, tile.rays[block].near, best.t, a, b, c)
    same_instance = best.instance == instance
    wins_tie = (best.instance > instance) | (same_instance & (best.triangle > triangle))
    better = met.hit & (met.front | visit.two_sided) & ((met.t < best.t) | wins_tie)
    tile.best[block] = Best(
        select(better, met.t, best.t),
        select(better, instance, best.instance),
        select(better, triangle, best.triangle),
    )


@inline
def lower_horizon(tile: Tile, block: int) -> None:
    depth_per_t = dot(tile.projections[WORLD_NODE].depth, tile.rays[block].direction)
    tile.horizons[block] = highest(tile.best[block].t * depth_per_t)


@inline
def not_hidden(tile: Tile, depth: float) -> int:
    """The blocks in which something at this depth could still be the nearest."""
    blocks = 0
    for first in range(0, BLOCKS, WIDTH):
        blocks |= bits(load(tile.horizons, first) >= depth) << first
    return blocks


@inline
def _result_of(tile: Tile, block: int, started: int) -> Best:
    best = tile.best[block]
    hit = (best.instance != NOTHING) & (started >> block & 1 != 0)
    return Best(
        select(hit, best.t, np.inf), select(hit, best.instance, -1), select(hit, best.triangle, -1)
    )


@inline
def _write_pair(array: Any, image: Image, x: int, y: int, first: Number, second: Number) -> None:
    """Write two blocks that lie side by side, as far as they are within the image."""
    width, height = image.size
    count = minimum(width - x, WIDTH)
    if count > 0 and y < height:
        store_first(span_of(array), y * width + x, count, _upper_rows(first, second))
    if count > 0 and y + 1 < height:
        store_first(span_of(array), (y + 1) * width + x, count, _lower_rows(first, second))


@inline
def write_tile(tile: Tile, found: HitRecords, image: Image, left: int, top: int) -> None:
    started = tile.ready[WORLD_NODE]
    for block in range(0, BLOCKS, 2):
        x, y = left + (block & 7) * BLOCK_WIDTH, top + (block >> 3) * BLOCK_HEIGHT
        first, second = _result_of(tile, block, started), _result_of(tile, block + 1, started)
        _write_pair(found.t, image, x, y, first.t, second.t)
        _write_pair(found.instance, image, x, y, first.instance, second.instance)
        _write_pair(found.triangle, image, x, y, first.triangle, second.triangle)


@inline
def mark_tile(tile: Tile, found: HitRecords, image: Image, left: int, top: int) -> None:
    started, marked = tile.ready[WORLD_NODE], -1
    while started:
        block, started = take_first(started)
        x, y = _pixels_of(block, left, top)
        instances = tile.best[block].instance
        hit = (instances != NOTHING) & (x < image.size[0]) & (y < image.size[1])
        unmarked = bits(hit & (instances != marked))
        while unmarked:
            marked = lane(instances, first_bit(unmarked))
            mark_touched(found, marked)
            unmarked &= bits(instances != marked)
