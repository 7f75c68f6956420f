"""The search for images: the rays of a tile walk the trees together, as one packet.

Boxes and triangles are projected onto the tile, and only the blocks of pixels that they may cover,
and are not hidden in, go on. What is left meets the exact triangle test, eight rays at a time.
"""

from typing import Any

import numpy as np
from numba import float32, float64, int32, int64, uint8

from ...elementwise import Number, Rows, Vec3, select
from ...jit.kernel_cache import inline, kernel
from ...jit.simd import (
    WIDTH,
    bits,
    convert,
    count_bits,
    lane,
    lane_numbers,
    maximum,
    reinterpret,
    take_first,
)
from ...jit.span import span_of
from ...rays import HitRecords
from ..build.instance_refs import ROUNDING, size_of
from ..node import (
    HIGH_ROWS,
    INSTANCE,
    LEAF,
    MESH_NODE,
    NO_CHILD,
    WORLD_NODE,
    child_link,
    farthest_first,
    leaf_extent,
    leaves_of,
    load_corners,
    load_links,
    load_point,
    matrices_of,
    node_start,
    nodes_of,
)
from .packet_culling import (
    BLOCKS,
    HALF_HEIGHT,
    HALF_WIDTH,
    TILE_HEIGHT,
    TILE_WIDTH,
    Frustum,
    Projection,
    blocks_under,
    box_footprints,
    may_cover,
    outline_in_lane,
    outlines_of,
    project,
    project_instance,
    triangle_footprints,
)
from .packet_state import (
    IMAGE,
    Entry,
    Image,
    Tile,
    Visit,
    carve_tile,
    lower_horizon,
    make_ready,
    mark_tile,
    not_hidden,
    test_block,
    write_tile,
)
from .scene_data import CROSSINGS, SCENE, Scene

FEW_BLOCKS = 3  # testing this many costs less than ruling any of them out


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
    gain = (
        size_of(x)
        + size_of(y)
        + size_of(w) * (image.camera.width + image.camera.height + TILE_WIDTH)
    )
    x = _centred(x, w, image.corner[0] + left + HALF_WIDTH)
    y = _centred(y, w, image.corner[1] + top + HALF_HEIGHT)
    return Projection(x, y, w, depth, gain, size_of(depth), ROUNDING * image.eye_distance, ROUNDING)


@inline
def _open_node(tile: Tile, nodes: Any, entry: Entry, frustum: Frustum, top: int) -> int:
    """Push the children that may show in the entry's blocks, nearest on top. Gives the new top."""
    start = node_start(entry.link)
    low, high = load_point(nodes, start, WIDTH), load_point(nodes, start + HIGH_ROWS, WIDTH)
    blocks, depths, blurs = box_footprints(tile.projections[entry.link & 1], frustum, low, high)
    blocks = blocks & entry.blocks
    shows = (blocks != 0) & (load_links(nodes, start) != NO_CHILD)
    order = farthest_first(shows, convert(maximum(depths - frustum.near, 0.0), float32))
    count = count_bits(bits(shows))
    for place in range(count):
        child = lane(order, place) & WIDTH - 1
        link = child_link(nodes, start, child)
        tile.stack[top + place] = Entry(
            link, lane(blocks, child), lane(depths, child), lane(blurs, child)
        )
    return top + count


@inline
def _corner_at(leaves: Any, start: int, size: int) -> Vec3:
    return float64(leaves[start]), float64(leaves[start + size]), float64(leaves[start + 2 * size])


@inline
def _project_leaf(tile: Tile, leaves: Any, entry: Entry) -> tuple[int, Number, Any]:
    """A bit for each triangle that may show, the triangles' blocks, and their outlines."""
    start, size = leaf_extent(entry.link)
    projection = tile.projections[MESH_NODE]
    a, b, c = load_corners(leaves, start, size)
    a, b, c = project(projection, a), project(projection, b), project(projection, c)
    blocks = triangle_footprints(a, b, c, entry.blur) & entry.blocks
    outlines = outlines_of(a, b, c, entry.blur)
    in_tile = may_cover(outlines, 0.0, 0.0, (HALF_WIDTH, HALF_HEIGHT))
    return bits((blocks != 0) & in_tile & (lane_numbers() < size)), blocks, outlines


@inline
def _test_leaf(tile: Tile, leaves: Any, entry: Entry, visit: Visit, image: Image) -> None:
    start, size = leaf_extent(entry.link)
    showing, footprints, outlines = _project_leaf(tile, leaves, entry)
    tested = 0
    while showing:
        column, showing = take_first(showing)
        blocks = lane(footprints, column)
        if count_bits(blocks) > FEW_BLOCKS:
            blocks &= blocks_under(outline_in_lane(outlines, column))
        make_ready(tile, blocks, visit, image)
        tested |= blocks
        word = start + column
        corners = (
            _corner_at(leaves, word + size, size),
            _corner_at(leaves, word + 4 * size, size),
            _corner_at(leaves, word + 7 * size, size),
        )
        while blocks:
            block, blocks = take_first(blocks)
            test_block(tile, block, corners, reinterpret(leaves[word], int32), visit)
    while tested:
        block, tested = take_first(tested)
        lower_horizon(tile, block)


@inline
def _walk(tile: Tile, scene: Scene, image: Image, left: int, top: int) -> None:
    camera, inverses = image.camera, matrices_of(scene.inverses)
    frustum = Frustum(camera.near, camera.far, image.least_w)
    world_tree = tree = scene.trees[-1]
    tile.stack[0], height, instance = Entry(WORLD_NODE, -1, -np.inf, 0.0), 1, 0
    while height:
        height -= 1
        link, blocks, depth, blur = tile.stack[height]
        blocks &= not_hidden(tile, depth)
        if not blocks:
            continue
        if link & 3 == INSTANCE:
            instance, link = link >> 2, MESH_NODE
            tree = scene.trees[span_of(scene.geometry_index)[instance]]
            projection = project_instance(tile.projections[WORLD_NODE], inverses[instance])
            tile.projections[MESH_NODE], tile.ready[MESH_NODE] = projection, 0
        entry = Entry(link, blocks, depth, blur)
        if link & 3 == LEAF:
            visit = Visit(
                left, top, inverses, instance, not span_of(scene.cull_backfaces)[instance]
            )
            _test_leaf(tile, leaves_of(tree), entry, visit, image)
        else:
            nodes = select(link & 1 == WORLD_NODE, nodes_of(world_tree), nodes_of(tree))
            height = _open_node(tile, nodes, entry, frustum, height)


@kernel(SCENE, IMAGE, CROSSINGS, uint8[::1], int64, int64)
def trace_tiles(
    scene: Scene, image: Image, found: HitRecords, scratch: Any, start: int, end: int
) -> None:
    tile = carve_tile(span_of(scratch), _project_tile(image, 0, 0))
    across = (image.size[0] + TILE_WIDTH - 1) // TILE_WIDTH
    for index in range(start, end):
        left, top = index % across * TILE_WIDTH, index // across * TILE_HEIGHT
        tile.projections[WORLD_NODE], tile.ready[WORLD_NODE] = _project_tile(image, left, top), 0
        for block in range(BLOCKS):
            tile.horizons[block] = np.inf
        _walk(tile, scene, image, left, top)
        write_tile(tile, found, image, left, top)
        mark_tile(tile, found, image, left, top)
