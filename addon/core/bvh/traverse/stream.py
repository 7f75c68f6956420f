"""Ray-stream traversal, for scattered rays: 64 are active, each taking one short step in turn.

A lone ray spends its time waiting for memory, for its own arithmetic and on branches that cannot
be predicted. So each round sorts the rays by what they need next and does like steps together,
with next to no branches. The processor overlaps them, and memory has a round to answer.
"""

import numpy as np
from numba import float32, int32
from numpy.typing import NDArray

from ...elementwise import select
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import (
    SET_BITS,
    WIDTH,
    count_bits,
    first_bit,
    leading_zeros,
    movemask,
    permute,
    reinterpret,
    sort_descending,
    take_first,
)
from ...jit.span import Span, load, span_at, span_of, store
from ...query import NO_HIT
from ...rays import HitRecords
from ..node import (
    BLAS_NODE,
    LEAF,
    NODE_BYTES,
    NODE_WORDS,
    REF_ROW,
    TLAS_NODE,
    TRIANGLE_WORDS,
    child_keys,
    kind_of,
    level_of,
    load_child_refs,
    prefetch_lines,
    target_of,
)
from .ray_box import meet_children
from .ray_source import RaySource
from .scene_data import BatchQuery, Scene, prefetch_hit
from .stream_leaf import find_candidates, prefetch_leaf, test_candidates
from .stream_state import (
    DONE,
    STREAM_SIZE,
    RayStream,
    alloc_stream,
    empty_stack,
    enter_instances,
    init_traversal,
    store_hit,
    take_group,
)

MATRIX_BYTES = 12 * 8
# The bytes from one target of each kind of child reference to the next. A leaf's target includes
# its size, so this leads to about where its corners start.
TARGET_BYTES = np.array([NODE_BYTES, NODE_BYTES, 4 * TRIANGLE_WORDS // WIDTH, MATRIX_BYTES])


@inline
def _sort_rays(stream: RayStream) -> tuple[int, int, int]:
    """The slots whose rays are in the TLAS, are at a leaf or an instance, and are done."""
    in_tlas = past_nodes = done = 0
    for first in range(0, STREAM_SIZE, WIDTH):
        child_refs = load(stream.child_refs, first)
        in_tlas |= movemask(level_of(child_refs) == TLAS_NODE) << first
        past_nodes |= movemask(kind_of(child_refs) >= LEAF) << first
        done |= movemask(child_refs == DONE) << first
    return in_tlas, past_nodes, done


@inline
def _node_of(stream: RayStream, slot: int) -> Span:
    return span_at(stream.addresses[slot], NODE_WORDS, float32)


@inline
def _meet_children(stream: RayStream, slots: int, level: int) -> None:
    while slots:
        slot, slots = take_first(slots)
        place = level * STREAM_SIZE + slot
        box_ray, limit = stream.box_rays[place], stream.limits[place]
        met, distances = meet_children(box_ray, _node_of(stream, slot), 0, limit)
        stream.met[slot], stream.keys[slot] = movemask(met), child_keys(met, distances)


@inline
def _count_children(stream: RayStream, at_node: int) -> tuple[int, int]:
    """The slots whose rays meet one child of their node, and those that meet several."""
    some = several = 0
    for first in range(0, STREAM_SIZE, WIDTH):
        met = load(stream.met, first)
        some |= movemask(met != 0) << first
        several |= movemask(met & met - 1 != 0) << first
    return at_node & some & ~several, at_node & several


@inline
def _push_children(stream: RayStream, slot: int, any_hit: bool) -> None:
    """Nearest on top, unless any hit will do."""
    top, met = stream.tops[slot], stream.met[slot]
    if any_hit:
        order = load(span_of(SET_BITS), WIDTH * met)
    else:
        order = sort_descending(stream.keys[slot])
        store(stream.stack_keys, top, order)
    store(stream.stacks, top, permute(load_child_refs(_node_of(stream, slot), 0), order))
    stream.tops[slot] = top + count_bits(met)


@inline
def _drop_hidden(stream: RayStream, slot: int) -> None:
    """Pop up to eight entries that lie beyond the best hit."""
    top = stream.tops[slot]
    limits = select(
        level_of(load(stream.stacks, top - WIDTH)) == BLAS_NODE,
        reinterpret(stream.limits[BLAS_NODE * STREAM_SIZE + slot], int32),
        reinterpret(stream.limits[TLAS_NODE * STREAM_SIZE + slot], int32),
    )
    near_enough = load(stream.stack_keys, top - WIDTH) & -WIDTH <= limits
    stream.tops[slot] = top - WIDTH + 64 - leading_zeros(movemask(near_enough))


@inline
def _go_to(stream: RayStream, slot: int, child_ref: int) -> None:
    """Make this the slot's next step, and prefetch what it needs."""
    kind = kind_of(child_ref)
    offset = target_of(child_ref) * span_of(TARGET_BYTES)[kind]
    stream.addresses[slot] = address = stream.bases[kind * STREAM_SIZE + slot] + offset
    stream.child_refs[slot] = child_ref
    prefetch_lines(address)


@inline
def _open_nodes(stream: RayStream, at_node: int, in_tlas: int, any_hit: bool) -> tuple[int, int]:
    """Gives the slots that went on to their only child, and those that pushed several.

    Short loops overlap better than one long one.
    """
    for level in range(2):
        _meet_children(stream, at_node & (in_tlas if level else ~in_tlas), level)
    one, several = _count_children(stream, at_node)
    waiting = one
    while waiting:
        slot, waiting = take_first(waiting)
        child = first_bit(stream.met[slot])
        _go_to(stream, slot, reinterpret(_node_of(stream, slot)[REF_ROW + child], int32))
    waiting = several
    while waiting:
        slot, waiting = take_first(waiting)
        _push_children(stream, slot, any_hit)
    return one, several


@inline
def _pop(stream: RayStream, popping: int, have_hit: int, any_hit: bool) -> None:
    """First drop from the stacks what the hits so far make needless."""
    waiting = popping & have_hit
    while waiting:
        slot, waiting = take_first(waiting)
        if any_hit:
            empty_stack(stream, slot)
        else:
            _drop_hidden(stream, slot)
    while popping:
        slot, popping = take_first(popping)
        stream.tops[slot] = top = stream.tops[slot] - 1
        _go_to(stream, slot, stream.stacks[top])


@inline
def _whole_groups(waiting: int, can_wait: bool) -> int:
    """If there is other work meanwhile, leave out a group that is not full."""
    spare = count_bits(waiting) % WIDTH if can_wait else 0
    for index in range(WIDTH - 1):  # drop the lowest `spare` slots, without a branch
        waiting &= waiting - (index < spare)
    return waiting


@Kernel
def trace_rays(
    scene: Scene, source: RaySource, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], row: int, end: int,
) -> None:  # fmt: skip
    stream = alloc_stream(span_of(scratch), scene)
    active = testing = have_hit = 0
    while active or row < end:
        # Sort the rays by the step that they need.
        in_tlas, past_nodes, done = _sort_rays(stream)
        at_node, at_leaf = ~past_nodes, past_nodes & ~in_tlas & ~testing
        busy = at_node | at_leaf
        at_instance = _whole_groups(past_nodes & in_tlas & ~done, busy != 0)
        waiting = at_leaf
        while waiting:
            slot, waiting = take_first(waiting)
            prefetch_leaf(stream, slot)

        # Write out the rays that are done, and start new ones in their slots.
        waiting = done = _whole_groups(done if row < end else done & active, busy != 0)
        loaded = 0
        prefetch_hit(found, row + 2 * WIDTH)
        while waiting:
            slot, waiting = take_first(waiting)
            if active >> slot & 1:
                store_hit(found, stream.rows[slot], stream.best[slot])
            stream.rows[slot], stream.best[slot] = row, NO_HIT
            empty_stack(stream, slot)
            loaded, row = loaded | (row < end) << slot, row + 1
        active, have_hit = active & ~done | loaded, have_hit & ~done
        while loaded:
            group, loaded = take_group(loaded)
            init_traversal(stream, group, source, query, scene)

        # Every other ray enters its instance, opens its node or tests its leaf.
        popping = at_node | at_instance | at_leaf | testing
        while at_instance:
            group, at_instance = take_group(at_instance)
            popping &= ~enter_instances(stream, group, query, scene)
        one, several = _open_nodes(stream, at_node, in_tlas, query.any_hit)
        testing |= find_candidates(stream, at_leaf)
        waiting = _whole_groups(testing, busy != 0)
        while waiting:
            group, waiting = take_group(waiting)
            tested, hit = test_candidates(stream, group, query, scene)
            testing, have_hit = testing & ~tested, have_hit | hit

        # Those that have no next step yet take it from their stacks.
        _pop(stream, popping & ~(one | testing), have_hit & ~several, query.any_hit)
