"""The search for images: the rays of a tile walk the trees together, as one packet.

Boxes and triangles are projected onto the tile, and only the blocks of pixels that they may cover,
and are not hidden in, go on. What is left meets the exact triangle test, eight rays at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, types, uint8

from ..elementwise import Number, Rows, Vec3, dot, select
from ..pipeline import Lens, Ray, pixel_to_world, world_to_local
from ..rays import Crossings
from ..triangle import dominant_axis, intersect, rotate_axes, shear_of
from .arguments import CROSSINGS, LENS, NOTHING, PLANES, SCENE, Scene, clip_to_planes, mark_touched
from .compiler import inline, kernel
from .footprints import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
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
from .lanes import (
    WIDTH,
    bits,
    convert,
    count_bits,
    first_bit,
    highest,
    lane,
    lane_numbers,
    maximum,
    minimum,
    reinterpret,
    repeat,
    shuffler,
)
from .layout import (
    HIGH_ROWS,
    INSTANCE,
    LEAF,
    MESH_NODE,
    NO_CHILD,
    STACK_SIZE,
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
from .placement import ROUNDING, size_of
from .spans import carve, load, span_of, store_first

FEW_BLOCKS = 3  # testing this many costs less than ruling any of them out

_upper_rows = shuffler(0, 1, 2, 3, 8, 9, 10, 11)
_lower_rows = shuffler(4, 5, 6, 7, 12, 13, 14, 15)


class Image(NamedTuple):
    lens: Lens
    planes: Any
    corner: tuple[int, int]
    size: tuple[int, int]
    to_pixels: Rows  # four rows, which take a world point to x, y, w and depth
    eye_distance: float  # no ray starts farther than this from the world's origin


_PAIR = types.UniTuple(int64, 2)
_ROWS = types.UniTuple(types.UniTuple(float64, 4), 4)
IMAGE = types.NamedTuple((LENS, PLANES, _PAIR, _PAIR, _ROWS, float64), Image)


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


class Tile(NamedTuple):
    """The first four fields have an entry for each block."""

    rays: Any
    local_rays: Any
    best: Any
    horizons: Any  # the depth beyond which nothing can matter to the block
    projections: Any  # for the mesh being visited, and for the world
    stack: Any


@inline
def _carve_tile(scratch: Any, projection: Projection) -> Tile:
    number, index = repeat(0.0), repeat(int32(0))
    vector = (number, number, number)
    rays, scratch = carve(scratch, Ray(vector, vector, number, number), BLOCKS)
    local_rays, scratch = carve(scratch, LocalRays(vector, vector, repeat(0)), BLOCKS)
    best, scratch = carve(scratch, Best(number, index, index), BLOCKS)
    horizons, scratch = carve(scratch, float32(0.0), BLOCKS)
    projections, scratch = carve(scratch, projection, 2)
    stack, scratch = carve(scratch, Entry(0, 0, 0.0, 0.0), STACK_SIZE)
    return Tile(rays, local_rays, best, horizons, projections, stack)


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
        size_of(x) + size_of(y) + size_of(w) * (image.lens.width + image.lens.height + TILE_WIDTH)
    )
    x = _centred(x, w, image.corner[0] + left + HALF_WIDTH)
    y = _centred(y, w, image.corner[1] + top + HALF_HEIGHT)
    return Projection(x, y, w, depth, gain, size_of(depth), ROUNDING * image.eye_distance, ROUNDING)


@inline
def _pixels_of(block: int, left: int, top: int) -> tuple[Number, Number]:
    x, y = left + (block & 7) * BLOCK_WIDTH, top + (block >> 3) * BLOCK_HEIGHT
    return (lane_numbers() & 3) + x, (lane_numbers() >> 2) + y


@inline
def _start_block(tile: Tile, block: int, image: Image, left: int, top: int) -> None:
    x, y = _pixels_of(block, image.corner[0] + left, image.corner[1] + top)
    ray = pixel_to_world(image.lens, convert(x, float64), convert(y, float64))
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
def _not_hidden(tile: Tile, depth: float) -> int:
    """The blocks in which something at this depth could still be the nearest."""
    blocks = 0
    for first in range(0, BLOCKS, WIDTH):
        blocks |= bits(load(tile.horizons, first) >= depth) << first
    return blocks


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
def _test_block(
    tile: Tile, block: int, corners: Any, instance: int, triangle: int, two_sided: bool
) -> None:
    local, best = tile.local_rays[block], tile.best[block]
    a = rotate_axes(corners[0], local.axis)
    b = rotate_axes(corners[1], local.axis)
    c = rotate_axes(corners[2], local.axis)
    met = intersect(local.origin, local.shear, tile.rays[block].near, best.t, a, b, c)
    same_instance = best.instance == instance
    wins_tie = (best.instance > instance) | (same_instance & (best.triangle > triangle))
    better = met.hit & (met.front | two_sided) & ((met.t < best.t) | wins_tie)
    tile.best[block] = Best(
        select(better, met.t, best.t),
        select(better, instance, best.instance),
        select(better, triangle, best.triangle),
    )


@inline
def _lower_horizon(tile: Tile, block: int) -> None:
    depth_per_t = dot(tile.projections[WORLD_NODE].depth, tile.rays[block].direction)
    tile.horizons[block] = highest(tile.best[block].t * depth_per_t)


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
def _walk(tile: Tile, scene: Scene, image: Image, left: int, top: int) -> int:
    """Find the best crossings of a tile. Gives the blocks that have any chance of one."""
    lens = image.lens
    frustum = Frustum(lens.near, lens.far, lens.near if lens.perspective else 1.0)
    world_tree = tree = scene.trees[len(scene.trees) - 1]
    tile.stack[0], height = Entry(WORLD_NODE, -1, -np.inf, 0.0), 1
    instance = started = localised = 0
    while height:
        height -= 1
        link, blocks, depth, blur = tile.stack[height]
        entry = Entry(link, blocks & _not_hidden(tile, depth), depth, blur)
        if not entry.blocks:
            continue
        if link & 3 == INSTANCE:
            instance, localised = link >> 2, 0
            tree = scene.trees[span_of(scene.geometry_index)[instance]]
            inverse = matrices_of(scene.inverses)[instance]
            tile.projections[MESH_NODE] = project_instance(tile.projections[WORLD_NODE], inverse)
            entry = Entry(MESH_NODE, entry.blocks, depth, blur)
        if link & 3 != LEAF:
            nodes = select(entry.link & 1 == WORLD_NODE, nodes_of(world_tree), nodes_of(tree))
            height = _open_node(tile, nodes, entry, frustum, height)
            continue

        leaves = leaves_of(tree)
        start, size = leaf_extent(link)
        showing, footprints, outlines = _project_leaf(tile, leaves, entry)
        two_sided = not span_of(scene.one_sided)[instance]
        tested = 0
        while showing:
            column, showing = first_bit(showing), showing & showing - 1
            blocks = lane(footprints, column)
            if count_bits(blocks) > FEW_BLOCKS:
                blocks &= blocks_under(outline_in_lane(outlines, column))
            fresh = blocks & ~localised
            while fresh:
                block, fresh = first_bit(fresh), fresh & fresh - 1
                if not started >> block & 1:
                    _start_block(tile, block, image, left, top)
                _localise_block(tile, block, matrices_of(scene.inverses)[instance])
            started, localised, tested = started | blocks, localised | blocks, tested | blocks
            word = start + column
            triangle = reinterpret(leaves[word], int32)
            corners = (
                _corner_at(leaves, word + size, size),
                _corner_at(leaves, word + 4 * size, size),
                _corner_at(leaves, word + 7 * size, size),
            )
            while blocks:
                block, blocks = first_bit(blocks), blocks & blocks - 1
                _test_block(tile, block, corners, instance, triangle, two_sided)
        while tested:
            block, tested = first_bit(tested), tested & tested - 1
            _lower_horizon(tile, block)
    return started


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
def _write_tile(
    tile: Tile, started: int, found: Crossings, image: Image, left: int, top: int
) -> None:
    for block in range(0, BLOCKS, 2):
        x, y = left + (block & 7) * BLOCK_WIDTH, top + (block >> 3) * BLOCK_HEIGHT
        first, second = _result_of(tile, block, started), _result_of(tile, block + 1, started)
        _write_pair(found.t, image, x, y, first.t, second.t)
        _write_pair(found.instance, image, x, y, first.instance, second.instance)
        _write_pair(found.triangle, image, x, y, first.triangle, second.triangle)
    marked = -1
    while started:
        block, started = first_bit(started), started & started - 1
        x, y = _pixels_of(block, left, top)
        instances = tile.best[block].instance
        hit = (instances != NOTHING) & (x < image.size[0]) & (y < image.size[1])
        unmarked = bits(hit & (instances != marked))
        while unmarked:
            marked = lane(instances, first_bit(unmarked))
            mark_touched(found, marked)
            unmarked &= bits(instances != marked)


@kernel(SCENE, IMAGE, CROSSINGS, uint8[::1], int64, int64)
def trace_tiles(
    scene: Scene, image: Image, found: Crossings, scratch: Any, start: int, end: int
) -> None:
    tile = _carve_tile(span_of(scratch), _project_tile(image, 0, 0))
    across = (image.size[0] + TILE_WIDTH - 1) // TILE_WIDTH
    for index in range(start, end):
        left, top = index % across * TILE_WIDTH, index // across * TILE_HEIGHT
        tile.projections[WORLD_NODE] = _project_tile(image, left, top)
        for block in range(BLOCKS):
            tile.horizons[block] = np.inf
        _write_tile(tile, _walk(tile, scene, image, left, top), found, image, left, top)
