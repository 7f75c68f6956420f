"""The search for scattered rays: many in flight, each taking one short step in turn.

A lone ray spends its time waiting for memory, for its own arithmetic and on branches that cannot
be predicted. So each round sorts the flights by what they need next and does like steps together,
with next to no branches. The processor overlaps them, and memory has a round to answer.
"""

from typing import Any

from numba import int32, int64, uint8

from ...elementwise import select
from ...jit.kernel_cache import inline, kernel
from ...jit.simd import (
    WIDTH,
    bits,
    convert,
    count_bits,
    leading_zeros,
    mask_of,
    permute,
    reinterpret,
    take_first,
)
from ...jit.span import load, prefetch, span_of, store
from ...rays import HitRecords
from ..node import (
    INSTANCE,
    LEAF,
    MESH_NODE,
    NO_CHILD,
    NODE_WORDS,
    TRIANGLE_WORDS,
    WORLD_NODE,
    farthest_first,
    load_links,
    node_start,
)
from .ray_box import meet_children
from .scene_data import CROSSINGS, SCENE, Scene
from .stream_leaf import carve_candidates, test_leaves
from .stream_state import (
    FLIGHTS,
    LANDED,
    LINK_BITS,
    SOURCE,
    Flights,
    Source,
    board,
    carve_flights,
    enter_instances,
    land,
    take_group,
    take_off,
)

MATRIX_WORDS = 24


@inline
def _sort_flights(flights: Flights) -> tuple[int, int, int]:
    """The flights that are at a node, that are at a leaf, and that have landed."""
    at_node = at_leaf = landed = 0
    for first in range(0, FLIGHTS, WIDTH):
        links = load(flights.links, first)
        at_node |= bits(links & 3 < LEAF) << first
        at_leaf |= bits(links & 3 == LEAF) << first
        landed |= bits(links == LANDED) << first
    return at_node, at_leaf, landed


@inline
def _open_node(flights: Flights, flight: int) -> None:
    """Push the children that the ray meets, nearest on top."""
    link = flights.links[flight] & LINK_BITS
    level, start, top = 2 * flight + (link & 1), node_start(link), flights.tops[flight]
    nodes = flights.targets[4 * flight + (link & 1)]
    met, distances = meet_children(flights.probes[level], nodes, start, flights.limits[level])
    links = load_links(nodes, start)
    met = met & (links != NO_CHILD)
    keys = farthest_first(met, distances)
    store(flights.stacks, top, permute(links, keys))
    store(flights.stack_keys, top, keys)
    flights.tops[flight] = top + count_bits(bits(met))


@inline
def _drop_hidden(flights: Flights, flight: int) -> None:
    """Pop up to eight entries that lie beyond the best crossing."""
    top = flights.tops[flight]
    limits = select(
        load(flights.stacks, top - WIDTH) & 1 == MESH_NODE,
        reinterpret(flights.limits[2 * flight + MESH_NODE], int32),
        reinterpret(flights.limits[2 * flight + WORLD_NODE], int32),
    )
    near_enough = load(flights.stack_keys, top - WIDTH) & -WIDTH <= limits
    flights.tops[flight] = top - WIDTH + 64 - leading_zeros(bits(near_enough))


@inline
def _pop(flights: Flights, popping: int) -> None:
    """Take up the top entry of these flights' stacks, and send for the words that it needs."""
    for first in range(0, FLIGHTS, WIDTH):
        pops, tops = mask_of(popping >> first), load(flights.tops, first)
        links = flights.stacks[tops - 1]
        store(flights.links, first, select(pops, links, load(flights.links, first)))
        store(flights.tops, first, select(pops, tops - 1, tops))
        links = convert(links, int64)
        starts = (links >> 2) * select(links & 3 == INSTANCE, MATRIX_WORDS, NODE_WORDS)
        starts = select(links & 3 == LEAF, (links >> 5) * TRIANGLE_WORDS, starts)
        store(flights.starts, first, select(links == LANDED, 0, starts))
    while popping:
        flight, popping = take_first(popping)
        words, start = (
            flights.targets[4 * flight + (flights.links[flight] & 3)],
            flights.starts[flight],
        )
        for offset in range(0, 80, 16):
            prefetch(words, start + offset)


@inline
def _whole_groups(waiting: int, can_wait: bool) -> int:
    """Leave out the flights that would not fill a group, if there is other work meanwhile."""
    for _ in range(count_bits(waiting) % WIDTH if can_wait else 0):
        waiting &= waiting - 1
    return waiting


@kernel(SCENE, SOURCE, CROSSINGS, uint8[::1], int64, int64)
def trace_rays(
    scene: Scene, source: Source, found: HitRecords, scratch: Any, row: int, end: int
) -> None:
    flights, room = carve_flights(span_of(scratch), scene)
    candidates = carve_candidates(room)
    airborne = have_hit = 0
    while airborne or row < end:
        at_node, at_leaf, landed = _sort_flights(flights)
        busy = at_node | at_leaf
        at_instance = _whole_groups(~(busy | landed), busy != 0)
        waiting = landed = _whole_groups(landed, busy != 0)

        boarded = 0
        while waiting:
            flight, waiting = take_first(waiting)
            if airborne >> flight & 1:
                land(flights, flight, found)
            if row < end:
                board(flights, flight, source, row)
                boarded, row = boarded | 1 << flight, row + 1
        airborne = airborne & ~landed | boarded
        while boarded:
            group, boarded = take_group(boarded)
            take_off(flights, group, source, scene)

        waiting = at_instance
        while waiting:
            group, waiting = take_group(waiting)
            enter_instances(flights, group, scene)
        while at_node:
            flight, at_node = take_first(at_node)
            _open_node(flights, flight)
        have_hit &= ~landed
        have_hit |= test_leaves(flights, at_leaf, candidates, scene)
        waiting = (busy | at_instance) & have_hit
        while waiting:
            flight, waiting = take_first(waiting)
            _drop_hidden(flights, flight)
        _pop(flights, busy | at_instance)
