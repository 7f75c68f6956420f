"""The one builder: it grows eight-wide nodes over labelled boxes, from the top down.

Many trees grow in one call. Each has a plot: its share of one array of items and one of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, from_dtype, int64, uint8, uint32

from ...elementwise import select
from ...jit.kernel_cache import inline, kernel
from ...jit.simd import WIDTH, lane, minimum, reinterpret
from ...jit.span import add_atomically, arena_alloc, load, part, span_of, store
from ..aabb import empty_box, half_area, set_child_box
from ..node import MAX_DEPTH, NO_CHILD, NODE_WORDS, REF_ROW, STACK_SIZE, leaf_ref, make_ref
from .binned_sah import ID_LANE, Bins, PrimRange, alloc_bins, box_of, halve, split

BUILD_JOB = np.dtype(
    [
        ("first_prim", np.int64),
        ("prim_count", np.int64),  # of which those with an empty box are then left out
        ("first_node", np.int64),
        ("node_room", np.int64),
        ("leaf_shift", np.int64),  # 3: leaves of eight. 0: each item's label is its link
        ("node_kind", np.int64),
        ("has_coincident", np.int64),  # were very many items found in one place?
    ],
    align=True,
)
BUILD_JOBS = from_dtype(BUILD_JOB)[::1]

# A job is a row of five numbers: plot, node, first item, end of items, depth.
JOB_FIELDS = 5
# A larger job grows one node and hands its children back, for other threads to share.
LARGEST_WHOLE_JOB = 1 << 15
# Halving from here on, eight ways to a node, brings MAX_ITEMS down to one within MAX_DEPTH.
BALANCED_DEPTH = MAX_DEPTH - 12
MANY_COINCIDENT = 128


class BuildTask(NamedTuple):
    """A node that is yet to be grown."""

    run: PrimRange
    node: int
    depth: int


@inline
def _gather_root(prim_refs: Any, count: int) -> PrimRange:
    """Move the items with empty boxes behind the others."""
    box, kept = empty_box(), 0
    for index in range(count):
        prim_ref = load(prim_refs, index * WIDTH)
        if lane(prim_ref, 0) < np.inf:
            box = minimum(box_of(prim_ref), box)
            if kept != index:
                store(prim_refs, index * WIDTH, load(prim_refs, kept * WIDTH))
                store(prim_refs, kept * WIDTH, prim_ref)
            kept += 1
    return PrimRange(box, 0, kept)


@inline
def _next_to_split(children: Any, count: int, smallest: int, balanced: bool) -> int:
    """The costliest child with more than `smallest` items, or -1."""
    chosen, highest_cost = -1, -1.0
    for child in range(count):
        run = children[child]
        size = run.end - run.start
        cost = select(balanced, 1.0, minimum(half_area(run.box), 1e38) + 1e-38) * size
        better = (size > smallest) & (cost > highest_cost)
        chosen, highest_cost = select(better, child, chosen), select(better, cost, highest_cost)
    return chosen


@inline
def _next_to_absorb(children: Any, count: int, leaf_size: int) -> int:
    """The smallest child whose leaves the free places could hold, which saves a node; or -1."""
    chosen, least = -1, (WIDTH - count + 1) * leaf_size + 1
    for child in range(count):
        size = children[child].end - children[child].start
        better = (size > leaf_size) & (size < least)
        chosen, least = select(better, child, chosen), select(better, size, least)
    return chosen


@inline
def _divide(prim_refs: Any, task: BuildTask, plot: Any, children: Any, bins: Bins) -> int:
    """Split a node's items among up to eight children, and count them."""
    size, leaf_size = task.run.end - task.run.start, 1 << plot.leaf_shift
    balanced = task.depth >= BALANCED_DEPTH
    # A child that one more node can finish stays whole, so that the lowest nodes are full.
    one_node = WIDTH if leaf_size == 1 else (WIDTH - 2) * leaf_size
    smallest = one_node if size > WIDTH * leaf_size else leaf_size
    children[0] = task.run
    count = int64(size > 0)
    while count < WIDTH:
        chosen = _next_to_split(children, count, smallest, balanced)
        if chosen < 0:
            chosen = _next_to_absorb(children, count, leaf_size)
        if chosen < 0:
            break
        run = below = above = children[chosen]
        if not balanced:
            below, above = split(prim_refs, run, bins, plot.leaf_shift)
        if below.end == run.end or below.end == run.start:
            below, above = halve(prim_refs, run)
            if run.end - run.start > MANY_COINCIDENT:
                plot.has_coincident = 1
        children[chosen], children[count] = below, above
        count += 1
    return count


@inline
def _set_child(nodes: Any, node: int, child: int, box: Any, child_ref: int) -> None:
    set_child_box(nodes, node * NODE_WORDS, child, box)
    nodes[node * NODE_WORDS + REF_ROW + child] = reinterpret(uint32(child_ref), float32)


@inline
def _ref_to_prims(prim_refs: Any, run: PrimRange, leaf_shift: int) -> int:
    if leaf_shift:
        return leaf_ref(run.start, run.end - run.start)
    return int64(reinterpret(prim_refs[run.start * WIDTH + ID_LANE], uint32))


@inline
def _hand_back(later_jobs: Any, later_count: Any, plot_index: int, task: BuildTask) -> None:
    row = part(later_jobs, add_atomically(later_count, 0, 1) * JOB_FIELDS, JOB_FIELDS)
    row[0], row[1], row[2] = plot_index, task.node, task.run.start
    row[3], row[4] = task.run.end, task.depth


@kernel(
    BUILD_JOBS, float32[::1], float32[::1], int64[::1], int64[:, ::1], int64[:, ::1], int64[::1],
    uint8[::1], int64, int64,
)  # fmt: skip
def grow(
    plots: Any,
    all_prim_refs: Any,
    all_nodes: Any,
    node_counts: Any,
    jobs: Any,
    later_jobs: Any,
    later_count: Any,
    scratch: Any,
    first_job: int,
    end_job: int,
) -> None:
    bins, room = alloc_bins(span_of(scratch))
    children, room = arena_alloc(room, PrimRange(empty_box(), 0, 0), WIDTH)
    stack, room = arena_alloc(room, BuildTask(PrimRange(empty_box(), 0, 0), 0, 0), STACK_SIZE)
    for job in range(first_job, end_job):
        row = part(span_of(jobs), job * JOB_FIELDS, JOB_FIELDS)
        plot_index, node, start, end, depth = row[0], row[1], row[2], row[3], row[4]
        plot = plots[plot_index]
        prim_refs = part(span_of(all_prim_refs), plot.first_prim * WIDTH, plot.prim_count * WIDTH)
        nodes = part(span_of(all_nodes), plot.first_node * NODE_WORDS, plot.node_room * NODE_WORDS)
        run = PrimRange(empty_box(), start, end)
        if node == 0:
            run = _gather_root(prim_refs, end)
            plot.prim_count = run.end

        stack[0], waiting = BuildTask(run, node, depth), 1
        while waiting:
            waiting -= 1
            task = stack[waiting]
            count = _divide(prim_refs, task, plot, children, bins)
            for child in range(count, WIDTH):
                _set_child(nodes, task.node, child, empty_box(), NO_CHILD)
            for child in range(count):
                run = children[child]
                if run.end - run.start <= 1 << plot.leaf_shift:
                    child_ref = _ref_to_prims(prim_refs, run, plot.leaf_shift)
                else:
                    node = add_atomically(span_of(node_counts), plot_index, 1)
                    child_ref = make_ref(plot.node_kind, node)
                    child_task = BuildTask(run, node, task.depth + 1)
                    if end - start > LARGEST_WHOLE_JOB:
                        _hand_back(
                            span_of(later_jobs), span_of(later_count), plot_index, child_task
                        )
                    else:
                        stack[waiting] = child_task
                        waiting += 1
                _set_child(nodes, task.node, child, run.box, child_ref)
