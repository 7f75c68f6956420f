"""The kernels that read meshes: boxes for the builder, corners for the leaves, and refitting.

Each takes its work as one range over all the meshes laid end to end, so that one huge mesh and
ten thousand small ones divide among threads alike.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, from_dtype, int32, int64

from ..elementwise import Vec3, select
from ..triangle import has_area
from .boxes import (
    Box,
    box_between,
    empty_box,
    half_area,
    node_box,
    set_child_box,
    with_lane,
    with_margin,
)
from .compiler import array_of, inline, kernel
from .lanes import WIDTH, bits, lane, lane_numbers, maximum, minimum, reinterpret, total
from .layout import (
    HIGH_ROWS,
    LEAF,
    NO_CHILD,
    NODE_WORDS,
    TREES,
    TRIANGLE_WORDS,
    child_link,
    leaf_extent,
    leaves_of,
    load_corners,
    node_start,
    nodes_of,
)
from .spans import load, part, span_at, span_of, store
from .splitting import LABEL_LANE, with_size

MESH = np.dtype(
    [
        ("positions", np.int64),
        ("vertex_count", np.int64),
        ("triangles", np.int64),
        ("triangle_count", np.int64),
        # Where a tree's shape comes from: the builder's nodes and items, or an older tree.
        ("source_nodes", np.int64),
        ("source_items", np.int64),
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
    positions = span_at(mesh.positions, 3 * mesh.vertex_count, float32)
    return positions, span_at(mesh.triangles, 3 * mesh.triangle_count, int32)


@inline
def _vertex(positions: Any, index: int) -> Vec3:
    return positions[3 * index], positions[3 * index + 1], positions[3 * index + 2]


@inline
def _corners(positions: Any, triangles: Any, triangle: int) -> tuple[Vec3, Vec3, Vec3]:
    a, b, c = _vertex(triangles, triangle)
    return _vertex(positions, a), _vertex(positions, b), _vertex(positions, c)


@inline
def _widen(point: Vec3) -> Vec3:
    return float64(point[0]), float64(point[1]), float64(point[2])


@inline
def _can_be_hit(a: Vec3, b: Vec3, c: Vec3) -> bool:
    return has_area(_widen(a), _widen(b), _widen(c))


@inline
def _triangle_box(a: Vec3, b: Vec3, c: Vec3) -> Box:
    return minimum(minimum(box_between(a, a), box_between(b, b)), box_between(c, c))


@kernel(MESHES, int64[::1], float32[::1], int64, int64)
def list_triangles(meshes: Any, ends: Any, items: Any, start: int, end: int) -> None:
    """Make an item of each triangle, with an empty box if it has no area."""
    index = _mesh_at(ends, start)
    while start < end:
        positions, triangles = _arrays_of(meshes[index])
        first = ends[index] - meshes[index].triangle_count
        for item in range(start, minimum(end, ends[index])):
            a, b, c = _corners(positions, triangles, item - first)
            box = with_size(_triangle_box(a, b, c)) if _can_be_hit(a, b, c) else empty_box()
            label = reinterpret(int32(item - first), float32)
            store(span_of(items), item * WIDTH, with_lane(box, LABEL_LANE, label))
        start, index = ends[index], index + 1


@inline
def _fill_leaf(leaves: Any, start: int, size: int, positions: Any, triangles: Any) -> Box:
    """Given the leaf's row of indices, write its corners, and give the box around them."""
    box = empty_box()
    for column in range(start, start + size):
        a, b, c = _corners(positions, triangles, reinterpret(leaves[column], int32))
        box = minimum(_triangle_box(a, b, c), box)
        for axis in range(3):
            leaves[column + (1 + axis) * size] = a[axis]
            leaves[column + (4 + axis) * size] = b[axis]
            leaves[column + (7 + axis) * size] = c[axis]
    return with_margin(box)


@inline
def _all_have_area(leaves: Any, link: int) -> bool:
    start, size = leaf_extent(link)
    a, b, c = load_corners(leaves, start, size)
    return bits(~has_area(a, b, c) & (lane_numbers() < size)) == 0


@inline
def _source_label(source: Any, refit: bool, first: int, offset: int) -> float:
    """The index of a triangle, from the older tree's leaf or from the builder's items."""
    in_leaf = first * TRIANGLE_WORDS + offset
    return source[select(refit, in_leaf, (first + offset) * WIDTH + LABEL_LANE)]


@inline
def _fill_node(mesh: Any, tree: Any, start: int, refit: bool) -> None:
    positions, triangles = _arrays_of(mesh)
    nodes, leaves = nodes_of(tree), leaves_of(tree)
    source_nodes = span_at(mesh.source_nodes, tree.node_count * NODE_WORDS, float32)
    source = span_at(mesh.source_items, mesh.source_words, float32)
    for row in range(start, start + NODE_WORDS, WIDTH):
        store(nodes, row, load(source_nodes, row))
    for child in range(WIDTH):
        link = child_link(source_nodes, start, child)
        if link & 3 == LEAF:
            leaf, size = leaf_extent(link)
            for offset in range(size):
                leaves[leaf + offset] = _source_label(source, refit, link >> 5, offset)
            set_child_box(nodes, start, child, _fill_leaf(leaves, leaf, size, positions, triangles))
    for child in range(WIDTH if refit else 0):
        link = child_link(source_nodes, start, child)
        if link & 3 == LEAF and not _all_have_area(leaves, link):
            mesh.area_changed = 1


@inline
def _list_left_out(mesh: Any, tree: Any, refit: bool) -> None:
    positions, triangles = _arrays_of(mesh)
    source = span_at(mesh.source_items, mesh.source_words, float32)
    count = mesh.triangle_count - tree.item_count
    left_out = part(leaves_of(tree), tree.item_count * TRIANGLE_WORDS, count)
    for offset in range(count):
        left_out[offset] = _source_label(source, refit, tree.item_count, offset)
        a, b, c = _corners(positions, triangles, reinterpret(left_out[offset], int32))
        if _can_be_hit(a, b, c):
            mesh.area_changed = 1


@kernel(MESHES, TREES, int64[::1], boolean, int64, int64)
def fill_leaves(meshes: Any, trees: Any, ends: Any, refit: bool, start: int, end: int) -> None:
    """Copy a range of nodes into their trees, with their leaves and the leaves' boxes."""
    index = _mesh_at(ends, start)
    while start < end:
        mesh, tree = meshes[index], trees[index]
        first = ends[index] - tree.node_count
        if start == first:
            _list_left_out(mesh, tree, refit)
        for node in range(start - first, minimum(end, ends[index]) - first):
            _fill_node(mesh, tree, node * NODE_WORDS, refit)
        start, index = ends[index], index + 1


@inline
def _area_of_children(nodes: Any, start: int) -> float:
    x = maximum(load(nodes, start + HIGH_ROWS) - load(nodes, start), 0.0)
    y = maximum(load(nodes, start + HIGH_ROWS + WIDTH) - load(nodes, start + WIDTH), 0.0)
    z = maximum(load(nodes, start + HIGH_ROWS + 2 * WIDTH) - load(nodes, start + 2 * WIDTH), 0.0)
    return total(x * y + y * z + z * x)


@kernel(TREES, int64, int64)
def fit_nodes(trees: Any, start: int, end: int) -> None:
    """Fit each node's box to its children, from the bottom up, and measure the tree."""
    for index in range(start, end):
        tree = trees[index]
        nodes = nodes_of(tree)
        area = 0.0
        for node in range((tree.node_count - 1) * NODE_WORDS, -1, -NODE_WORDS):
            for child in range(WIDTH):
                link = child_link(nodes, node, child)
                if link != NO_CHILD and link & 3 < LEAF:
                    set_child_box(nodes, node, child, node_box(nodes, node_start(link)))
            area += _area_of_children(nodes, node)
        box = node_box(nodes, 0)
        for axis in range(3):
            tree.low[axis], tree.high[axis] = lane(box, axis), -lane(box, axis + 4)
        tree.cost = area / half_area(box)
