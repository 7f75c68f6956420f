"""The search for scattered rays: many in flight, each taking one short step in turn.

A lone ray spends its time waiting for memory, for its own arithmetic and on branches that cannot
be predicted. So each round sorts the flights by what they need next and does like steps together,
with next to no branches. The processor overlaps them, and memory has a round to answer.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, uint8

from ..elementwise import Vec3, select
from ..rays import Crossing, Crossings
from ..triangle import edge_weights, intersect, same_sign, to_ray_frame
from .arguments import CROSSINGS, SCENE, Scene
from .compiler import inline, kernel
from .flights import (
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
    take_first,
    take_group,
    take_off,
)
from .lanes import (
    WIDTH,
    bits,
    convert,
    count_bits,
    lane_numbers,
    leading_zeros,
    mask_of,
    permute,
    reinterpret,
)
from .layout import (
    INSTANCE,
    LEAF,
    MESH_NODE,
    NO_CHILD,
    NODE_WORDS,
    TRIANGLE_WORDS,
    WORLD_NODE,
    farthest_first,
    leaf_extent,
    load_links,
    node_start,
)
from .probes import meet_children, reach
from .spans import carve, load, prefetch, span_of, store

MATRIX_WORDS = 24
MOST_CANDIDATES = FLIGHTS * WIDTH


class Candidates(NamedTuple):
    """Triangles that a flight's line passes through. Each field has an entry for each."""

    flights: Any
    triangles: Any
    corners: Any  # nine rows, with the axes rotated
    t: Any  # NaN if it is no hit after all
    back_facing: Any


@inline
def _carve_candidates(scratch: Any) -> tuple[Candidates, Any]:
    flights, scratch = carve(scratch, 0, MOST_CANDIDATES)
    triangles, scratch = carve(scratch, int32(0), MOST_CANDIDATES)
    corners, scratch = carve(scratch, float32(0), 9 * MOST_CANDIDATES)
    t, scratch = carve(scratch, 0.0, MOST_CANDIDATES)
    back_facing, scratch = carve(scratch, 0, MOST_CANDIDATES)
    return Candidates(flights, triangles, corners, t, back_facing), scratch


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
def _rotated_rows(axis: int, size: int) -> tuple[int, int, int]:
    """Where a corner's x, y and z in the ray's frame lie within a leaf's three rows for it."""
    return (9 >> 2 * axis & 3) * size, (18 >> 2 * axis & 3) * size, axis * size


@inline
def _load_corner(words: Any, start: int, rows: tuple[int, int, int]) -> Vec3:
    return (
        convert(load(words, start + rows[0]), float64),
        convert(load(words, start + rows[1]), float64),
        convert(load(words, start + rows[2]), float64),
    )


@inline
def _screen_leaf(flights: Flights, flight: int) -> int:
    """The first half of the triangle test: a bit for each triangle that the line goes through."""
    visit, leaves = flights.visits[flight], flights.targets[4 * flight + LEAF]
    start, size = leaf_extent(flights.links[flight] & LINK_BITS)
    rows = _rotated_rows(visit.axis, size)
    a = to_ray_frame(visit.origin, visit.shear, _load_corner(leaves, start + size, rows))
    b = to_ray_frame(visit.origin, visit.shear, _load_corner(leaves, start + 4 * size, rows))
    c = to_ray_frame(visit.origin, visit.shear, _load_corner(leaves, start + 7 * size, rows))
    return bits(same_sign(edge_weights(a, b, c))) & (1 << size) - 1


@inline
def _nominate(
    flights: Flights, flight: int, column: int, candidates: Candidates, slot: int
) -> None:
    leaves = flights.targets[4 * flight + LEAF]
    start, size = leaf_extent(flights.links[flight] & LINK_BITS)
    rows = _rotated_rows(flights.visits[flight].axis, size)
    candidates.flights[slot] = flight
    candidates.triangles[slot] = reinterpret(leaves[start + column], int32)
    for corner in range(3):
        word = start + column + (1 + 3 * corner) * size
        for axis in range(3):
            candidates.corners[_corner_word(slot, corner) + axis * WIDTH] = leaves[
                word + rows[axis]
            ]


@inline
def _corner_word(slot: int, corner: int) -> int:
    """Candidates lie in groups of eight, each group as nine rows."""
    return (slot & -WIDTH) * 9 + (slot & WIDTH - 1) + corner * 3 * WIDTH


@inline
def _test_candidates(flights: Flights, candidates: Candidates, first: int, count: int) -> None:
    group = select(lane_numbers() < count - first, load(candidates.flights, first), 0)
    visits, rays = flights.visits[group], flights.rays[group]
    rows = (0, WIDTH, 2 * WIDTH)
    a = _load_corner(candidates.corners, _corner_word(first, 0), rows)
    b = _load_corner(candidates.corners, _corner_word(first, 1), rows)
    c = _load_corner(candidates.corners, _corner_word(first, 2), rows)
    met = intersect(visits.origin, visits.shear, rays.near, np.inf, a, b, c)
    store(candidates.t, first, select(met.hit, met.t, np.nan))
    store(candidates.back_facing, first, select(met.front, 0, 1))


@inline
def _keep_if_best(flights: Flights, candidates: Candidates, slot: int, scene: Scene) -> bool:
    flight, t, triangle = candidates.flights[slot], candidates.t[slot], candidates.triangles[slot]
    best, instance = flights.best[flight], flights.visits[flight].instance
    wins_tie = instance << 32 | triangle < best.instance << 32 | best.triangle
    culled = candidates.back_facing[slot] & span_of(scene.one_sided)[instance]
    better = ((t < best.t) | ((t == best.t) & wins_tie)) & (culled == 0)
    t = select(better, t, best.t)
    flights.best[flight] = Crossing(
        t, select(better, instance, best.instance), select(better, triangle, best.triangle)
    )
    for level in range(2):
        flights.limits[2 * flight + level] = reach(flights.gauges[2 * flight + level], t)
    return better


@inline
def _test_leaves(
    flights: Flights, waiting: int, screened: Any, candidates: Candidates, scene: Scene
) -> int:
    """Gives the flights that found a better crossing."""
    promising = count = improved = 0
    while waiting:
        flight, waiting = take_first(waiting)
        screened[flight] = _screen_leaf(flights, flight)
        promising |= (screened[flight] != 0) << flight
    while promising:
        waiting, promising = promising, 0
        while waiting:
            flight, waiting = take_first(waiting)
            column, screened[flight] = take_first(screened[flight])
            _nominate(flights, flight, column, candidates, count)
            promising |= (screened[flight] != 0) << flight
            count += 1
    for first in range(0, count, WIDTH):
        _test_candidates(flights, candidates, first, count)
    for slot in range(count):
        improved |= _keep_if_best(flights, candidates, slot, scene) << candidates.flights[slot]
    return improved


@inline
def _whole_groups(waiting: int, can_wait: bool) -> int:
    """Leave out the flights that would not fill a group, if there is other work meanwhile."""
    for _ in range(count_bits(waiting) % WIDTH if can_wait else 0):
        waiting &= waiting - 1
    return waiting


@kernel(SCENE, SOURCE, CROSSINGS, uint8[::1], int64, int64)
def trace_rays(
    scene: Scene, source: Source, found: Crossings, scratch: Any, row: int, end: int
) -> None:
    flights, room = carve_flights(span_of(scratch), scene)
    candidates, room = _carve_candidates(room)
    screened, room = carve(room, 0, FLIGHTS)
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
        have_hit |= _test_leaves(flights, at_leaf, screened, candidates, scene)
        waiting = (busy | at_instance) & have_hit
        while waiting:
            flight, waiting = take_first(waiting)
            _drop_hidden(flights, flight)
        _pop(flights, busy | at_instance)
