"""The triangle test for a packet, in two passes.

A leaf's triangles are rasterised, and each becomes the candidate of the rays that it may be the
best hit of. The exact test then takes a block's eight rays at once, each with its own candidate.
"""

from numba import float64, int32, int64

from ...elementwise import Mask, Vec3, any_of, select
from ...jit.kernel_cache import inline
from ...jit.simd import (
    convert,
    count_bits,
    lane,
    lane_numbers,
    mask_of,
    maximum,
    movemask,
    take_first,
    widen,
)
from ...jit.span import Span, load_lane, span_of
from ...pipeline import local_to_triangle, world_to_local
from ...query import BACK, INDEX_BITS
from ...triangle import Intersection
from ..instance_transform import apply_row
from ..node import (
    BLAS_NODE,
    corner_starts,
    leaf_extent,
    leaves_of,
    load_corners,
    matrices_of,
    triangle_at,
)
from .packet_culling import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    HALF_HEIGHT,
    HALF_WIDTH,
    blocks_under,
    edge_functions_of,
    may_cover,
    pixels_under,
    project,
    triangle_block_masks,
)
from .packet_state import Candidates, Entry, Packet, Tile, start_blocks, update_max_depths
from .scene_data import Scene, keep_nearer

FEW_BLOCKS = 6  # rasterising this many costs less than ruling any of them out
ALL_RAYS = 255


@inline
def test_candidates(packet: Packet, blocks: int, scene: Scene, instance: int) -> None:
    while blocks:
        block, blocks = take_first(blocks)
        ray, (a, b, c, triangles) = packet.rays[block], packet.candidates[block]
        local = world_to_local(matrices_of(scene.world_to_local)[instance], ray)
        hit, t, u, v, front = local_to_triangle(local, widen(a), widen(b), widen(c))
        used, after, best = (
            mask_of(packet.have_candidate[block]),
            packet.after[block],
            packet.best[block],
        )
        isect, triangles = (
            Intersection(hit & used, t, u, v, front),
            convert(select(used, triangles, 0), int64),
        )
        packet.best[block] = keep_nearer(scene, ray.near, isect, instance, triangles, after, best)
        packet.have_candidate[block] = 0
        update_max_depths(packet, block)


@inline
def _blend(rays: Mask, leaves: Span, start: int, size: int, others: Vec3) -> Vec3:
    """Touching the others keeps LLVM from using masked stores, which are slow on AMD."""
    return (
        select(rays, leaves[start], others[0] + 0.0),
        select(rays, leaves[start + size], others[1] + 0.0),
        select(rays, leaves[start + 2 * size], others[2] + 0.0),
    )


@inline
def _set_candidate(
    packet: Packet, block: int, rays: Mask, leaves: Span, leaf: int, column: int
) -> None:
    others, (a, b, c), size = packet.candidates[block], corner_starts(leaf), leaf_extent(leaf)[1]
    packet.candidates[block] = Candidates(
        _blend(rays, leaves, a + column, size, others.a),
        _blend(rays, leaves, b + column, size, others.b),
        _blend(rays, leaves, c + column, size, others.c),
        select(rays, int32(triangle_at(leaves, leaf, column)), maximum(others.triangles, 0)),
    )


@inline
def rasterise_leaf(
    packet: Packet,
    tile: Tile,
    entry: Entry,
    slack: float,
    scene: Scene,
    instance: int,
    waiting: int,
) -> tuple[int, int]:
    """Gives the blocks that now have candidates waiting, and those that have one for each ray."""
    # Project the leaf's triangles together, and keep those that may show.
    blas = scene.bvhs[span_of(scene.geometry_index)[instance]]
    leaves, leaf, projection = leaves_of(blas), entry.child_ref, packet.projections[BLAS_NODE]
    a, b, c = load_corners(leaves, leaf)
    depths = (
        apply_row(projection.depth, a),
        apply_row(projection.depth, b),
        apply_row(projection.depth, c),
    )
    a, b, c = project(projection, a), project(projection, b), project(projection, c)
    block_masks = triangle_block_masks(a, b, c, entry.abs_error, slack) & entry.blocks
    showing = movemask(block_masks != 0) & (1 << leaf_extent(leaf)[1]) - 1
    if not showing:
        return waiting, 0
    errors = (
        entry.abs_error,
        entry.abs_error * (projection.depth_error_scale / projection.error_scale),
    )
    packet.leaf_edges[0] = triangles = edge_functions_of(a, b, c, depths, errors, slack)
    showing &= movemask(may_cover(triangles, 0.0, 0.0, (HALF_WIDTH, HALF_HEIGHT)))

    xs, ys = convert(lane_numbers() & 3, float64), convert(lane_numbers() >> 2, float64)
    xs, ys, full = xs - HALF_WIDTH, ys - HALF_HEIGHT, 0
    skips_last_hit = len(tile.after.t) > 0 and len(scene.copy_steps) == 1
    while showing:
        column, showing = take_first(showing)
        triangle, blocks = load_lane(packet.leaf_edges, column), lane(block_masks, column)
        if count_bits(blocks) > FEW_BLOCKS:
            blocks &= blocks_under(triangle)
        start_blocks(packet, tile, blocks, scene)
        primitive = instance << INDEX_BITS | triangle_at(leaves, leaf, column)
        while blocks:
            # Make it the candidate of a block's rays, first testing any that it would replace.
            block, blocks = take_first(blocks)
            x, y = xs + (block & 7) * BLOCK_WIDTH, ys + (block >> 3) * BLOCK_HEIGHT
            covered = pixels_under(triangle, x, y, packet.ray_depths[block])
            if skips_last_hit:
                covered = covered & (packet.after[block].tiebreak & ~BACK != primitive)
                if not any_of(covered):
                    continue
            taken, rays = packet.have_candidate[block], movemask(covered)
            if rays & taken:
                test_candidates(packet, 1 << block, scene, instance)
                taken, full = 0, full & ~(1 << block)
            _set_candidate(packet, block, covered, leaves, leaf, column)
            packet.have_candidate[block] = taken | rays
            waiting |= (rays != 0) << block
            full |= (taken | rays == ALL_RAYS) << block
    return waiting, full
