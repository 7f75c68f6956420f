"""Packet traversal, for images: the rays of a tile go through the BVH together.

Boxes are projected onto the tile, and only the blocks of pixels that they may cover, and are not
hidden in, go on.
"""

import numpy as np
from numba import float32, int64
from numpy.typing import NDArray

from ...elementwise import Rows, l1_norm, select
from ...error_bounds import ROUNDING
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, convert, count_bits, lane, maximum, movemask
from ...jit.span import Span, span_of
from ...rays import HitRecords
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    NO_CHILD,
    TLAS_NODE,
    child_ref_at,
    farthest_first,
    kind_of,
    level_of,
    load_boxes,
    load_child_refs,
    matrices_of,
    node_start,
    nodes_of,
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
from .packet_fit import fit_tile
from .packet_leaf import rasterise_leaf, test_candidates
from .packet_state import (
    Entry,
    Image,
    Packet,
    Tile,
    alloc_packet,
    blocks_at_depths,
    mark_instances,
    write_tile,
)
from .scene_data import BatchQuery, Scene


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
    error_scale = (
        l1_norm(x)
        + l1_norm(y)
        + l1_norm(w) * (image.camera.width + image.camera.height + TILE_WIDTH)
    )
    x = _centred(x, w, image.corner[0] + left + HALF_WIDTH)
    y = _centred(y, w, image.corner[1] + top + HALF_HEIGHT)
    return Projection(
        x, y, w, depth, error_scale, l1_norm(depth), ROUNDING * image.eye_distance, ROUNDING
    )


@inline
def _open_node(packet: Packet, nodes: Span, entry: Entry, frustum: Frustum, top: int) -> int:
    """Push the children that may show in the entry's blocks, nearest on top. Gives the new top."""
    start, projection = node_start(entry.child_ref), packet.projections[level_of(entry.child_ref)]
    blocks, depths, errors = box_block_masks(projection, frustum, *load_boxes(nodes, start))
    blocks = blocks & entry.blocks
    shows = (blocks != 0) & (load_child_refs(nodes, start) != NO_CHILD)
    order = farthest_first(shows, convert(maximum(depths[0] - frustum.near, 0.0), float32))
    count = count_bits(movemask(shows))
    for place in range(count):
        child = lane(order, place) & WIDTH - 1
        child_ref = child_ref_at(nodes, start, child)
        packet.stack[top + place] = Entry(child_ref, *lane((blocks, depths, errors), child))
    return top + count


@inline
def _traverse(
    packet: Packet, tile: Tile, frustum: Frustum, scene: Scene, mask: NDArray[np.bool_]
) -> None:
    tlas = blas = scene.bvhs[-1]
    packet.stack[0], height = Entry(TLAS_NODE, -1, (-np.inf, np.inf), 0.0), 1
    instance = waiting = due = 0
    while height or waiting:
        # Test a block's candidates once all its rays have one, or the packet leaves the instance.
        if not height or level_of(packet.stack[height - 1].child_ref) == TLAS_NODE:
            due = waiting
        test_candidates(packet, due, scene, instance)
        waiting, due = waiting & ~due, 0
        if not height:
            break
        # Pop an entry, and drop the blocks in which it is hidden by now.
        height -= 1
        child_ref, blocks, depths, abs_error = packet.stack[height]
        blocks &= blocks_at_depths(packet, depths)
        if not blocks:
            continue
        # An instance gets a projection of its own, and goes on as the root of its BLAS.
        if kind_of(child_ref) == INSTANCE:
            instance, child_ref = target_of(child_ref), BLAS_NODE
            if len(mask) and not span_of(mask)[instance]:
                continue
            blas = scene.bvhs[span_of(scene.geometry_index)[instance]]
            matrix = matrices_of(scene.world_to_local)[instance]
            packet.projections[BLAS_NODE] = project_instance(packet.projections[TLAS_NODE], matrix)
        entry = Entry(child_ref, blocks, depths, abs_error)
        if kind_of(child_ref) == LEAF:
            waiting, due = rasterise_leaf(
                packet, tile, entry, frustum.slack, scene, instance, waiting
            )
        else:
            nodes = select(level_of(child_ref) == TLAS_NODE, nodes_of(tlas), nodes_of(blas))
            height = _open_node(packet, nodes, entry, frustum, height)


@Kernel
def trace_tiles(
    scene: Scene, image: Image, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    packet = alloc_packet(span_of(scratch), _project_tile(image, int64(0), int64(0)))
    across = (image.size[0] + TILE_WIDTH - 1) // TILE_WIDTH
    for index in range(start, end):
        # Project the world onto the tile.
        tile = Tile(image, index % across * TILE_WIDTH, index // across * TILE_HEIGHT, query.after)
        if len(image.rays.near):
            rest = image.size[0] - tile.left, image.size[1] - tile.top
            projection, frustum = fit_tile(image.rays, tile.left, *rest)
            image.rays.unfit[index % across] = frustum.slack == np.inf
        else:
            projection = _project_tile(image, tile.left, tile.top)
            frustum = Frustum(image.camera.near, image.camera.far, image.least_w, 0.0)
        packet.projections[TLAS_NODE], packet.started[0] = projection, 0
        # Trace its rays, and write their hits.
        for block in range(BLOCKS):
            packet.min_depths[block], packet.max_depths[block] = -np.inf, np.inf
        if frustum.slack < np.inf:
            _traverse(packet, tile, frustum, scene, query.mask)
        write_tile(packet, tile, found)
        mark_instances(packet, found)
