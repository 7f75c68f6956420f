"""A packet's rays, in blocks of eight: making them, and writing their hits."""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, uint8
from numpy.typing import NDArray

from ...elementwise import Matrix, Number, Vec3, dot, select
from ...jit.kernel_cache import inline
from ...jit.signatures import Array2
from ...jit.simd import (
    WIDTH,
    convert,
    first_bit,
    lane,
    lane_numbers,
    minimum,
    movemask,
    reduce_max,
    reduce_min,
    shuffler,
    splat,
    take_first,
)
from ...jit.span import Span, arena_alloc, load, prefetch, span_of, store
from ...pipeline import CameraParams, Ray, pixel_to_world
from ...query import BEFORE_ALL, NO_HIT, record_of, remaining
from ...rays import HitRecord, HitRecords
from ..node import STACK_SIZE, TLAS_NODE
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH, BLOCKS, TILE_WIDTH, EdgeFunctions, Projection
from .packet_fit import NO_TILE_RAYS, TileRays, load_block
from .scene_data import (
    Scene,
    clip_to_planes,
    for_each_lane,
    load_after,
    mark_instance,
)

_upper_rows = shuffler(0, 1, 2, 3, 8, 9, 10, 11)
_lower_rows = shuffler(4, 5, 6, 7, 12, 13, 14, 15)


class Image(NamedTuple):
    camera: CameraParams
    planes: Array2[np.float64]
    corner: tuple[int, int]
    size: tuple[int, int]
    to_pixels: Matrix  # four rows, which take a world point to x, y, w and depth
    eye_distance: float  # no ray starts farther than this from the world's origin
    least_w: float  # that of the near plane
    rays: TileRays = NO_TILE_RAYS  # a lens's, which then stand in for the camera and its projection


class Tile(NamedTuple):
    """The pixels of one packet."""

    image: Image
    left: int
    top: int
    after: HitRecords  # the query's, for the whole image


class Entry(NamedTuple):
    """Something still to be opened, and the blocks that it may cover."""

    child_ref: int
    blocks: int
    depths: tuple[float, float]
    abs_error: float


class Candidates(NamedTuple):
    """A triangle for each ray of a block, in float32."""

    a: Vec3
    b: Vec3
    c: Vec3
    triangles: Number


class Packet(NamedTuple):
    """All but the last four fields have an entry for each block."""

    rays: Span
    after: Span
    best: Span
    candidates: Span
    have_candidate: Span  # a bit for each ray
    ray_depths: Span  # for each ray, the depth beyond which nothing can matter to it
    min_depths: Span  # only what lies between these two can matter to the block
    max_depths: Span
    projections: Span  # of the current instance and of the world, as `level_of` says
    started: Span  # one word: the blocks whose rays have been made
    leaf_edges: Span  # one entry: the EdgeFunctions of the current leaf
    stack: Span


@inline
def alloc_packet(scratch: Span, projection: Projection) -> Packet:
    number, word = splat(0.0), splat(float32(0.0))
    vector, corner = (number, number, number), (word, word, word)
    no_candidates = Candidates(corner, corner, corner, splat(int32(0)))
    rays, scratch = arena_alloc(scratch, Ray(vector, vector, number, number), BLOCKS)
    after, scratch = arena_alloc(scratch, for_each_lane(NO_HIT), BLOCKS)
    best, scratch = arena_alloc(scratch, for_each_lane(NO_HIT), BLOCKS)
    candidates, scratch = arena_alloc(scratch, no_candidates, BLOCKS)
    have_candidate, scratch = arena_alloc(scratch, 0, BLOCKS)
    ray_depths, scratch = arena_alloc(scratch, number, BLOCKS)
    min_depths, scratch = arena_alloc(scratch, float32(0.0), BLOCKS)
    max_depths, scratch = arena_alloc(scratch, float32(0.0), BLOCKS)
    projections, scratch = arena_alloc(scratch, projection, 2)
    started, scratch = arena_alloc(scratch, 0, 1)
    no_edges = EdgeFunctions((vector, vector, vector), number, vector, number)
    leaf_edges, scratch = arena_alloc(scratch, no_edges, 1)
    stack, scratch = arena_alloc(scratch, Entry(0, 0, (0.0, 0.0), 0.0), STACK_SIZE)
    for block in range(BLOCKS):
        after[block], candidates[block] = for_each_lane(BEFORE_ALL), no_candidates
        have_candidate[block] = 0
    depths = ray_depths, min_depths, max_depths
    return Packet(
        rays,
        after,
        best,
        candidates,
        have_candidate,
        *depths,
        projections,
        started,
        leaf_edges,
        stack,
    )


@inline
def _corner_of(tile: Tile, block: int) -> tuple[int, int]:
    return tile.left + (block & 7) * BLOCK_WIDTH, tile.top + (block >> 3) * BLOCK_HEIGHT


@inline
def _depth_per_t(packet: Packet, ray: Ray) -> Number:
    return dot(packet.projections[TLAS_NODE].depth, ray.direction)


@inline
def _prefetch_hit(hits: HitRecords, row: int) -> None:
    prefetch(span_of(hits.t), row)
    prefetch(span_of(hits.instance), row)
    prefetch(span_of(hits.triangle), row)
    prefetch(span_of(hits.front), row)


@inline
def _start_block(packet: Packet, tile: Tile, block: int, scene: Scene) -> None:
    image, (x, y), places = tile.image, _corner_of(tile, block), lane_numbers()
    x, y, (left, top) = (places & 3) + x, (places >> 2) + y, image.corner
    if len(image.rays.near):
        ray = load_block(image.rays, tile.left, block)
    else:
        ray = pixel_to_world(image.camera, convert(x + left, float64), convert(y + top, float64))
    ray = clip_to_planes(ray, image.planes)
    wanted = (x < image.size[0]) & (y < image.size[1])
    if len(tile.after.t):
        rows = select(wanted, convert(y, int64) * image.size[0] + convert(x, int64), 0)
        after = load_after(scene, tile.after, rows, ray.near)
        _prefetch_hit(tile.after, lane(rows, 0) + TILE_WIDTH)  # for the next tile
        _prefetch_hit(tile.after, lane(rows, BLOCK_WIDTH) + TILE_WIDTH)
        wanted = wanted & (after.rank < np.inf)  # nothing follows a miss
        near = select(wanted, remaining(ray, after, NO_HIT).near, np.inf)
        packet.min_depths[block] = reduce_min(near * _depth_per_t(packet, ray))
        packet.after[block] = after
    packet.rays[block] = Ray(ray.origin, ray.direction, ray.near, select(wanted, ray.far, -np.inf))
    packet.best[block] = for_each_lane(NO_HIT)


@inline
def start_blocks(packet: Packet, tile: Tile, blocks: int, scene: Scene) -> None:
    """Rays are made only for the blocks that come to need them."""
    fresh = blocks & ~packet.started[0]
    packet.started[0] |= blocks
    while fresh:
        block, fresh = take_first(fresh)
        _start_block(packet, tile, block, scene)
        update_max_depths(packet, block)


@inline
def update_max_depths(packet: Packet, block: int) -> None:
    ray = packet.rays[block]
    depths = minimum(packet.best[block].rank, ray.far) * _depth_per_t(packet, ray)
    packet.ray_depths[block], packet.max_depths[block] = depths, reduce_max(depths)


@inline
def blocks_at_depths(packet: Packet, depths: tuple[float, float]) -> int:
    """The blocks in which something between these depths could still be the best hit."""
    blocks = 0
    for first in range(0, BLOCKS, WIDTH):
        low, high = load(packet.min_depths, first), load(packet.max_depths, first)
        blocks |= movemask((high >= depths[0]) & (low <= depths[1])) << first
    return blocks


@inline
def _write_pair(
    array: NDArray[np.generic], tile: Tile, block: int, first: Number, second: Number
) -> None:
    """Write two blocks that lie side by side, as far as they are within the image."""
    (x, y), (width, height) = _corner_of(tile, block), tile.image.size
    words, start = span_of(array), y * width + x
    upper, lower = _upper_rows(first, second), _lower_rows(first, second)
    if x + WIDTH <= width and y + 1 < height:  # masked stores are slow on some processors
        store(words, start, upper)
        store(words, start + width, lower)
        return
    for row in range(minimum(height - y, 2)):
        for column in range(minimum(width - x, WIDTH)):
            words[start + row * width + column] = lane(select(row == 0, upper, lower), column)


@inline
def _columns_of(packet: Packet, block: int) -> HitRecord:
    """A block's hits in the types of HitRecords."""
    started = packet.started[0] >> block & 1
    t, instance, triangle, u, v, front = record_of(
        packet.best[block] if started else for_each_lane(NO_HIT)
    )
    indices = convert(instance, int32), convert(triangle, int32)
    return HitRecord(
        t, *indices, convert(u, float32), convert(v, float32), select(front, uint8(1), uint8(0))
    )


@inline
def write_tile(packet: Packet, tile: Tile, found: HitRecords) -> None:
    for block in range(0, BLOCKS, 2):
        first, second = _columns_of(packet, block), _columns_of(packet, block + 1)
        _write_pair(found.t, tile, block, first.t, second.t)
        _write_pair(found.instance, tile, block, first.instance, second.instance)
        _write_pair(found.triangle, tile, block, first.triangle, second.triangle)
        _write_pair(found.u, tile, block, first.u, second.u)
        _write_pair(found.v, tile, block, first.v, second.v)
        _write_pair(found.front, tile, block, first.front, second.front)


@inline
def mark_instances(packet: Packet, found: HitRecords) -> None:
    started, marked = packet.started[0], -1
    while started:
        block, started = take_first(started)
        instances = record_of(packet.best[block]).instance
        unmarked = movemask((instances >= 0) & (instances != marked))
        while unmarked:
            marked = lane(instances, first_bit(unmarked))
            mark_instance(found, marked)
            unmarked &= movemask(instances != marked)
