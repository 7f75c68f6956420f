"""The Python side of the builder, and the BVHs that come of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...jit.parallel import aligned_empty, share
from ...jit.simd import WIDTH
from ..node import BVH, MAX_PRIMS, NODE, NODE_WORDS
from . import refit, top_down
from .prim_refs import address_of

ROW_BYTES = 4 * WIDTH


class Bvh(NamedTuple):
    memory: NDArray[np.float32]
    record: bytes  # one BVH, which points into the memory
    cost_when_built: float
    # Slices cannot be refitted, so a sliced BVH keeps the references that its nodes had before.
    unsplit_refs: NDArray[np.uint32] | None = None
    copy_steps: NDArray[np.int32] | None = None  # see Scene
    gridded_record: bytes | None = None  # other nodes over the same leaves; see `large_triangles`


class BuildResult(NamedTuple):
    jobs: NDArray[Any]
    nodes: NDArray[np.float32]
    node_counts: NDArray[np.int64]


def records_of(bvhs: Sequence[Bvh]) -> NDArray[Any]:
    return np.frombuffer(bytearray().join([bvh.record for bvh in bvhs]), BVH)


def root_boxes(records: NDArray[Any]) -> NDArray[np.float64]:
    """Shape (N, 2, 3)."""
    return np.stack([records["low"], records["high"]], axis=1, dtype=np.float64)


def parts_of(bvh: Bvh) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Each NODE, and the words of the leaves."""
    (record,) = records_of([bvh])
    words = bvh.memory.ravel()[(record["address"] - bvh.memory.ctypes.data) // 4 :]
    nodes, leaves = np.split(words, [record["node_count"] * NODE_WORDS])
    return nodes.view(NODE), leaves[: record["leaf_words"]]


def addresses_of(tables: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    return np.fromiter(map(address_of.run, tables), np.int64, len(tables))


def allocate(records: NDArray[Any]) -> list[NDArray[np.float32]]:
    """Memory of its own for each BVH, so that each is freed alone. Sets the addresses."""
    rows = (NODE_WORDS * records["node_count"] + records["leaf_words"]) // WIDTH + 2
    memories = [np.empty((count, WIDTH), np.float32) for count in rows.tolist()]
    records["address"] = (addresses_of(memories) + ROW_BYTES - 1) & -ROW_BYTES
    return memories


def as_bvhs(memories: list[Any], records: NDArray[Any], costs: NDArray[Any]) -> list[Bvh]:
    rows = records.view(f"V{BVH.itemsize}").tolist()
    return list(map(Bvh, memories, rows, costs.tolist()))


def build(
    prim_refs: NDArray[np.float32],
    counts: NDArray[np.int64],
    leaf_shift: int,
    kind: int,
    threads: int,
) -> BuildResult:
    """Build nodes over each range of references, in rounds: large subtrees hand back smaller."""
    if counts.max() > MAX_PRIMS:
        raise ValueError(f"A batch can search at most {MAX_PRIMS:,} triangles in one mesh")
    jobs = np.zeros(len(counts), top_down.BUILD_JOB)
    jobs["prim_count"], jobs["first_prim"] = counts, counts.cumsum() - counts
    room = counts // (4 if leaf_shift else 1) + 1
    jobs["node_room"], jobs["first_node"] = room, room.cumsum() - room
    jobs["leaf_shift"], jobs["node_kind"] = leaf_shift, kind
    nodes = aligned_empty(int(room.sum()) * NODE_WORDS, np.float32)
    node_counts = np.ones_like(counts)

    subtrees: NDArray[Any] = np.zeros(len(counts), top_down.SUBTREE)
    subtrees["job"], subtrees["end"] = np.arange(len(counts)), counts
    while len(subtrees):
        sizes = subtrees["end"] - subtrees["start"]
        large = np.count_nonzero(sizes > top_down.LARGEST_WHOLE_SUBTREE)
        later, later_count = np.empty(WIDTH * large, top_down.SUBTREE), np.zeros(1, np.int64)
        arguments = (jobs, prim_refs, nodes, node_counts, subtrees, later, later_count)
        grain = max(1, 4096 * len(subtrees) // max(1, int(sizes.sum())))
        share(partial(top_down.build_subtrees.run, *arguments), len(subtrees), grain, threads)
        subtrees = later[: later_count[0]]
    return BuildResult(jobs, nodes, node_counts)


def bvh_over(
    prim_refs: NDArray[np.float32], kind: int, leaves: NDArray[np.float32], threads: int
) -> Bvh:
    """Each primitive's id is a child reference: to an instance, or into a copy of these leaves."""
    result = build(prim_refs, np.array([len(prim_refs) // WIDTH], np.int64), 0, kind, threads)
    return finish(result, leaves)


def finish(result: BuildResult, leaves: NDArray[np.float32]) -> Bvh:
    """The one BVH that was built, with a copy of these leaves."""
    records = np.zeros(1, BVH)
    records["node_count"], records["leaf_words"] = result.node_counts, len(leaves)
    records["prim_count"] = result.jobs["prim_count"]
    memories = allocate(records)
    own_nodes, own_leaves = parts_of(as_bvhs(memories, records, records["cost"])[0])
    own_nodes.view(np.float32)[:], own_leaves[:] = (
        result.nodes[: len(own_nodes) * NODE_WORDS],
        leaves,
    )
    refit.fit_nodes.run(records, 0, 1)
    return as_bvhs(memories, records, records["cost"])[0]
