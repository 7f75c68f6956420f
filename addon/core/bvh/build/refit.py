"""The kernels that read meshes: boxes for the builder, corners for the leaves, and refitting.

Each takes its work as one range over all the meshes laid end to end, so that one huge mesh and
ten thousand small ones divide among threads alike.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, from_dtype, int32, int64

from ...elementwise import Mask, Number, Vec3, cross, l1_norm, select, subtract
from ...jit.kernel_cache import array_of, inline, kernel
from ...jit.simd import (
    WIDTH,
    convert,
    lane,
    lane_numbers,
    maximum,
    minimum,
    movemask,
    reduce_add,
    reduce_max,
    reduce_min,
    reinterpret,
    splat,
)
from ...jit.span import (
    add_atomically,
    load,
    part,
    prefetch,
    span_at,
    span_of,
    store,
    store_first,
    triples_at,
)
from ...triangle import has_area
from ..aabb import (
    Box,
    box_between,
    empty_box,
    half_area,
    node_box,
    set_child_box,
    with_lane,
    with_margin,
)
from ..node import (
    BVHS,
    HIGH_ROWS,
    LEAF,
    NO_CHILD,
    NODE_WORDS,
    TRIANGLE_WORDS,
    child_ref_at,
    leaf_extent,
    leaves_of,
    node_start,
    nodes_of,
)
from .binned_sah import ID_LANE, SIZE_LANE, with_size

LOOSE = 40  # a leaf's box is loose if its area is so many times a triangle's, or it is as slender

MESH = np.dtype(
    [
        ("positions", np.int64),
        ("vertex_count", np.int64),
        ("triangles", np.int64),
        ("triangle_count", np.int64),
        # Where a tree's shape comes from: the builder's nodes and items, or an older tree.
        ("source_nodes", np.int64),
        ("source_prims", np.int64),
        ("source_words", np.int64),
        ("area_changed", np.int64),  # has a triangle gained or lost its area since that tree?
    ],
    align=True,
)
MESHES = from_dtype(MESH)[::1]


@kernel(array_of(float32, 2, "A"))
def address_of(table: Any) -> int:
    """For any table of 32-bit numbers, several times quicker than `table.ctypes.data`."""
    rows, columns = table.shape
    if (rows > 1 and table.strides[0] != 4 * columns) or (rows > 0 and table.strides[1] != 4):
        raise ValueError("A geometry's arrays must be in C order")
    return int64(table.ctypes.data)


@inline
def _mesh_at(ends: Any, position: int) -> int:
    """Bisect for the mesh whose share of the work holds this position."""
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if ends[middle] > position else (middle + 1, high)
    return low


@inline
def _arrays_of(mesh: Any) -> tuple[Any, Any]:
    positions = triples_at(mesh.positions, mesh.vertex_count, float32)
    return positions, triples_at(mesh.triangles, mesh.triangle_count, int32)


@inline
def _corners(positions: Any, triangles: Any, triangle: Number) -> tuple[Vec3, Vec3, Vec3]:
    a, b, c = triangles[triangle]
    return positions[a], positions[b], positions[c]


@inline
def _widen(point: Vec3) -> Vec3:
    return convert(point[0], float64), convert(point[1], float64), convert(point[2], float64)


@inline
def _can_be_hit(a: Vec3, b: Vec3, c: Vec3) -> Mask:
    return has_area(_widen(a), _widen(b), _widen(c))


@inline
def _triangle_box(a: Vec3, b: Vec3, c: Vec3) -> Box:
    return minimum(minimum(box_between(a, a), box_between(b, b)), box_between(c, c))


@kernel(MESHES, int64[::1], float32[::1], int64, int64)
def list_triangles(meshes: Any, ends: Any, prim_refs: Any, start: int, end: int) -> None:
    """Make an item of each triangle, with an empty box if it has no area."""
    index = _mesh_at(ends, start)
    while start < end:
        positions, triangles = _arrays_of(meshes[index])
        first = ends[index] - meshes[index].triangle_count
        for prim_ref in range(start, minimum(end, ends[index])):
            a, b, c = _corners(positions, triangles, prim_ref - first)
            box = with_size(_triangle_box(a, b, c)) if _can_be_hit(a, b, c) else empty_box()
            prim_id = reinterpret(int32(prim_ref - first), float32)
            store(span_of(prim_refs), prim_ref * WIDTH, with_lane(box, ID_LANE, prim_id))
        start, index = ends[index], index + 1


@inline
def _fill_leaf(leaves: Any, child_ref: int, triangles: Number, corners: Any) -> None:
    start, size = leaf_extent(child_ref)
    store_first(leaves, start, size, reinterpret(triangles, float32))
    for corner in range(3):
        for axis in range(3):
            store_first(leaves, start + (1 + 3 * corner + axis) * size, size, corners[corner][axis])


@inline
def _box_around(a: Vec3, b: Vec3, c: Vec3) -> Box:
    """The box around all eight triangles."""
    box = splat(float32(0.0))
    for axis in range(3):
        box = with_lane(box, axis, reduce_min(minimum(minimum(a[axis], b[axis]), c[axis])))
        box = with_lane(box, axis + 4, -reduce_max(maximum(maximum(a[axis], b[axis]), c[axis])))
    return with_margin(box)


@inline
def _largest_face(a: Vec3, b: Vec3, c: Vec3) -> float:
    """Roughly twice the area of the largest of eight triangles."""
    return reduce_max(l1_norm(cross(subtract(b, a), subtract(c, a))))


@inline
def _prim_id_word(refit: bool, first: int, offset: Number) -> Number:
    """Where a triangle's index is: in the older tree's leaf, or in the builder's items."""
    return select(refit, first * TRIANGLE_WORDS + offset, (first + offset) * WIDTH + ID_LANE)


@inline
def _source_of(mesh: Any, tree: Any) -> tuple[Any, Any]:
    nodes = span_at(mesh.source_nodes, tree.node_count * NODE_WORDS, float32)
    return nodes, span_at(mesh.source_prims, mesh.source_words, int32)


@inline
def _prefetch_leaves(mesh: Any, tree: Any, node: int, refit: bool, step: int) -> None:
    """Prefetch one step on the way from a later node's leaves to labels, triangles and vertices."""
    positions, triangles = _arrays_of(mesh)
    source_nodes, prim_ids = _source_of(mesh, tree)
    for child in range(WIDTH if node < tree.node_count else 0):
        child_ref = child_ref_at(source_nodes, node * NODE_WORDS, child)
        if child_ref & 3 == LEAF:
            for column in range(WIDTH):
                word = _prim_id_word(
                    refit, child_ref >> 5, minimum(column, leaf_extent(child_ref)[1] - 1)
                )
                if step == 0:
                    prefetch(prim_ids, word)
                elif step == 1:
                    prefetch(triangles, prim_ids[word])
                else:
                    prefetch(positions, triangles[prim_ids[word]][column % 3])


@inline
def _fill_node(mesh: Any, tree: Any, node: int, refit: bool) -> int:
    """Gives the number of its leaves that are airy."""
    positions, all_triangles = _arrays_of(mesh)
    source_nodes, prim_ids = _source_of(mesh, tree)
    nodes, leaves, start = nodes_of(tree), leaves_of(tree), node * NODE_WORDS
    _prefetch_leaves(mesh, tree, node + 3, refit, 0)
    _prefetch_leaves(mesh, tree, node + 2, refit, 1)
    _prefetch_leaves(mesh, tree, node + 1, refit, 2)
    for row in range(start, start + NODE_WORDS, WIDTH):
        store(nodes, row, load(source_nodes, row))
    loose_leaves = 0
    for child in range(WIDTH):
        child_ref = child_ref_at(source_nodes, start, child)
        if child_ref & 3 == LEAF:
            # Lanes past the leaf's size repeat its last triangle.
            offsets = convert(minimum(lane_numbers(), leaf_extent(child_ref)[1] - 1), int64)
            triangles = prim_ids[_prim_id_word(refit, child_ref >> 5, offsets)]
            corners = _corners(positions, all_triangles, triangles)
            _fill_leaf(leaves, child_ref, triangles, corners)
            box = _box_around(*corners)
            set_child_box(nodes, start, child, box)
            area, length = half_area(box), lane(with_size(box), SIZE_LANE)
            loose_leaves += (area > LOOSE * _largest_face(*corners)) | (
                length * length > LOOSE * area
            )
            if movemask(~_can_be_hit(*corners)):
                mesh.area_changed = 1
    return loose_leaves


@inline
def _list_left_out(mesh: Any, tree: Any, refit: bool) -> None:
    positions, triangles = _arrays_of(mesh)
    source = span_at(mesh.source_prims, mesh.source_words, float32)
    count = mesh.triangle_count - tree.prim_count
    left_out = part(leaves_of(tree), tree.prim_count * TRIANGLE_WORDS, count)
    for offset in range(count):
        left_out[offset] = source[_prim_id_word(refit, tree.prim_count, offset)]
        a, b, c = _corners(positions, triangles, reinterpret(left_out[offset], int32))
        if _can_be_hit(a, b, c):
            mesh.area_changed = 1


@kernel(MESHES, BVHS, int64[::1], int64[::1], boolean, int64, int64)
def fill_leaves(
    meshes: Any, trees: Any, loose_counts: Any, ends: Any, refit: bool, start: int, end: int
) -> None:
    """Copy a range of nodes into their trees, with their leaves and the leaves' boxes."""
    index = _mesh_at(ends, start)
    while start < end:
        mesh, tree = meshes[index], trees[index]
        first = ends[index] - tree.node_count
        if start == first:
            _list_left_out(mesh, tree, refit)
        loose_leaves = 0
        for node in range(start - first, minimum(end, ends[index]) - first):
            loose_leaves += _fill_node(mesh, tree, node, refit)
        add_atomically(span_of(loose_counts), index, loose_leaves)
        start, index = ends[index], index + 1


@inline
def _area_of_children(nodes: Any, start: int) -> float:
    x = maximum(load(nodes, start + HIGH_ROWS) - load(nodes, start), 0.0)
    y = maximum(load(nodes, start + HIGH_ROWS + WIDTH) - load(nodes, start + WIDTH), 0.0)
    z = maximum(load(nodes, start + HIGH_ROWS + 2 * WIDTH) - load(nodes, start + 2 * WIDTH), 0.0)
    return reduce_add(x * y + y * z + z * x)


@kernel(BVHS, int64, int64)
def fit_nodes(trees: Any, start: int, end: int) -> None:
    """Fit each node's box to its children, from the bottom up, and measure the tree."""
    for index in range(start, end):
        tree = trees[index]
        nodes = nodes_of(tree)
        area = 0.0
        for node in range((tree.node_count - 1) * NODE_WORDS, -1, -NODE_WORDS):
            for child in range(WIDTH):
                child_ref = child_ref_at(nodes, node, child)
                if child_ref != NO_CHILD and child_ref & 3 < LEAF:
                    set_child_box(nodes, node, child, node_box(nodes, node_start(child_ref)))
            area += _area_of_children(nodes, node)
        box = node_box(nodes, 0)
        for axis in range(3):
            tree.low[axis], tree.high[axis] = lane(box, axis), -lane(box, axis + 4)
        tree.cost = area / half_area(box)
