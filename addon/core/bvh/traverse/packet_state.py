"""The state of a packet: its z-buffer, its hits so far and its stack."""

from math import inf
from typing import NamedTuple

from numba import float32, int32

from ...elementwise import Number, Vec3, dot, select
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    convert,
    first_bit,
    lane,
    maximum,
    movemask,
    reduce_max,
    reduce_min,
    splat,
    take_first,
)
from ...jit.span import Span, arena_alloc, load
from ...pipeline import Ray
from ...query import NO_HIT, RankedHit, record_of, remaining
from ...rays import HitRecords
from ..node import STACK_SIZE, TLAS_NODE
from .packet_culling import BLOCK_WIDTH, BLOCKS, TILE_WIDTH, Frustum, Projection
from .packet_tile import Tile, rays_of, write_pair
from .scene_data import Scene, for_each_lane, load_after, mark_instance, prefetch_hit

MOST_TRIANGLES = 2048  # then all candidates are tested, to make room
QUEUE_STEP = 8  # close calls wait for the exact test until there are so many
QUEUE_SIZE = QUEUE_STEP + (WIDTH + 1) * BLOCKS  # one more leaf's, and then every block
BATCH = 16  # blocks whose rays are made at a time


class Stack(NamedTuple):
    """What is still to be opened, the blocks that it may cover, and its range of depth."""

    child_refs: Span
    blocks: Span
    nears: Span
    fars: Span


class Triangle(NamedTuple):
    corners: tuple[Vec3, Vec3, Vec3]  # in float32
    number: Number
    instance: Number


class Pixels(NamedTuple):
    """One block of the z-buffer, in float32."""

    min_depth: Number  # only what lies between these two can be the best hit
    max_depth: Number
    candidate: Number  # in `Packet.triangles`. Testing any of those does no harm
    candidate_depth: Number  # no hit on it is nearer; infinite if it need not be tested


class Packet(NamedTuple):
    """The first five fields have an entry for each block."""

    pixels: Span
    min_depths: Span  # only a box that reaches between these two can matter to the block
    max_depths: Span
    after: Span
    best: Span
    triangles: Span  # those of the leaves that have given candidates
    queue: Span  # (block, candidates), waiting for the exact test
    rays: Span  # for a BATCH of those
    projections: Span  # of the current instance and of the world, as `level_of` says
    stack: Stack


@inline
def without_candidates(min_depth: Number, max_depth: Number) -> Pixels:
    return Pixels(min_depth, max_depth, splat(int32(0)), splat(float32(inf)))


@inline
def alloc_packet(scratch: Span, projection: Projection) -> Packet:
    number, word, integer = splat(0.0), float32(0.0), int32(0)
    vector, corner = (number, number, number), (word, word, word)
    pixels, scratch = arena_alloc(scratch, without_candidates(splat(word), splat(word)), BLOCKS)
    min_depths, scratch = arena_alloc(scratch, word, BLOCKS)
    max_depths, scratch = arena_alloc(scratch, word, BLOCKS)
    after, scratch = arena_alloc(scratch, for_each_lane(NO_HIT), BLOCKS)
    best, scratch = arena_alloc(scratch, for_each_lane(NO_HIT), BLOCKS)
    triangle = Triangle((corner, corner, corner), integer, integer)
    triangles, scratch = arena_alloc(scratch, triangle, MOST_TRIANGLES)
    queue, scratch = arena_alloc(scratch, (0, splat(integer)), QUEUE_SIZE)
    rays, scratch = arena_alloc(scratch, Ray(vector, vector, number, number), BATCH)
    projections, scratch = arena_alloc(scratch, projection, 2)
    child_refs, scratch = arena_alloc(scratch, integer, STACK_SIZE)
    blocks, scratch = arena_alloc(scratch, 0, STACK_SIZE)
    nears, scratch = arena_alloc(scratch, word, STACK_SIZE)
    fars, scratch = arena_alloc(scratch, word, STACK_SIZE)
    stack = Stack(child_refs, blocks, nears, fars)
    return Packet(
        pixels, min_depths, max_depths, after, best, triangles, queue, rays, projections, stack
    )


@inline
def depth_per_t(packet: Packet, ray: Ray) -> Number:
    return dot(packet.projections[TLAS_NODE].depth, ray.direction)


@inline
def set_pixels(packet: Packet, block: int, pixels: Pixels) -> None:
    packet.pixels[block], packet.max_depths[block] = pixels, reduce_max(pixels.max_depth)


@inline
def clear_pixels(packet: Packet, tile: Tile, frustum: Frustum, scene: Scene) -> None:
    """Rays are made for this only if their ranges of depth may differ."""
    plain = without_candidates(splat(float32(frustum.near)), splat(float32(frustum.far)))
    for block in range(BLOCKS):
        if not (len(tile.after.t) or len(tile.image.planes) or len(tile.image.rays.near)):
            packet.pixels[block] = plain
            continue
        ray, rows = rays_of(tile, block)
        start, end, per_t = ray.near, ray.far, depth_per_t(packet, ray)
        if len(tile.after.t):
            packet.after[block] = after = load_after(scene, tile.after, rows, ray.near)
            prefetch_hit(tile.after, lane(rows, 0) + TILE_WIDTH)  # for the next tile
            prefetch_hit(tile.after, lane(rows, BLOCK_WIDTH) + TILE_WIDTH)
            start, end = maximum(after.rank, start), select(after.rank < inf, end, -inf)
            near = select(end > -inf, remaining(ray, after, NO_HIT).near, inf)
            packet.min_depths[block] = reduce_min(near * per_t)
        depths = convert(start * per_t, float32), convert(end * per_t, float32)
        set_pixels(packet, block, without_candidates(*depths))


@inline
def blocks_at_depths(packet: Packet, near: float, far: float) -> int:
    """The blocks in which something between these depths could still be the best hit."""
    blocks = 0
    for first in range(0, BLOCKS, WIDTH):
        low, high = load(packet.min_depths, first), load(packet.max_depths, first)
        blocks |= movemask((high >= near) & (low <= far)) << first
    return blocks


@inline
def best_of(packet: Packet, tested: int, block: int) -> RankedHit:
    return packet.best[block] if tested >> block & 1 else for_each_lane(NO_HIT)


@inline
def write_hits(packet: Packet, tile: Tile, tested: int, found: HitRecords) -> None:
    for block in range(0, BLOCKS, 2):
        left, right = best_of(packet, tested, block), best_of(packet, tested, block + 1)
        write_pair(found, tile, block, left, right)
    marked = -1
    while tested:
        block, tested = take_first(tested)
        instances = record_of(packet.best[block]).instance
        unmarked = movemask((instances >= 0) & (instances != marked))
        while unmarked:
            marked = lane(instances, first_bit(unmarked))
            mark_instance(found, marked)
            unmarked &= movemask(instances != marked)
