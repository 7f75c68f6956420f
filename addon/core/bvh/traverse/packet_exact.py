"""The exact test for a packet: a block's eight rays at once, each with its own candidate."""

from numba import float32, int64

from ...elementwise import any_of
from ...jit.kernel_cache import inline
from ...jit.simd import convert, lane, minimum, take_first, widen
from ...pipeline import local_to_triangle, world_to_local
from ...query import BEFORE_ALL
from ...rays import HitRecords
from ..node import matrices_of
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH
from .packet_state import (
    BATCH,
    Packet,
    Pixels,
    best_of,
    depth_per_t,
    set_pixels,
    without_candidates,
)
from .packet_tile import Tile, rays_of
from .scene_data import Scene, for_each_lane, keep_nearer, prefetch_hit


@inline
def queue_candidates(packet: Packet, blocks: int, queued: int) -> int:
    """Gives the queue's new length."""
    while blocks:
        block, blocks = take_first(blocks)
        min_depth, max_depth, candidate, _ = packet.pixels[block]
        packet.queue[queued], queued = (block, candidate), queued + 1
        packet.pixels[block] = without_candidates(min_depth, max_depth)
    return queued


@inline
def test_queue(
    packet: Packet, tile: Tile, scene: Scene, found: HitRecords, queued: int, tested: int,
    goes_on: bool,
) -> int:  # fmt: skip
    """Tests the queued blocks, and adds them to `tested`, the mask of blocks with a best hit.

    If the traversal `goes_on`, their hits also tighten the z-buffer.
    """
    for first in range(0, queued, BATCH):
        # Make the rays, in a loop of its own: short loops overlap better than one long one.
        count = minimum(queued - first, BATCH)
        for index in range(count):
            packet.rays[index], rows = rays_of(tile, packet.queue[first + index][0])
            prefetch_hit(found, lane(rows, index % BLOCK_HEIGHT * BLOCK_WIDTH))  # its rows in turn
        for index in range(count):
            # Take them to their candidates, which mostly belong to one instance.
            ray, (block, candidates) = packet.rays[index], packet.queue[first + index]
            (a, b, c), triangles, instances = packet.triangles[candidates]
            if any_of(instances != lane(instances, 0)):
                local = world_to_local(matrices_of(scene.world_to_local)[instances], ray)
            else:
                local = world_to_local(matrices_of(scene.world_to_local)[lane(instances, 0)], ray)
            isect = local_to_triangle(local, widen(a), widen(b), widen(c))
            # Keep the hits that the query accepts.
            primitives = convert(instances, int64), convert(triangles, int64)
            after = packet.after[block] if len(tile.after.t) else for_each_lane(BEFORE_ALL)
            best = best_of(packet, tested, block)
            best = keep_nearer(scene, ray.near, isect, *primitives, after, best)
            packet.best[block], tested = best, tested | 1 << block
            if goes_on:
                min_depth, max_depth, candidate, nearest = packet.pixels[block]
                depth = minimum(convert(best.rank * depth_per_t(packet, ray), float32), max_depth)
                set_pixels(packet, block, Pixels(min_depth, depth, candidate, nearest))
    return tested
