"""Packet traversal, for images: the rays of a tile go through the BVH together.

Boxes are projected onto the tile, and only the blocks of pixels that they may cover, and are not
hidden in, go on. Leaves are rasterised, which leaves most rays one triangle for the exact test.
"""

from math import inf

import numpy as np
from numba import float32, int64, uint32
from numpy.typing import NDArray

from ...elementwise import Rows, l1_norm, select
from ...error_bounds import ROUNDING
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, convert, count_bits, maximum, movemask, permute, take_first
from ...jit.span import Span, prefetch, span_at, span_of, store
from ...rays import HitRecords
from ..node import (
    BLAS_NODE,
    FULL_LEAF_WORDS,
    INSTANCE,
    LEAF,
    NO_CHILD,
    NODE_WORDS,
    TLAS_NODE,
    BvhRecord,
    address_in,
    child_ref_at,
    farthest_first,
    kind_of,
    leaf_extent,
    level_of,
    load_boxes,
    load_child_refs,
    matrices_of,
    prefetch_lines,
    target_of,
)
from .packet_culling import (
    BLOCKS,
    HALF_HEIGHT,
    HALF_WIDTH,
    TILE_HEIGHT,
    TILE_WIDTH,
    Frustum,
    Projection,
    box_block_masks,
    project_instance,
)
from .packet_exact import queue_candidates, test_queue
from .packet_fit import load_fit
from .packet_raster import Leaf, rasterise_leaf
from .packet_state import (
    MOST_TRIANGLES,
    QUEUE_STEP,
    Packet,
    alloc_packet,
    blocks_at_depths,
    clear_pixels,
    write_hits,
)
from .packet_tile import Image, Tile, tile_start
from .scene_data import BatchQuery, Scene, original_of


@inline
def _centred(row: Rows, w: Rows, middle: float) -> Rows:
    return (
        row[0] - middle * w[0],
        row[1] - middle * w[1],
        row[2] - middle * w[2],
        row[3] - middle * w[3],
    )


@inline
def _project_tile(image: Image, left: int, top: int) -> Projection:
    x, y, w, depth = image.to_pixels
    reach = image.camera.width + image.camera.height + TILE_WIDTH
    error_scale = l1_norm(x) + l1_norm(y) + l1_norm(w) * reach
    x = _centred(x, w, image.corner[0] + left + HALF_WIDTH)
    y = _centred(y, w, image.corner[1] + top + HALF_HEIGHT)
    return Projection(x, y, w, depth, error_scale, l1_norm(depth), image.abs_error, ROUNDING)


@inline
def _open_node(
    packet: Packet, bvh: BvhRecord, node: Span, projection: Projection, frustum: Frustum,
    wanted: int, top: int,
) -> int:  # fmt: skip
    """Push the children that may show in the wanted blocks, nearest on top. Gives the new top."""
    blocks, (nears, fars) = box_block_masks(projection, frustum, *load_boxes(node, 0))
    blocks, child_refs = blocks & wanted, load_child_refs(node, 0)
    shows = (blocks != 0) & (child_refs != NO_CHILD)
    order = farthest_first(shows, convert(maximum(nears - frustum.near, 0.0), float32))
    store(packet.stack.child_refs, top, permute(child_refs, order))
    store(packet.stack.blocks, top, permute(blocks, order))
    store(packet.stack.nears, top, permute(convert(nears, float32), order))
    store(packet.stack.fars, top, permute(convert(fars, float32), order))
    waiting = movemask(shows & (kind_of(child_refs) != INSTANCE))
    while waiting:
        child, waiting = take_first(waiting)
        address = address_in(bvh, child_ref_at(node, 0, child))
        prefetch_lines(address)
        prefetch(span_at(address, 0, float32), FULL_LEAF_WORDS - 1)
    return top + count_bits(movemask(shows))


@inline
def _traverse(
    packet: Packet, tile: Tile, frustum: Frustum, scene: Scene, mask: NDArray[np.bool_],
    found: HitRecords,
) -> int:  # fmt: skip
    """Gives the blocks that have a best hit."""
    stack, height = packet.stack, 1
    stack.child_refs[0], stack.blocks[0], stack.nears[0], stack.fars[0] = TLAS_NODE, -1, -inf, inf
    instance = projected = -1
    geometry = waiting = tested = queued = listed = 0
    cleared = False
    while True:
        # Give the close calls the exact test, and in the end the candidates that are left.
        if not height or listed == MOST_TRIANGLES:
            queued, waiting, listed = queue_candidates(packet, waiting, queued), 0, 0
        if queued >= QUEUE_STEP or (queued and not listed):
            tested, queued = test_queue(packet, tile, scene, found, queued, tested, height > 0), 0
        if not height:
            return tested

        # Pop an entry, and drop the blocks in which it is hidden by now.
        height -= 1
        child_ref = int64(uint32(stack.child_refs[height]))
        depths = stack.nears[height], stack.fars[height]
        blocks = stack.blocks[height] & blocks_at_depths(packet, *depths)
        if not blocks:
            continue
        # An instance goes on as the root of its BLAS.
        if kind_of(child_ref) == INSTANCE:
            instance, child_ref = target_of(child_ref), BLAS_NODE
            if len(mask) and not span_of(mask)[instance]:
                continue
            geometry = int64(span_of(scene.geometry_index)[instance])
        # Find the entry's words, and project the space that they are in.
        bvh = scene.bvhs[select(level_of(child_ref) == TLAS_NODE, len(scene.bvhs) - 1, geometry)]
        owner, address = instance, address_in(bvh, child_ref)
        if kind_of(child_ref) == LEAF:
            owner, address = original_of(scene.flattened, instance, address)
        in_world = level_of(child_ref) == TLAS_NODE or owner == scene.flattened.instance
        if not in_world and owner != projected:
            matrix, projected = matrices_of(scene.world_to_local)[owner], owner
            packet.projections[BLAS_NODE] = project_instance(packet.projections[TLAS_NODE], matrix)

        if kind_of(child_ref) != LEAF:
            node, space = span_at(address, NODE_WORDS, float32), packet.projections[int64(in_world)]
            height = _open_node(packet, bvh, node, space, frustum, blocks, height)
            continue
        if not cleared:  # many tiles reach no leaf
            clear_pixels(packet, tile, frustum, scene)
            cleared = True
        words = span_at(address, FULL_LEAF_WORDS, float32)
        leaf = Leaf(words, leaf_extent(child_ref)[1], owner, blocks)
        touched, queued = rasterise_leaf(packet, tile, frustum, scene, leaf, listed, queued)
        waiting, listed = waiting | touched, listed + WIDTH * (touched != 0)


@Kernel
def trace_tiles(
    scene: Scene, image: Image, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    packet = alloc_packet(span_of(scratch), _project_tile(image, int64(0), int64(0)))
    across = (image.size[0] + TILE_WIDTH - 1) // TILE_WIDTH
    for index in range(start, end):
        # Project the world onto the tile.
        left = tile_start(index % across, TILE_WIDTH, image.size[0])
        top = tile_start(index // across, TILE_HEIGHT, image.size[1])
        tile = Tile(image, index % across, left, top, query.after)
        if len(image.rays.near):
            projection, frustum = load_fit(image.rays, tile.column)
        else:
            projection = _project_tile(image, tile.left, tile.top)
            frustum = Frustum(image.camera.near, image.camera.far, image.least_w, 0.0)
        packet.projections[TLAS_NODE], tested = projection, 0
        # Trace its rays, and write their hits.
        for block in range(BLOCKS):
            packet.min_depths[block], packet.max_depths[block] = -inf, inf
        if frustum.slack < inf:
            tested = _traverse(packet, tile, frustum, scene, query.mask, found)
        write_hits(packet, tile, tested, found)
