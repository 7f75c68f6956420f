"""Making and keeping the trees of a world: built, refitted, and freed with what they index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import Geometry
from ..world import World
from . import fitting, growing
from .arguments import Scene
from .lanes import WIDTH
from .layout import (
    INSTANCE,
    MAX_ITEMS,
    MESH_NODE,
    NODE_WORDS,
    TREE,
    TRIANGLE_WORDS,
    WORLD_NODE,
    make_link,
)
from .spans import CACHE_LINE
from .splitting import LABEL_LANE
from .threads import aligned_empty, share

# A refitted tree is built anew once it costs this many times what it did when built.
WORN_OUT = 2.0
# Meshes are built in groups of about this many triangles, which bounds the working memory.
GROUP_TRIANGLES = 1 << 21


class Tree(NamedTuple):
    memory: NDArray[Any]
    record: bytes  # one TREE, which points into the memory
    cost_when_built: float


class WorldTree(NamedTuple):
    scene: Scene
    trees: list[Tree]  # keeps alive all that the scene points into


class Grown(NamedTuple):
    plots: NDArray[Any]
    nodes: NDArray[np.float32]
    node_counts: NDArray[np.int64]


def scene_of(world: World, threads: int) -> Scene:
    """The world as the kernels take it, with whatever trees it still lacked."""
    if world.tree is None:
        bare = list(dict.fromkeys(each for each in world.geometries if each.tree is None))
        _refit([each for each in bare if each.tree_to_refit is not None], threads)
        for group in _groups([each for each in bare if each.tree is None]):
            _build(group, threads)
        trees = [each.tree for each in world.geometries]
        trees.append(_instance_tree(world, _records(trees), threads))
        one_sided = np.ascontiguousarray(world.one_sided, np.bool_)
        scene = Scene(_records(trees), world.geometry_index, world.inverses, one_sided)
        world.tree = WorldTree(scene, trees)
    return world.tree.scene


def _records(trees: Sequence[Tree]) -> NDArray[Any]:
    return np.frombuffer(bytearray().join([tree.record for tree in trees]), TREE)


def _groups(geometries: list[Geometry]) -> list[list[Geometry]]:
    ends = np.cumsum([len(each.triangles) for each in geometries])
    starts = np.flatnonzero(np.diff(ends // GROUP_TRIANGLES, prepend=-1)).tolist()
    return [geometries[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False)]


def _addresses(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    return np.array([each.ctypes.data for each in arrays], np.int64)


def _mesh_table(geometries: Sequence[Geometry]) -> NDArray[Any]:
    for each in geometries:
        each.positions = np.ascontiguousarray(each.positions, np.float32)
        each.triangles = np.ascontiguousarray(each.triangles, np.int32)
    meshes = np.zeros(len(geometries), fitting.MESH)
    meshes["positions"] = _addresses([each.positions for each in geometries])
    meshes["triangles"] = _addresses([each.triangles for each in geometries])
    meshes["vertex_count"] = [len(each.positions) for each in geometries]
    meshes["triangle_count"] = [len(each.triangles) for each in geometries]
    return meshes


def _grow(
    items: NDArray[np.float32], counts: NDArray[np.int64], leaf_shift: int, kind: int, threads: int
) -> Grown:
    """Grow a tree over each run of items, in rounds: large jobs hand smaller ones back."""
    if counts.max() > MAX_ITEMS:
        raise ValueError(f"A batch can search at most {MAX_ITEMS:,} triangles in one mesh")
    plots = np.zeros(len(counts), growing.PLOT)
    plots["item_count"], plots["first_item"] = counts, counts.cumsum() - counts
    room = counts // (4 if leaf_shift else 1) + 1
    plots["node_room"], plots["first_node"] = room, room.cumsum() - room
    plots["leaf_shift"], plots["node_kind"] = leaf_shift, kind
    grown = Grown(plots, aligned_empty(room.sum() * NODE_WORDS, np.float32), np.ones_like(counts))

    jobs = np.zeros((len(counts), growing.JOB_FIELDS), np.int64)
    jobs[:, 0], jobs[:, 3] = np.arange(len(counts)), counts
    while len(jobs):
        jobs = _grow_round(items, grown, jobs, threads)
    return grown


def _grow_round(
    items: NDArray[np.float32], grown: Grown, jobs: NDArray[np.int64], threads: int
) -> NDArray[np.int64]:
    sizes = jobs[:, 3] - jobs[:, 2]
    large = np.count_nonzero(sizes > growing.LARGEST_WHOLE_JOB)
    later = np.empty((WIDTH * large, growing.JOB_FIELDS), np.int64)
    later_count = np.zeros(1, np.int64)
    arguments = (grown.plots, items, grown.nodes, grown.node_counts, jobs, later, later_count)
    grain = max(1, 4096 * len(jobs) // max(1, int(sizes.sum())))
    share(lambda *slice_: growing.grow.run(*arguments, *slice_), len(jobs), grain, threads)
    return later[: later_count[0]]


def _build(geometries: Sequence[Geometry], threads: int) -> None:
    meshes = _mesh_table(geometries)
    counts = meshes["triangle_count"].copy()
    ends = counts.cumsum()
    items = aligned_empty(ends[-1] * WIDTH, np.float32)
    share(
        lambda _, start, end: fitting.list_triangles.run(meshes, ends, items, start, end),
        int(ends[-1]),
        16384,
        threads,
    )
    plots, nodes, node_counts = _grow(items, counts, 3, MESH_NODE, threads)
    meshes["source_nodes"] = nodes.ctypes.data + 4 * NODE_WORDS * plots["first_node"]
    meshes["source_items"] = items.ctypes.data + 4 * WIDTH * plots["first_item"]
    meshes["source_words"] = WIDTH * counts

    records = np.zeros(len(meshes), TREE)
    records["node_count"], records["item_count"] = node_counts, plots["item_count"]
    # The spare words let the last leaf be loaded eight lanes wide.
    records["leaf_words"] = (TRIANGLE_WORDS - 1) * plots["item_count"] + counts + WIDTH
    memories = _fill(meshes, records, False, threads)
    for geometry, tree in zip(geometries, _trees(memories, records, records["cost"]), strict=True):
        geometry.tree = tree


def _refit(geometries: Sequence[Geometry], threads: int) -> None:
    """Give each geometry its predecessor's tree with new boxes, where that is still a good tree."""
    if not geometries:
        return
    meshes = _mesh_table(geometries)
    older = [each.tree_to_refit for each in geometries]
    records = _records(older)
    meshes["source_nodes"] = records["address"]
    meshes["source_items"] = records["address"] + 4 * NODE_WORDS * records["node_count"]
    meshes["source_words"] = records["leaf_words"]
    memories = _fill(meshes, records, True, threads)

    costs = np.array([tree.cost_when_built for tree in older])
    spoilt = (meshes["area_changed"] != 0) | (records["cost"] > WORN_OUT * costs)
    trees = _trees(memories, records, costs)
    for geometry, tree, is_spoilt in zip(geometries, trees, spoilt.tolist(), strict=True):
        geometry.tree, geometry.tree_to_refit = None if is_spoilt else tree, None


def _fill(meshes: NDArray[Any], records: NDArray[Any], refit: bool, threads: int) -> list[Any]:
    """Give each tree memory of its own and fill it. The records are completed in place."""
    sizes = 4 * (NODE_WORDS * records["node_count"] + records["leaf_words"]) + CACHE_LINE
    memories = [np.empty(size, np.uint8) for size in sizes.tolist()]
    records["address"] = (_addresses(memories) + CACHE_LINE - 1) & -CACHE_LINE
    ends = records["node_count"].cumsum()
    share(
        lambda _, start, end: fitting.fill_leaves.run(meshes, records, ends, refit, start, end),
        int(ends[-1]),
        512,
        threads,
    )
    grain = max(1, 8192 * len(records) // int(ends[-1]))
    share(
        lambda _, start, end: fitting.fit_nodes.run(records, start, end), len(ends), grain, threads
    )
    return memories


def _trees(memories: list[Any], records: NDArray[Any], costs: NDArray[Any]) -> list[Tree]:
    rows = records.view(f"V{TREE.itemsize}").tolist()
    return list(map(Tree, memories, rows, costs.tolist()))


def _instance_tree(world: World, records: NDArray[Any], threads: int) -> Tree:
    has_triangles = np.append(records["item_count"] > 0, False)
    instances = np.flatnonzero(has_triangles[world.geometry_index])
    items = aligned_empty(len(instances) * WIDTH, np.float32)
    rows = items.reshape(-1, 2, 4)
    largest = float(np.finfo(np.float32).max)
    corners = world.boxes[instances] * [[1.0], [-1.0]]
    # Rounding to float32 must not shrink a box.
    corners -= abs(corners) * 2.0**-23 + 1e-37
    rows[:, :, :3] = corners.clip(-largest, largest)
    rows[:, 1, 3] = corners.sum(axis=(1, 2)).clip(-largest, largest)
    rows[:, 0, LABEL_LANE].view(np.int32)[:] = make_link(INSTANCE, instances)

    grown = _grow(items, np.array([len(instances)], np.int64), 0, WORLD_NODE, threads)
    memory = aligned_empty(grown.node_counts[0] * NODE_WORDS, np.float32)
    memory[:] = grown.nodes[: len(memory)]
    record = np.zeros(1, TREE)
    record["address"], record["node_count"] = memory.ctypes.data, grown.node_counts
    record["item_count"] = len(instances)
    fitting.fit_nodes.run(record, 0, 1)
    return _trees([memory], record, record["cost"])[0]
