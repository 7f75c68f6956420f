"""Building and refitting the BVHs of meshes, any number of them in one pass of each kernel."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...geometry import Geometry
from ...jit.parallel import aligned_empty, run_shared
from ...jit.simd import WIDTH
from ..node import BLAS_NODE, BVH, NODE, NODE_WORDS, TRIANGLE_WORDS, leaves_address
from . import refit
from .driver import Bvh, addresses_of, allocate, as_bvhs, build, records_of
from .prim_refs import MESH, list_triangles

# A refitted BVH is built anew once it costs this many times what it did when built.
MAX_SAH_GROWTH = 2.0
# Meshes are built in groups of about this many triangles, which bounds the working memory.
GROUP_TRIANGLES = 1 << 18


def ensure_blas(geometries: Sequence[Geometry], threads: int) -> list[Bvh]:
    """Each geometry's BLAS, which is built or refitted if need be."""
    unbuilt = [each for each in dict.fromkeys(geometries) if each.accel.blas is None]
    if deformed := [each for each in unbuilt if each.accel.blas_to_refit is not None]:
        _refit(deformed, threads)
    unbuilt = [each for each in unbuilt if each.accel.blas is None]
    ends = np.cumsum([len(each.triangles) for each in unbuilt], dtype=np.int64)
    starts = np.flatnonzero(np.diff(ends // (GROUP_TRIANGLES * threads), prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(unbuilt)]):
        _build(unbuilt[start:end], threads)
    return [each.accel.blas for each in geometries if each.accel.blas]


def _table_of(geometries: Sequence[Geometry]) -> NDArray[Any]:
    positions = [each.positions for each in geometries]
    triangles = [each.triangles for each in geometries]
    meshes = np.zeros(len(geometries), MESH)
    meshes["positions"], meshes["vertex_count"] = addresses_of(positions), list(map(len, positions))
    meshes["triangles"] = addresses_of(triangles)
    meshes["triangle_count"] = list(map(len, triangles))
    return meshes


def _build(geometries: Sequence[Geometry], threads: int, find_copies: bool = True) -> None:
    meshes = _table_of(geometries)
    counts = meshes["triangle_count"].copy()
    ends = counts.cumsum()
    prim_refs = aligned_empty(ends[-1] * WIDTH, np.float32)
    run_shared(list_triangles, (meshes, ends, prim_refs), int(ends[-1]), 16384, threads)
    jobs, nodes, node_counts = build(prim_refs, counts, 3, BLAS_NODE, threads)
    meshes["source_nodes"] = nodes.ctypes.data + 4 * NODE_WORDS * jobs["first_node"]
    meshes["source_prims"] = prim_refs.ctypes.data + 4 * WIDTH * jobs["first_prim"]
    meshes["source_words"] = WIDTH * counts

    records = np.zeros(len(meshes), BVH)
    records["node_count"], records["prim_count"] = node_counts, jobs["prim_count"]
    # The spare words let the last leaf be loaded eight lanes wide.
    records["leaf_words"] = (TRIANGLE_WORDS - 1) * jobs["prim_count"] + counts + WIDTH
    bvhs = as_bvhs(_fill(meshes, records, False, threads), records, records["cost"])
    for index in np.flatnonzero(jobs["has_coincident"]).tolist() if find_copies else ():
        bvhs[index] = _blas_without_copies(geometries[index], threads)
    for geometry, bvh in zip(geometries, bvhs, strict=True):
        geometry.accel.blas = bvh


def _blas_without_copies(geometry: Geometry, threads: int) -> Bvh:
    """A ray must test all the triangles in one place, so leave out all but the first of copies."""
    corners = geometry.positions.take(geometry.triangles, axis=0).reshape(-1, 9)
    keys = corners.view(f"V{corners[0].nbytes}").ravel()
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    earlier, later = order[repeats], order[repeats + 1]
    steps = np.zeros(len(keys), np.int32)
    steps[earlier] = later - earlier
    thinned = geometry.without(np.bincount(later, minlength=len(keys)) > 0)
    _build([thinned], threads, find_copies=False)
    (blas,) = ensure_blas([thinned], threads)
    return blas._replace(copy_steps=steps)


def _refit(geometries: Sequence[Geometry], threads: int) -> None:
    """Give each geometry its predecessor's BVH with new boxes, where that is still a good BVH."""
    meshes = _table_of(geometries)
    older = [blas for each in geometries if (blas := each.accel.blas_to_refit)]
    records = records_of(older)
    meshes["source_nodes"] = records["address"]
    meshes["source_prims"] = leaves_address(records)
    meshes["source_words"] = records["leaf_words"]
    unsliced = {
        index: _empty_nodes(bvh.unsplit_refs)
        for index, bvh in enumerate(older)
        if bvh.unsplit_refs is not None
    }
    for index, nodes in unsliced.items():
        meshes["source_nodes"][index], records["node_count"][index] = nodes.ctypes.data, len(nodes)
    memories = _fill(meshes, records, True, threads)

    costs = np.array([bvh.cost_when_built for bvh in older])
    # Copies that were left out count as having gained area.
    needs_rebuild = (meshes["area_changed"] != 0) | (records["cost"] > MAX_SAH_GROWTH * costs)
    bvhs = as_bvhs(memories, records, costs)
    for geometry, bvh, rebuild in zip(geometries, bvhs, needs_rebuild.tolist(), strict=True):
        geometry.accel.blas, geometry.accel.blas_to_refit = None if rebuild else bvh, None


def _empty_nodes(child_refs: NDArray[np.uint32]) -> NDArray[Any]:
    nodes = np.empty(len(child_refs), NODE)
    nodes["low"], nodes["high"], nodes["refs"] = np.inf, -np.inf, child_refs
    return nodes


def _fill(meshes: NDArray[Any], records: NDArray[Any], refitting: bool, threads: int) -> list[Any]:
    """Allocate and fill each BVH's memory. The records are completed in place."""
    memories = allocate(records)
    ends = records["node_count"].cumsum()
    node_count = int(ends[-1])
    loose_leaves = np.zeros_like(ends)
    arguments = (meshes, records, loose_leaves, ends, refitting)
    run_shared(refit.fill_leaves, arguments, node_count, 512, threads)
    records["loose_leaves"] = loose_leaves
    run_shared(refit.fit_nodes, (records,), len(ends), 1 + 8192 * len(ends) // node_count, threads)
    return memories
