"""Primitive references, which are all that the builder sees: a box and an id in eight lanes.

A kernel takes its work as one range over all the meshes laid end to end, so that one huge mesh and
ten thousand small ones divide among threads alike.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import float32, int32, int64
from numpy.typing import NDArray

from ...elementwise import Mask, Number, Vec3, select, sqrt
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, lane, minimum, reinterpret, widen
from ...jit.span import Span, span_of, store, triples_at
from ...triangle import has_area
from ..aabb import Box, box_between, empty_box, swap_corners, with_lane

ID_LANE = 3
# Holds the size's fourth root, so that beside a vast primitive the others still fall in different
# bins. It is negated, so that a union has that of its largest member.
SIZE_LANE = 7

MESH = np.dtype(
    [
        ("positions", np.int64),
        ("vertex_count", np.int64),
        ("triangles", np.int64),
        ("triangle_count", np.int64),
        # Where a BVH's shape comes from: the builder's nodes and references, or an older BVH.
        ("source_nodes", np.int64),
        ("source_prims", np.int64),
        ("source_words", np.int64),
        ("area_changed", np.int64),  # has a triangle gained or lost its area since that BVH?
    ],
    align=True,
)
Meshes = Annotated[NDArray[Any], MESH]
MeshRecord: TypeAlias = Any  # one MESH


def prim_refs_of(
    ids: NDArray[np.integer], low: NDArray[np.float32], high: NDArray[np.float32]
) -> NDArray[np.float32]:
    """One row for each box, from corners of shape (3, N)."""
    columns = np.empty((WIDTH, len(ids)), np.float32)
    columns[:3], columns[4:7] = low, -high
    columns[SIZE_LANE] = -np.sqrt(np.sqrt(abs(high - low).sum(axis=0)))
    columns[ID_LANE].view(np.uint32)[:] = ids
    return np.ascontiguousarray(columns.T)


def half_areas(sides: NDArray[Any]) -> NDArray[np.float64]:
    x, y, z = sides.astype(np.float64).clip(0).T
    return x * y + y * z + z * x


@inline
def minus_size(box: Box) -> float:
    sides = box + swap_corners(box, box)
    return lane(sides, 0) + lane(sides, 1) + lane(sides, 2)


@inline
def make_prim_ref(box: Box, prim_id: int) -> Number:
    """An empty box stays empty."""
    minus = minus_size(box)
    sized = with_lane(box, SIZE_LANE, select(minus > 0, minus, -sqrt(sqrt(-minus))))
    return with_lane(sized, ID_LANE, reinterpret(int32(prim_id), float32))


@inline
def box_of(prim_ref: Number) -> Box:
    return with_lane(prim_ref, ID_LANE, float32(0.0))


@Kernel
def address_of(table: Annotated[NDArray[Any], float32[:, :]]) -> int:
    """For any table of 32-bit numbers, several times quicker than `table.ctypes.data`."""
    rows, columns = table.shape
    if (rows > 1 and table.strides[0] != 4 * columns) or (rows > 0 and table.strides[1] != 4):
        raise ValueError("A geometry's arrays must be in C order")
    return int64(table.ctypes.data)


@inline
def mesh_at(ends: NDArray[np.int64], position: int) -> int:
    """Bisect for the mesh whose share of the work holds this position."""
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if ends[middle] > position else (middle + 1, high)
    return low


@inline
def arrays_of(mesh: MeshRecord) -> tuple[Span, Span]:
    positions = triples_at(mesh.positions, mesh.vertex_count, float32)
    return positions, triples_at(mesh.triangles, mesh.triangle_count, int32)


@inline
def triangle_corners(positions: Span, triangles: Span, triangle: Number) -> tuple[Vec3, Vec3, Vec3]:
    a, b, c = triangles[triangle]
    return positions[a], positions[b], positions[c]


@inline
def can_be_hit(a: Vec3, b: Vec3, c: Vec3) -> Mask:
    return has_area(widen(a), widen(b), widen(c))


@inline
def _triangle_box(a: Vec3, b: Vec3, c: Vec3) -> Box:
    return minimum(minimum(box_between(a, a), box_between(b, b)), box_between(c, c))


@Kernel
def list_triangles(
    meshes: Meshes,
    ends: NDArray[np.int64],
    prim_refs: NDArray[np.float32],
    start: int,
    end: int,
) -> None:
    """A triangle without area gets an empty box."""
    index = mesh_at(ends, start)
    while start < end:
        positions, triangles = arrays_of(meshes[index])
        first = ends[index] - meshes[index].triangle_count
        for prim_ref in range(start, minimum(end, ends[index])):
            a, b, c = triangle_corners(positions, triangles, prim_ref - first)
            box = _triangle_box(a, b, c) if can_be_hit(a, b, c) else empty_box()
            store(span_of(prim_refs), prim_ref * WIDTH, make_prim_ref(box, prim_ref - first))
        start, index = ends[index], index + 1
