"""The kernels that read meshes: boxes for the builder, corners for the leaves, and refitting.

Each takes its work as one range over all the meshes laid end to end, so that one huge mesh and
ten thousand small ones divide among threads alike.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, from_dtype, int32, int64

from ...elementwise import Mask, Number, Vec3, cross, select, subtract
from ...jit.kernel_cache import array_of, inline, kernel
from ...jit.simd import (
    WIDTH,
    bits,
    convert,
    highest,
    lane,
    lane_numbers,
    lowest,
    maximum,
    minimum,
    reinterpret,
    repeat,
    total,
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
    HIGH_ROWS,
    LEAF,
    NO_CHILD,
    NODE_WORDS,
    TREES,
    TRIANGLE_WORDS,
    child_link,
    leaf_extent,
    leaves_of,
    node_start,
    nodes_of,
)
from .binned_sah import LABEL_LANE, with_size
from .instance_refs import size_of

AIRY = 40  # a leaf is airy if its box is this many times as large as any of its triangles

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
def _fill_leaf(leaves: Any, link: int, triangles: Number, corners: Any) -> None:
    start, size = leaf_extent(link)
    store_first(leaves, start, size, reinterpret(triangles, float32))
    for corner in range(3):
        for axis in range(3):
            store_first(leaves, start + (1 + 3 * corner + axis) * size, size, corners[corner][axis])


@inline
def _box_around(a: Vec3, b: Vec3, c: Vec3) -> Box:
    """The box around all eight triangles."""
    box = repeat(float32(0.0))
    for axis in range(3):
        box = with_lane(box, axis, lowest(minimum(minimum(a[axis], b[axis]), c[axis])))
        box = with_lane(box, axis + 4, -highest(maximum(maximum(a[axis], b[axis]), c[axis])))
    return with_margin(box)


@inline
def _largest_face(a: Vec3, b: Vec3, c: Vec3) -> float:
    """Roughly twice the area of the largest of eight triangles."""
    return highest(size_of(cross(subtract(b, a), subtract(c, a))))


@inline
def _label_word(refit: bool, first: int, offset: Number) -> Number:
    """Where a triangle's index is: in the older tree's leaf, or in the builder's items."""
    return select(refit, first * TRIANGLE_WORDS + offset, (first + offset) * WIDTH + LABEL_LANE)


@inline
def _source_of(mesh: Any, tree: Any) -> tuple[Any, Any]:
    nodes = span_at(mesh.source_nodes, tree.node_count * NODE_WORDS, float32)
    return nodes, span_at(mesh.source_items, mesh.source_words, int32)


@inline
def _send_ahead(mesh: Any, tree: Any, node: int, refit: bool, step: int) -> None:
    """Prefetch one step on the way from a later node's leaves to labels, triangles and vertices."""
    positions, triangles = _arrays_of(mesh)
    source_nodes, labels = _source_of(mesh, tree)
    for child in range(WIDTH if node < tree.node_count else 0):
        link = child_link(source_nodes, node * NODE_WORDS, child)
        if link & 3 == LEAF:
            for column in range(WIDTH):
                word = _label_word(refit, link >> 5, minimum(column, leaf_extent(link)[1] - 1))
                if step == 0:
                    prefetch(labels, word)
                elif step == 1:
                    prefetch(triangles, labels[word])
                else:
                    prefetch(positions, triangles[labels[word]][column % 3])


@inline
def _fill_node(mesh: Any, tree: Any, node: int, refit: bool) -> int:
    """Gives the number of its leaves that are airy."""
    positions, all_triangles = _arrays_of(mesh)
    source_nodes, labels = _source_of(mesh, tree)
    nodes, leaves, start = nodes_of(tree), leaves_of(tree), node * NODE_WORDS
    _send_ahead(mesh, tree, node + 3, refit, 0)
    _send_ahead(mesh, tree, node + 2, refit, 1)
    _send_ahead(mesh, tree, node + 1, refit, 2)
    for row in range(start, start + NODE_WORDS, WIDTH):
        store(nodes, row, load(source_nodes, row))
    airy = 0
    for child in range(WIDTH):
        link = child_link(source_nodes, start, child)
        if link & 3 == LEAF:
            # Lanes past the leaf's size repeat its last triangle.
            offsets = convert(minimum(lane_numbers(), leaf_extent(link)[1] - 1), int64)
            triangles = labels[_label_word(refit, link >> 5, offsets)]
            corners = _corners(positions, all_triangles, triangles)
            _fill_leaf(leaves, link, triangles, corners)
            box = _box_around(*corners)
            set_child_box(nodes, start, child, box)
            airy += half_area(box) > AIRY * _largest_face(*corners)
            if bits(~_can_be_hit(*corners)):
                mesh.area_changed = 1
    return airy


@inline
def _list_left_out(mesh: Any, tree: Any, refit: bool) -> None:
    positions, triangles = _arrays_of(mesh)
    source = span_at(mesh.source_items, mesh.source_words, float32)
    count = mesh.triangle_count - tree.item_count
    left_out = part(leaves_of(tree), tree.item_count * TRIANGLE_WORDS, count)
    for offset in range(count):
        left_out[offset] = source[_label_word(refit, tree.item_count, offset)]
        a, b, c = _corners(positions, triangles, reinterpret(left_out[offset], int32))
        if _can_be_hit(a, b, c):
            mesh.area_changed = 1


@kernel(MESHES, TREES, int64[::1], int64[::1], boolean, int64, int64)
def fill_leaves(
    meshes: Any, trees: Any, airy_counts: Any, ends: Any, refit: bool, start: int, end: int
) -> None:
    """Copy a range of nodes into their trees, with their leaves and the leaves' boxes."""
    index = _mesh_at(ends, start)
    while start < end:
        mesh, tree = meshes[index], trees[index]
        first = ends[index] - tree.node_count
        if start == first:
            _list_left_out(mesh, tree, refit)
        airy = 0
        for node in range(start - first, minimum(end, ends[index]) - first):
            airy += _fill_node(mesh, tree, node, refit)
        add_atomically(span_of(airy_counts), index, airy)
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
