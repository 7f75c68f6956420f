"""The Python side of the builder, and the trees that come of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...jit.parallel import aligned_empty, share
from ...jit.simd import WIDTH
from ..node import BVH, MAX_PRIMS, NODE_WORDS
from . import refit, top_down

ROW_BYTES = 4 * WIDTH


class Bvh(NamedTuple):
    memory: NDArray[np.float32]
    record: bytes  # one BVH, which points into the memory
    cost_when_built: float
    # Slices cannot be refitted, so a sliced tree keeps the links that its nodes had before.
    unsplit_refs: NDArray[np.float32] | None = None
    copy_steps: NDArray[np.int32] | None = None  # which the record points to


class BuildResult(NamedTuple):
    plots: NDArray[Any]
    nodes: NDArray[np.float32]
    node_counts: NDArray[np.int64]


def records_of(trees: Sequence[Bvh]) -> NDArray[Any]:
    return np.frombuffer(bytearray().join([tree.record for tree in trees]), BVH)


def parts_of(tree: Bvh) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The nodes, with shape (N, 7, 8), and the words of the leaves."""
    (record,) = records_of([tree])
    words = tree.memory.ravel()[(record["address"] - tree.memory.ctypes.data) // 4 :]
    nodes, leaves = np.split(words, [record["node_count"] * NODE_WORDS])
    return nodes.reshape(-1, NODE_WORDS // WIDTH, WIDTH), leaves[: record["leaf_words"]]


def addresses_of(tables: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    return np.fromiter(map(refit.address_of.run, tables), np.int64, len(tables))


def allocate(records: NDArray[Any]) -> list[NDArray[np.float32]]:
    """Memory of its own for each tree, so that each is freed alone. Sets the addresses."""
    rows = (NODE_WORDS * records["node_count"] + records["leaf_words"]) // WIDTH + 2
    memories = [np.empty((count, WIDTH), np.float32) for count in rows.tolist()]
    records["address"] = (addresses_of(memories) + ROW_BYTES - 1) & -ROW_BYTES
    return memories


def as_bvhs(memories: list[Any], records: NDArray[Any], costs: NDArray[Any]) -> list[Bvh]:
    rows = records.view(f"V{BVH.itemsize}").tolist()
    return list(map(Bvh, memories, rows, costs.tolist()))


def grow(
    prim_refs: NDArray[np.float32],
    counts: NDArray[np.int64],
    leaf_shift: int,
    kind: int,
    threads: int,
) -> BuildResult:
    """Grow nodes over each run of items, in rounds: large jobs hand smaller ones back."""
    if counts.max() > MAX_PRIMS:
        raise ValueError(f"A batch can search at most {MAX_PRIMS:,} triangles in one mesh")
    plots = np.zeros(len(counts), top_down.BUILD_JOB)
    plots["prim_count"], plots["first_prim"] = counts, counts.cumsum() - counts
    room = counts // (4 if leaf_shift else 1) + 1
    plots["node_room"], plots["first_node"] = room, room.cumsum() - room
    plots["leaf_shift"], plots["node_kind"] = leaf_shift, kind
    result = BuildResult(
        plots, aligned_empty(int(room.sum()) * NODE_WORDS, np.float32), np.ones_like(counts)
    )

    jobs = np.zeros((len(counts), top_down.JOB_FIELDS), np.int64)
    jobs[:, 0], jobs[:, 3] = np.arange(len(counts)), counts
    while len(jobs):
        jobs = _grow_round(prim_refs, result, jobs, threads)
    return result


def _grow_round(
    prim_refs: NDArray[np.float32], result: BuildResult, jobs: NDArray[np.int64], threads: int
) -> NDArray[np.int64]:
    sizes = jobs[:, 3] - jobs[:, 2]
    large = np.count_nonzero(sizes > top_down.LARGEST_WHOLE_JOB)
    later = np.empty((WIDTH * large, top_down.JOB_FIELDS), np.int64)
    later_count = np.zeros(1, np.int64)
    arguments = (
        result.plots,
        prim_refs,
        result.nodes,
        result.node_counts,
        jobs,
        later,
        later_count,
    )
    grain = max(1, 4096 * len(jobs) // max(1, int(sizes.sum())))
    share(partial(top_down.grow.run, *arguments), len(jobs), grain, threads)
    return later[: later_count[0]]


def bvh_over(
    prim_refs: NDArray[np.float32], kind: int, leaves: NDArray[np.float32], threads: int
) -> Bvh:
    """A tree over items whose labels are links: to instances, or into a copy of these leaves."""
    result = grow(prim_refs, np.array([len(prim_refs) // WIDTH], np.int64), 0, kind, threads)
    return finish(result, leaves)


def finish(result: BuildResult, leaves: NDArray[np.float32]) -> Bvh:
    """The one tree that was grown, with a copy of these leaves."""
    records = np.zeros(1, BVH)
    records["node_count"], records["leaf_words"] = result.node_counts, len(leaves)
    records["prim_count"] = result.plots["prim_count"]
    memories = allocate(records)
    own_nodes, own_leaves = parts_of(as_bvhs(memories, records, records["cost"])[0])
    own_nodes.ravel()[:], own_leaves[:] = result.nodes[: own_nodes.size], leaves
    refit.fit_nodes.run(records, 0, 1)
    return as_bvhs(memories, records, records["cost"])[0]
