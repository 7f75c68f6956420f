"""Ray-stream traversal, for scattered rays: 64 are active, each taking one short step in turn.

A lone ray spends its time waiting for memory, for its own arithmetic and on branches that cannot
be predicted. So each round sorts the rays by what they need next and does like steps together,
with next to no branches. The processor overlaps them, and memory has a round to answer.
"""

import numpy as np
from numba import int32, int64, uint8
from numpy.typing import NDArray

from ...elementwise import select
from ...jit.kernel_cache import inline, kernel
from ...jit.simd import (
    WIDTH,
    convert,
    count_bits,
    leading_zeros,
    mask_of,
    movemask,
    permute,
    reinterpret,
    take_first,
)
from ...jit.span import load, prefetch, span_of, store
from ...rays import HitRecords
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    NODE_WORDS,
    TLAS_NODE,
    farthest_first,
    kind_of,
    leaf_extent,
    level_of,
    load_child_refs,
    node_start,
    target_of,
)
from .ray_box import meet_children
from .scene_data import HIT_RECORDS, QUERY, SCENE, BatchQuery, Scene
from .stream_leaf import alloc_candidates, test_leaves
from .stream_state import (
    DONE,
    RAY_SOURCE,
    STREAM_SIZE,
    RaySource,
    RayStream,
    alloc_stream,
    current_ref,
    empty_stack,
    enter_instances,
    init_traversal,
    load_ray,
    store_hit,
    take_group,
)

MATRIX_WORDS = 24
# For each byte, the places of its set bits and then those of the others.
SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(WIDTH) & 1, kind="stable").astype(
    np.int32
)


@inline
def _sort_rays(stream: RayStream) -> tuple[int, int, int]:
    """The slots whose rays are at a node, are at a leaf, and are done."""
    at_node = at_leaf = done = 0
    for first in range(0, STREAM_SIZE, WIDTH):
        child_refs = load(stream.child_refs, first)
        at_node |= movemask(kind_of(child_refs) < LEAF) << first
        at_leaf |= movemask(kind_of(child_refs) == LEAF) << first
        done |= movemask(child_refs == DONE) << first
    return at_node, at_leaf, done


@inline
def _open_node(stream: RayStream, slot: int, any_hit: bool) -> None:
    """Push the children that the ray meets: nearest on top, unless any hit will do."""
    node = current_ref(stream, slot)
    level, start, top = 2 * slot + level_of(node), node_start(node), stream.tops[slot]
    nodes = stream.targets[4 * slot + level_of(node)]
    met, distances = meet_children(stream.box_rays[level], nodes, start, stream.limits[level])
    if any_hit:
        keys = load(span_of(SET_BITS), WIDTH * movemask(met))
    else:
        keys = farthest_first(met, distances)
        store(stream.stack_keys, top, keys)
    store(stream.stacks, top, permute(load_child_refs(nodes, start), keys))
    stream.tops[slot] = top + count_bits(movemask(met))


@inline
def _drop_hidden(stream: RayStream, slot: int) -> None:
    """Pop up to eight entries that lie beyond the best hit."""
    top = stream.tops[slot]
    limits = select(
        level_of(load(stream.stacks, top - WIDTH)) == BLAS_NODE,
        reinterpret(stream.limits[2 * slot + BLAS_NODE], int32),
        reinterpret(stream.limits[2 * slot + TLAS_NODE], int32),
    )
    near_enough = load(stream.stack_keys, top - WIDTH) & -WIDTH <= limits
    stream.tops[slot] = top - WIDTH + 64 - leading_zeros(movemask(near_enough))


@inline
def _pop(stream: RayStream, popping: int) -> None:
    """Take up the top entry of these slots' stacks, and prefetch the words that it needs."""
    for first in range(0, STREAM_SIZE, WIDTH):
        pops, tops = mask_of(popping >> first), load(stream.tops, first)
        refs = stream.stacks[tops - 1]
        store(stream.child_refs, first, select(pops, refs, load(stream.child_refs, first)))
        store(stream.tops, first, select(pops, tops - 1, tops))
        refs = convert(refs, int64)
        starts = target_of(refs) * select(kind_of(refs) == INSTANCE, MATRIX_WORDS, NODE_WORDS)
        starts = select(kind_of(refs) == LEAF, leaf_extent(refs)[0], starts)
        store(stream.starts, first, select(refs == DONE, 0, starts))
    while popping:
        slot, popping = take_first(popping)
        words = stream.targets[4 * slot + kind_of(current_ref(stream, slot))]
        start, step = (
            stream.starts[slot],
            select(kind_of(current_ref(stream, slot)) == LEAF, 16, 11),
        )
        for line in range(6):  # a leaf's 80 words, or a node's 56
            prefetch(words, start + line * step)


@inline
def _whole_groups(waiting: int, can_wait: bool) -> int:
    """Leave out the slots that would not fill a group, if there is other work meanwhile."""
    for _ in range(count_bits(waiting) % WIDTH if can_wait else 0):
        waiting &= waiting - 1
    return waiting


@kernel(SCENE, RAY_SOURCE, QUERY, HIT_RECORDS, uint8[::1], int64, int64)
def trace_rays(
    scene: Scene, source: RaySource, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], row: int, end: int,
) -> None:  # fmt: skip
    stream, room = alloc_stream(span_of(scratch), scene)
    candidates = alloc_candidates(room)
    active = have_hit = 0
    while active or row < end:
        # Sort the rays by the step that they need.
        at_node, at_leaf, done = _sort_rays(stream)
        busy = at_node | at_leaf
        at_instance = _whole_groups(~(busy | done), busy != 0)
        waiting = done = _whole_groups(done, busy != 0)

        # Write out the rays that are done, and start new ones in their slots.
        loaded = 0
        while waiting:
            slot, waiting = take_first(waiting)
            if active >> slot & 1:
                store_hit(found, stream.rows[slot], stream.best[slot])
            if row < end:
                load_ray(stream, slot, source, row)
                loaded, row = loaded | 1 << slot, row + 1
        active = active & ~done | loaded
        while loaded:
            group, loaded = take_group(loaded)
            init_traversal(stream, group, source, query, scene)

        # Every other ray enters its instance, opens its node or tests its leaf.
        waiting = at_instance
        while waiting:
            group, waiting = take_group(waiting)
            enter_instances(stream, group, query, scene)
        while at_node:
            slot, at_node = take_first(at_node)
            _open_node(stream, slot, query.any_hit)
        have_hit = have_hit & ~done | test_leaves(stream, at_leaf, candidates, query, scene)

        # Drop from the stacks what the hits so far make needless, and pop the next steps.
        waiting = (busy | at_instance) & have_hit
        while waiting:
            slot, waiting = take_first(waiting)
            if query.any_hit:
                empty_stack(stream, slot)
            else:
                _drop_hidden(stream, slot)
        _pop(stream, busy | at_instance)
