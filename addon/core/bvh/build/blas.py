"""Building and refitting the trees of meshes, any number of them in one pass of each kernel."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...geometry import Geometry
from ...jit.parallel import aligned_empty, run_shared
from ...jit.simd import WIDTH
from ..node import MESH_NODE, NODE_WORDS, TREE, TRIANGLE_WORDS
from . import refit
from .driver import Tree, addresses_of, allocate, as_trees, grow, records_of

# A refitted tree is built anew once it costs this many times what it did when built.
WORN_OUT = 2.0
# Meshes are built in groups of about this many triangles, which bounds the working memory.
GROUP_TRIANGLES = 1 << 18


def give_trees(geometries: Sequence[Geometry], threads: int) -> None:
    """See that each geometry has a tree."""
    bare = [each for each in dict.fromkeys(geometries) if each.tree is None]
    if deformed := [each for each in bare if each.tree_to_refit is not None]:
        _refit(deformed, threads)
    bare = [each for each in bare if each.tree is None]
    ends = np.cumsum([len(each.triangles) for each in bare], dtype=np.int64)
    starts = np.flatnonzero(np.diff(ends // (GROUP_TRIANGLES * threads), prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(bare)]):
        _build(bare[start:end], threads)


def _table_of(geometries: Sequence[Geometry]) -> NDArray[Any]:
    positions = [each.positions for each in geometries]
    triangles = [each.triangles for each in geometries]
    meshes = np.zeros(len(geometries), refit.MESH)
    meshes["positions"], meshes["vertex_count"] = addresses_of(positions), list(map(len, positions))
    meshes["triangles"] = addresses_of(triangles)
    meshes["triangle_count"] = list(map(len, triangles))
    return meshes


def _build(geometries: Sequence[Geometry], threads: int, find_repeats: bool = True) -> None:
    meshes = _table_of(geometries)
    counts = meshes["triangle_count"].copy()
    ends = counts.cumsum()
    items = aligned_empty(ends[-1] * WIDTH, np.float32)
    run_shared(refit.list_triangles, (meshes, ends, items), int(ends[-1]), 16384, threads)
    plots, nodes, node_counts = grow(items, counts, 3, MESH_NODE, threads)
    meshes["source_nodes"] = nodes.ctypes.data + 4 * NODE_WORDS * plots["first_node"]
    meshes["source_items"] = items.ctypes.data + 4 * WIDTH * plots["first_item"]
    meshes["source_words"] = WIDTH * counts

    records = np.zeros(len(meshes), TREE)
    records["node_count"], records["item_count"] = node_counts, plots["item_count"]
    # The spare words let the last leaf be loaded eight lanes wide.
    records["leaf_words"] = (TRIANGLE_WORDS - 1) * plots["item_count"] + counts + WIDTH
    trees = as_trees(_fill(meshes, records, False, threads), records, records["cost"])
    for index in np.flatnonzero(plots["has_clump"]).tolist() if find_repeats else ():
        trees[index] = _tree_without_repeats(geometries[index], threads)
    for geometry, tree in zip(geometries, trees, strict=True):
        geometry.tree, geometry.clusters = tree, None  # clicks go through the tree from now on


def _tree_without_repeats(geometry: Geometry, threads: int) -> Tree:
    """A ray must test all the triangles in one place, but an exact repeat only ever loses a tie."""
    corners = geometry.positions.take(geometry.triangles, axis=0).reshape(-1, 9)
    _, firsts = np.unique(corners.view(f"V{corners[0].nbytes}"), return_index=True)
    triangles = np.zeros_like(geometry.triangles)  # three times the same corner is no area
    triangles[firsts] = geometry.triangles[firsts]
    thinned = Geometry(geometry.positions, triangles)
    _build([thinned], threads, find_repeats=False)
    return thinned.tree


def _refit(geometries: Sequence[Geometry], threads: int) -> None:
    """Give each geometry its predecessor's tree with new boxes, where that is still a good tree."""
    meshes = _table_of(geometries)
    older = [each.tree_to_refit for each in geometries]
    records = records_of(older)
    meshes["source_nodes"] = records["address"]
    meshes["source_items"] = records["address"] + 4 * NODE_WORDS * records["node_count"]
    meshes["source_words"] = records["leaf_words"]
    unsliced = {
        index: _empty_nodes(tree.plain_links)
        for index, tree in enumerate(older)
        if tree.plain_links is not None
    }
    for index, nodes in unsliced.items():
        meshes["source_nodes"][index], records["node_count"][index] = nodes.ctypes.data, len(nodes)
    memories = _fill(meshes, records, True, threads)

    costs = np.array([tree.cost_when_built for tree in older])
    spoilt = (meshes["area_changed"] != 0) | (records["cost"] > WORN_OUT * costs)
    trees = as_trees(memories, records, costs)
    for geometry, tree, is_spoilt in zip(geometries, trees, spoilt.tolist(), strict=True):
        geometry.tree, geometry.tree_to_refit = None if is_spoilt else tree, None


def _empty_nodes(links: NDArray[np.float32]) -> NDArray[np.float32]:
    nodes = np.empty((len(links), NODE_WORDS // WIDTH, WIDTH), np.float32)
    nodes[:, :3], nodes[:, 3:6], nodes[:, 6] = np.inf, -np.inf, links
    return nodes


def _fill(meshes: NDArray[Any], records: NDArray[Any], refitting: bool, threads: int) -> list[Any]:
    """Allocate and fill each tree's memory. The records are completed in place."""
    memories = allocate(records)
    ends = records["node_count"].cumsum()
    node_count = int(ends[-1])
    airy = np.zeros_like(ends)
    run_shared(
        refit.fill_leaves, (meshes, records, airy, ends, refitting), node_count, 512, threads
    )
    records["airy_leaves"] = airy
    run_shared(refit.fit_nodes, (records,), len(ends), 1 + 8192 * len(ends) // node_count, threads)
    return memories
