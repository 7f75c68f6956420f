"""Rasterising a leaf into a packet's z-buffer.

Each pixel keeps one candidate: a triangle that may be its best hit. Another replaces it only if
that is surely hit, and surely nearer. In any closer call, it is first queued for the exact test.
"""

from math import inf
from typing import NamedTuple

from numba import float32, int32, int64

from ...elementwise import Mask, Number, any_of, cross, dot, l1_norm, select
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    count_bits,
    lane_numbers,
    maximum,
    minimum,
    movemask,
    multiply_add,
    reinterpret,
    splat,
    take_first,
    widen,
)
from ...jit.span import Span, load, load_lane, span_of, stack_alloc, store
from ...micromaps import CELL_OVERLAP, CLEAR, NO_ROWS, OPAQUE
from ...query import BACK, INDEX_BITS
from ..aabb import most_of
from ..instance_transform import apply_row
from ..node import BLAS_NODE, load_triangles
from ..opacity import first_row_of, opacity_at, placement_of
from .packet_culling import (
    HALF_HEIGHT,
    HALF_WIDTH,
    Frustum,
    offsets_of,
    project,
    triangle_block_masks,
)
from .packet_edges import Fragments, at_pixels, blocks_under, depths_of, edges_of, may_cover
from .packet_state import Packet, Pixels, Triangle, set_pixels
from .packet_tile import Tile
from .scene_data import Scene

FEW_BLOCKS = 6  # rasterising this many costs less than ruling any of them out


class Leaf(NamedTuple):
    words: Span
    size: int
    instance: int
    blocks: int  # in which it may show


@inline
def _opacity(
    scene: Scene, first_row: int, triangle: int, fragments: Fragments, wanted: Mask
) -> Number:
    """From the triangle's micromap, where the error in u and v is within its cells' overlap."""
    x, y = placement = placement_of(scene.micromaps, first_row, triangle)
    reach = maximum(abs(x[1]) + abs(x[2]), abs(y[1]) + abs(y[2]))
    is_close = (fragments.weight >= -1.0) & (fragments.error * reach < CELL_OVERLAP / 4)
    alone = len(scene.copy_steps) == 1  # or else it stands for copies, which may not be clear
    return opacity_at(
        scene.micromaps, placement, fragments.u, fragments.v, wanted & is_close & alone
    )


@inline
def rasterise_leaf(
    packet: Packet, tile: Tile, frustum: Frustum, scene: Scene, leaf: Leaf, first: int, queued: int
) -> tuple[int, int]:
    """Lists its triangles from `first` on. Gives the blocks that took one, and `queued`."""
    # Project the leaf's triangles together, and keep those that may show.
    (words, size, instance, _), projection = leaf, packet.projections[BLAS_NODE]
    corners = load_triangles(words, size, (0, size, 2 * size))
    a, b, c = widen(corners[0]), widen(corners[1]), widen(corners[2])
    largest, depth = most_of(l1_norm(a), l1_norm(b), l1_norm(c)), projection.depth
    error = multiply_add(largest, projection.rel_error, projection.abs_error)
    corner_depths = apply_row(depth, a), apply_row(depth, b), apply_row(depth, c)
    a, b, c = project(projection, a), project(projection, b), project(projection, c)
    pixel_error, per_unit = error * projection.error_scale, projection.depth_error_scale
    block_masks = triangle_block_masks(a, b, c, pixel_error, frustum.slack) & leaf.blocks
    showing = movemask(block_masks != 0) & (1 << size) - 1
    if not showing:
        return 0, queued
    edges, determinant = edges_of(a, b, c, pixel_error, frustum.slack)
    showing &= movemask(may_cover(edges, float32(0.0), float32(0.0), (HALF_WIDTH, HALF_HEIGHT)))
    if span_of(scene.cull_backfaces)[instance]:
        mirrored = dot(depth, cross(projection.x, projection.y)) < 0.0
        showing &= ~movemask(select(mirrored, determinant < 0.0, determinant > 0.0))

    # Set them up, and list them for the exact test.
    margin = span_of(scene.back_face_margins)[instance] * per_unit
    set_up = edges, depths_of(corner_depths, error * per_unit, margin, frustum.near)
    triangles, masks = stack_alloc(set_up, 1), stack_alloc(0, WIDTH)
    triangles[0] = set_up
    store(masks, 0, block_masks)
    indices = reinterpret(load(words, 0), int32), splat(int32(instance))
    packet.triangles[lane_numbers() + first] = Triangle(corners, *indices)

    touched = 0
    first_row = first_row_of(scene.micromaps, instance) if scene.micromaps[0] else int32(NO_ROWS)
    skips_last_hit = len(tile.after.t) > 0 and len(scene.copy_steps) == 1
    while showing:
        column, showing = take_first(showing)
        (own_edges, depths), blocks = load_lane(triangles, column), masks[column]
        if count_bits(blocks) > FEW_BLOCKS:
            blocks &= blocks_under(own_edges)
        triangle = int64(reinterpret(words[column], int32))
        while blocks:
            # Find the pixels of a block in which it may show, and those in which it surely does.
            block, blocks = take_first(blocks)
            fragments = at_pixels(own_edges, depths, *offsets_of(block))
            weight, low, high, _, _, _ = fragments
            min_depth, max_depth, candidate, candidate_depth = packet.pixels[block]
            shows = ~((weight < -1.0) | (low > max_depth) | (high < min_depth))
            if skips_last_hit:
                last = packet.after[block]  # which names no triangle at the start of a ray
                is_last = last.tiebreak & ~BACK == instance << INDEX_BITS | triangle
                shows = shows & ~(is_last & (last.rank > -inf))
            is_sure = (weight > 1.0) & (low > min_depth)
            if first_row >= 0:
                opacity = _opacity(scene, first_row, triangle, fragments, shows)
                shows, is_sure = shows & (opacity != CLEAR), is_sure & (opacity == OPAQUE)
            sure_depth = select(shows & is_sure, high, inf)
            # Make it their candidate.
            if any_of(shows & (candidate_depth < sure_depth)):
                packet.queue[queued], queued = (block, candidate), queued + 1
                candidate_depth = splat(float32(inf))
            chosen = select(shows, first + column, candidate), select(shows, low, candidate_depth)
            set_pixels(packet, block, Pixels(min_depth, minimum(sure_depth, max_depth), *chosen))
            touched |= any_of(shows) << block
    return touched, queued
