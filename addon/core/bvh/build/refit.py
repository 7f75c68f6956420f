"""The kernels that fill a BVH's leaves from its mesh and fit its boxes, when new or deformed."""

import numpy as np
from numba import float32, int32, int64
from numpy.typing import NDArray

from ...elementwise import Number, Vec3, cross, l1_norm, select, subtract
from ...jit.kernel_cache import Kernel, inline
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
    reinterpret,
)
from ...jit.span import (
    Span,
    add_atomically,
    load,
    part,
    prefetch,
    span_at,
    span_of,
    store,
    store_first,
)
from ..aabb import (
    box_between,
    extent_of,
    half_area,
    merge_lanes,
    node_box,
    set_child_box,
    with_margin,
)
from ..node import (
    HIGH_ROWS,
    LEAF,
    NO_CHILD,
    NODE_WORDS,
    TRIANGLE_WORDS,
    BvhRecord,
    Bvhs,
    child_ref_at,
    kind_of,
    leaf_extent,
    leaf_range,
    leaves_of,
    node_start,
    nodes_of,
)
from .prim_refs import (
    ID_LANE,
    Meshes,
    MeshRecord,
    arrays_of,
    can_be_hit,
    mesh_at,
    minus_size,
    triangle_corners,
)

LOOSE = 40  # a leaf's box is loose if its area is so many times a triangle's, or it is as slender


@inline
def fill_leaf(
    leaves: Span, child_ref: int, triangles: Number, corners: tuple[Vec3, Vec3, Vec3]
) -> None:
    start, size = leaf_extent(child_ref)
    store_first(leaves, start, size, reinterpret(triangles, float32))
    for corner in range(3):
        for axis in range(3):
            store_first(leaves, start + (1 + 3 * corner + axis) * size, size, corners[corner][axis])


@inline
def _largest_face(a: Vec3, b: Vec3, c: Vec3) -> float:
    """Roughly twice the area of the largest of eight triangles."""
    return reduce_max(l1_norm(cross(subtract(b, a), subtract(c, a))))


@inline
def _prim_id_word(refit: bool, first: int, offset: Number) -> Number:
    """Where a triangle's index is: in the older BVH's leaf, or in the builder's references."""
    return select(refit, first * TRIANGLE_WORDS + offset, (first + offset) * WIDTH + ID_LANE)


@inline
def _source_of(mesh: MeshRecord, bvh: BvhRecord) -> tuple[Span, Span]:
    nodes = span_at(mesh.source_nodes, bvh.node_count * NODE_WORDS, float32)
    return nodes, span_at(mesh.source_prims, mesh.source_words, int32)


@inline
def _prefetch_leaves(mesh: MeshRecord, bvh: BvhRecord, node: int, refit: bool, step: int) -> None:
    """Prefetch one step on the way from a later node's leaves to ids, triangles and vertices."""
    positions, triangles = arrays_of(mesh)
    source_nodes, prim_ids = _source_of(mesh, bvh)
    for child in range(WIDTH if node < bvh.node_count else 0):
        child_ref = child_ref_at(source_nodes, node * NODE_WORDS, child)
        if kind_of(child_ref) == LEAF:
            first, size = leaf_range(child_ref)
            for column in range(WIDTH):
                word = _prim_id_word(refit, first, minimum(column, size - 1))
                if step == 0:
                    prefetch(prim_ids, word)
                elif step == 1:
                    prefetch(triangles, prim_ids[word])
                else:
                    prefetch(positions, triangles[prim_ids[word]][column % 3])


@inline
def _fill_node(mesh: MeshRecord, bvh: BvhRecord, node: int, refit: bool) -> int:
    """Gives the number of its leaves that are loose."""
    positions, all_triangles = arrays_of(mesh)
    source_nodes, prim_ids = _source_of(mesh, bvh)
    nodes, leaves, start = nodes_of(bvh), leaves_of(bvh), node * NODE_WORDS
    # Copy the node, with later nodes' data on its way.
    _prefetch_leaves(mesh, bvh, node + 3, refit, 0)
    _prefetch_leaves(mesh, bvh, node + 2, refit, 1)
    _prefetch_leaves(mesh, bvh, node + 1, refit, 2)
    for row in range(start, start + NODE_WORDS, WIDTH):
        store(nodes, row, load(source_nodes, row))
    # Fill each of its leaves, and fit the box of that.
    loose_leaves = 0
    for child in range(WIDTH):
        child_ref = child_ref_at(source_nodes, start, child)
        if kind_of(child_ref) == LEAF:
            # Lanes past the leaf's size repeat its last triangle.
            first, size = leaf_range(child_ref)
            offsets = convert(minimum(lane_numbers(), size - 1), int64)
            triangles = prim_ids[_prim_id_word(refit, first, offsets)]
            corners = triangle_corners(positions, all_triangles, triangles)
            fill_leaf(leaves, child_ref, triangles, corners)
            box = with_margin(box_between(*merge_lanes(extent_of(*corners))))
            set_child_box(nodes, start, child, box)
            area, length = half_area(box), minus_size(box)
            loose_leaves += (area > LOOSE * _largest_face(*corners)) | (
                length * length > LOOSE * area
            )
            if movemask(~can_be_hit(*corners)):
                mesh.area_changed = 1
    return loose_leaves


@inline
def _list_left_out(mesh: MeshRecord, bvh: BvhRecord, refit: bool) -> None:
    positions, triangles = arrays_of(mesh)
    source = span_at(mesh.source_prims, mesh.source_words, float32)
    count = mesh.triangle_count - bvh.prim_count
    left_out = part(leaves_of(bvh), bvh.prim_count * TRIANGLE_WORDS, count)
    for offset in range(count):
        left_out[offset] = source[_prim_id_word(refit, bvh.prim_count, offset)]
        a, b, c = triangle_corners(positions, triangles, reinterpret(left_out[offset], int32))
        if can_be_hit(a, b, c):
            mesh.area_changed = 1


@Kernel
def fill_leaves(
    meshes: Meshes,
    bvhs: Bvhs,
    loose_counts: NDArray[np.int64],
    ends: NDArray[np.int64],
    refit: bool,
    start: int,
    end: int,
) -> None:
    """Copy a range of nodes into their BVHs, with their leaves and the leaves' boxes."""
    index = mesh_at(ends, start)
    while start < end:
        mesh, bvh = meshes[index], bvhs[index]
        first = ends[index] - bvh.node_count
        if start == first:
            _list_left_out(mesh, bvh, refit)
        loose_leaves = 0
        for node in range(start - first, minimum(end, ends[index]) - first):
            loose_leaves += _fill_node(mesh, bvh, node, refit)
        add_atomically(span_of(loose_counts), index, loose_leaves)
        start, index = ends[index], index + 1


@inline
def _area_of_children(nodes: Span, start: int) -> float:
    x = maximum(load(nodes, start + HIGH_ROWS) - load(nodes, start), 0.0)
    y = maximum(load(nodes, start + HIGH_ROWS + WIDTH) - load(nodes, start + WIDTH), 0.0)
    z = maximum(load(nodes, start + HIGH_ROWS + 2 * WIDTH) - load(nodes, start + 2 * WIDTH), 0.0)
    return reduce_add(x * y + y * z + z * x)


@Kernel
def fit_nodes(bvhs: Bvhs, start: int, end: int) -> None:
    """Fit each node's box to its children, from the bottom up, and measure the BVH."""
    for index in range(start, end):
        bvh = bvhs[index]
        nodes = nodes_of(bvh)
        area = 0.0
        for node in range((bvh.node_count - 1) * NODE_WORDS, -1, -NODE_WORDS):
            for child in range(WIDTH):
                child_ref = child_ref_at(nodes, node, child)
                if child_ref != NO_CHILD and kind_of(child_ref) < LEAF:
                    set_child_box(nodes, node, child, node_box(nodes, node_start(child_ref)))
            area += _area_of_children(nodes, node)
        box = node_box(nodes, 0)
        for axis in range(3):
            bvh.low[axis], bvh.high[axis] = lane(box, axis), -lane(box, axis + 4)
        bvh.cost = area / half_area(box)
