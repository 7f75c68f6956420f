"""The one builder: eight-wide nodes over primitive references, from the top down.

One call builds many BVHs. Each is a job, with its share of one array of references and of nodes.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numba import float32, int64, uint32
from numpy.typing import NDArray

from ...elementwise import select
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, lane, minimum, reinterpret
from ...jit.span import Span, add_atomically, arena_alloc, load, part, span_of, store
from ..aabb import Box, empty_box, half_area, set_child_box
from ..node import MAX_DEPTH, NO_CHILD, NODE_WORDS, REF_ROW, STACK_SIZE, leaf_ref, make_ref
from .binned_sah import Bins, PrimRange, alloc_bins, halve, split
from .prim_refs import ID_LANE, SIZE_LANE, box_of

BUILD_JOB = np.dtype(
    [
        ("first_prim", np.int64),
        ("prim_count", np.int64),  # of which those with an empty box are then left out
        ("first_node", np.int64),
        ("node_room", np.int64),
        ("leaf_shift", np.int64),  # 3: leaves of eight. 0: each id is a child reference
        ("node_kind", np.int64),
        ("has_coincident", np.int64),  # were very many primitives found in one place?
    ],
    align=True,
)

BuildJob: TypeAlias = Any  # one BUILD_JOB

# Primitives `start` to `end` of a job, which are to go under one of its nodes.
SUBTREE = np.dtype(
    [(name, np.int64) for name in ("job", "node", "start", "end", "depth")], align=True
)
Subtrees = Annotated[NDArray[Any], SUBTREE]
# Of a larger subtree only the top node is built, and its children are handed back to be shared.
LARGEST_WHOLE_SUBTREE = 1 << 15
# Halving from here on, eight ways to a node, brings MAX_PRIMS down to one within MAX_DEPTH.
BALANCED_DEPTH = MAX_DEPTH - 12
MANY_COINCIDENT = 128


class BuildTask(NamedTuple):
    """A node that is yet to be built."""

    prims: PrimRange
    node: int
    depth: int


@inline
def _gather_root(prim_refs: Span, count: int) -> PrimRange:
    """Move the primitives with empty boxes behind the others."""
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
def _next_to_split(children: Span, count: int, smallest: int, balanced: bool) -> int:
    """The costliest child with more than `smallest` primitives, or -1."""
    chosen, highest_cost = -1, -1.0
    for child in range(count):
        prims = children[child]
        size = prims.end - prims.start
        cost = select(balanced, 1.0, minimum(half_area(prims.box), 1e38) + 1e-38) * size
        better = (size > smallest) & (cost > highest_cost)
        chosen, highest_cost = select(better, child, chosen), select(better, cost, highest_cost)
    return chosen


@inline
def _next_to_absorb(children: Span, count: int, leaf_size: int) -> int:
    """The smallest child whose leaves the free places could hold, which saves a node; or -1."""
    chosen, least = -1, (WIDTH - count + 1) * leaf_size + 1
    for child in range(count):
        size = children[child].end - children[child].start
        better = (size > leaf_size) & (size < least)
        chosen, least = select(better, child, chosen), select(better, size, least)
    return chosen


@inline
def _divide(prim_refs: Span, task: BuildTask, job: BuildJob, children: Span, bins: Bins) -> int:
    """Split a node's primitives among up to eight children, and count them."""
    size, leaf_size = task.prims.end - task.prims.start, 1 << job.leaf_shift
    balanced = task.depth >= BALANCED_DEPTH
    # A child that one more node can finish stays whole, so that the lowest nodes are full.
    one_node = WIDTH if leaf_size == 1 else (WIDTH - 2) * leaf_size
    smallest = one_node if size > WIDTH * leaf_size else leaf_size
    children[0] = task.prims
    count = int64(size > 0)
    while count < WIDTH:
        chosen = _next_to_split(children, count, smallest, balanced)
        if chosen < 0:
            chosen = _next_to_absorb(children, count, leaf_size)
        if chosen < 0:
            break
        prims = below = above = children[chosen]
        if not balanced:
            below, above = split(prim_refs, prims, bins, job.leaf_shift)
        if below.end == prims.end or below.end == prims.start:
            below, above = halve(prim_refs, prims)
            if prims.end - prims.start > MANY_COINCIDENT:
                job.has_coincident = 1
        children[chosen], children[count] = below, above
        count += 1
    # A search for any hit takes the last child first, so that gets the largest primitive.
    for child in range(count - 1):
        this, last = children[child], children[count - 1]
        if lane(this.box, SIZE_LANE) < lane(last.box, SIZE_LANE):
            children[child], children[count - 1] = last, this
    return count


@inline
def _set_child(nodes: Span, node: int, child: int, box: Box, child_ref: int) -> None:
    set_child_box(nodes, node * NODE_WORDS, child, box)
    nodes[node * NODE_WORDS + REF_ROW + child] = reinterpret(uint32(child_ref), float32)


@inline
def _ref_to_prims(prim_refs: Span, prims: PrimRange, leaf_shift: int) -> int:
    if leaf_shift:
        return leaf_ref(prims.start, prims.end - prims.start)
    return int64(reinterpret(prim_refs[prims.start * WIDTH + ID_LANE], uint32))


@Kernel
def build_subtrees(
    jobs: Annotated[NDArray[Any], BUILD_JOB], all_prim_refs: NDArray[np.float32],
    all_nodes: NDArray[np.float32], node_counts: NDArray[np.int64], subtrees: Subtrees,
    later: Subtrees, later_count: NDArray[np.int64], scratch: NDArray[np.uint8],
    first: int, end: int,
) -> None:  # fmt: skip
    bins, room = alloc_bins(span_of(scratch))
    children, room = arena_alloc(room, PrimRange(empty_box(), 0, 0), WIDTH)
    stack, room = arena_alloc(room, BuildTask(PrimRange(empty_box(), 0, 0), 0, 0), STACK_SIZE)
    for index in range(first, end):
        # Find the job's arrays. At its root, leave out the primitives with empty boxes.
        subtree = subtrees[index]
        job = jobs[subtree.job]
        prim_refs = part(span_of(all_prim_refs), job.first_prim * WIDTH, job.prim_count * WIDTH)
        nodes = part(span_of(all_nodes), job.first_node * NODE_WORDS, job.node_room * NODE_WORDS)
        prims = PrimRange(empty_box(), subtree.start, subtree.end)
        if subtree.node == 0:
            prims = _gather_root(prim_refs, subtree.end)
            job.prim_count = prims.end

        stack[0], waiting = BuildTask(prims, subtree.node, subtree.depth), 1
        while waiting:
            # Divide a node's primitives among its children.
            waiting -= 1
            task = stack[waiting]
            count = _divide(prim_refs, task, job, children, bins)
            for child in range(count, WIDTH):
                _set_child(nodes, task.node, child, empty_box(), NO_CHILD)
            # Each child becomes a leaf, or a node that is built here or in the next round.
            for child in range(count):
                prims = children[child]
                if prims.end - prims.start <= 1 << job.leaf_shift:
                    child_ref = _ref_to_prims(prim_refs, prims, job.leaf_shift)
                else:
                    node = add_atomically(span_of(node_counts), subtree.job, 1)
                    child_ref = make_ref(job.node_kind, node)
                    if subtree.end - subtree.start > LARGEST_WHOLE_SUBTREE:
                        rest = later[add_atomically(span_of(later_count), 0, 1)]
                        rest.job, rest.node, rest.depth = subtree.job, node, task.depth + 1
                        rest.start, rest.end = prims.start, prims.end
                    else:
                        stack[waiting] = BuildTask(prims, node, task.depth + 1)
                        waiting += 1
                _set_child(nodes, task.node, child, prims.box, child_ref)
