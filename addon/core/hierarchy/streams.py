"""The search for scattered rays: many in flight, each taking one step in turn.

A lone ray spends its time waiting for memory and on branches that cannot be predicted. So a step
has next to no branches, and ends by prefetching what the ray needs next. By the ray's next turn
that has arrived, and the processor overlaps the steps of different rays.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, types, uint8

from ..elementwise import Vec3, select
from ..pipeline import Lens, Ray, pixel_to_world, world_to_local
from ..rays import Crossing, Crossings, cast_ray
from ..triangle import dominant_axis, intersect, rotate_axes, shear_of
from .arguments import CROSSINGS, LENS, PLANES, SCENE, Scene, clip_to_planes, mark_touched
from .compiler import array_of, inline, kernel
from .lanes import (
    WIDTH,
    bits,
    convert,
    count_bits,
    first_bit,
    lane_numbers,
    lowest,
    reinterpret,
    sort_descending,
)
from .layout import (
    INSTANCE,
    LEAF,
    LINK_ROW,
    MESH_NODE,
    NO_CHILD,
    STACK_SIZE,
    TRIANGLE_WORDS,
    WORLD_NODE,
    leaf_extent,
    leaves_of,
    matrix_at,
    node_start,
)
from .probes import make_probe, meet_children, reach
from .spans import carve, load, prefetch, span_of, store

FLIGHTS = 64  # one for each bit of an integer
LINK_BITS = (1 << 32) - 1
LANDED = LINK_BITS  # the link at the bottom of each stack
NOTHING = (1 << 31) - 1  # an index that loses every tie

PIXELS, CAST, FINISHED = range(3)  # kinds of source; finished rays are taken as they are


class Source(NamedTuple):
    """Where rays come from: pixels through a lens, or else origins and directions."""

    kind: int
    lens: Lens
    pixels: Any
    origins: Any
    directions: Any
    near: Any
    far: Any
    planes: Any


_TABLE, _COLUMN = array_of(float64, 2, "A"), array_of(float64, 1, "A")
SOURCE = types.NamedTuple((int64, LENS, _TABLE, _TABLE, _TABLE, _COLUMN, _COLUMN, PLANES), Source)


class Visit(NamedTuple):
    """A ray inside an instance, ready for the triangle test."""

    leaves: Any
    origin: Vec3
    shear: Vec3
    axes: tuple[int, int, int]
    instance: int
    two_sided: bool


class Flights(NamedTuple):
    """The rays in flight. Each field has an entry for each flight, unless it says otherwise."""

    rows: Any
    rays: Any
    best: Any
    visits: Any
    probes: Any  # two each: for the mesh that it is in, and for the world
    limits: Any  # for each probe, its distance to the best crossing so far
    links: Any  # what to do next
    stacks: Any  # what to do later: an entry's distance in the high bits and its link in the low
    tops: Any


@inline
def _carve_flights(scratch: Any, tree: Any) -> Flights:
    zero = (0.0, 0.0, 0.0)
    ray = Ray(zero, zero, 0.0, 0.0)
    rows, scratch = carve(scratch, 0, FLIGHTS)
    rays, scratch = carve(scratch, ray, FLIGHTS)
    best, scratch = carve(scratch, Crossing(0.0, 0, 0), FLIGHTS)
    visits, scratch = carve(
        scratch, Visit(leaves_of(tree), zero, zero, (0, 0, 0), 0, False), FLIGHTS
    )
    probes, scratch = carve(scratch, make_probe(ray, tree)[0], 2 * FLIGHTS)
    limits, scratch = carve(scratch, float32(0.0), 2 * FLIGHTS)
    links, scratch = carve(scratch, int32(0), FLIGHTS)
    tops, scratch = carve(scratch, 0, FLIGHTS)
    stacks, scratch = carve(scratch, 0, FLIGHTS * STACK_SIZE)
    return Flights(rows, rays, best, visits, probes, limits, links, stacks, tops)


@inline
def _ray_from(source: Source, row: int) -> Ray:
    if source.kind == PIXELS:
        ray = pixel_to_world(source.lens, source.pixels[row, 0], source.pixels[row, 1])
    else:
        origins, directions = source.origins, source.directions
        origin = (origins[row, 0], origins[row, 1], origins[row, 2])
        direction = (directions[row, 0], directions[row, 1], directions[row, 2])
        ray = Ray(origin, direction, source.near[row], source.far[row])
        if source.kind == CAST:
            ray = cast_ray(origin, direction, ray.near, ray.far)
    return clip_to_planes(ray, source.planes)


@inline
def _launch(flights: Flights, flight: int, row: int, ray: Ray, tree: Any) -> None:
    probe, meets = make_probe(ray, tree)
    flights.rows[flight], flights.rays[flight] = row, ray
    flights.best[flight] = Crossing(ray.far, NOTHING, NOTHING)
    flights.probes[2 * flight + WORLD_NODE] = probe
    flights.limits[2 * flight + WORLD_NODE] = reach(probe, ray.far)
    flights.stacks[flight * STACK_SIZE] = LANDED
    flights.tops[flight] = flight * STACK_SIZE + 1
    flights.links[flight] = select(meets, WORLD_NODE, LANDED)


@inline
def _land(flights: Flights, flight: int, found: Crossings) -> None:
    row, best = flights.rows[flight], flights.best[flight]
    missed = best.instance == NOTHING
    span_of(found.t)[row] = select(missed, np.inf, best.t)
    span_of(found.instance)[row] = select(missed, -1, best.instance)
    span_of(found.triangle)[row] = select(missed, -1, best.triangle)


@inline
def _pop(flights: Flights, flight: int, top: int, scene: Scene) -> None:
    """Take up the nearest entry that could still hold a better crossing."""
    while True:
        top -= 1
        entry = flights.stacks[top]
        link = entry & LINK_BITS
        # Distances are never negative, so their bits compare as they do.
        limit = flights.limits[2 * flight + (link & 1)]
        if entry >> 32 <= reinterpret(limit, int32) & NOTHING:
            break
    flights.tops[flight], flights.links[flight] = top, link

    is_leaf = link & 3 == LEAF
    words = select(
        is_leaf, flights.visits[flight].leaves, flights.probes[2 * flight + (link & 1)].nodes
    )
    start = select(
        is_leaf, (link >> 5) * TRIANGLE_WORDS, select(link & 3 == INSTANCE, 0, node_start(link))
    )
    for offset in (0, 16, 32, 48, 64):
        prefetch(words, start + offset)


@inline
def _open_node(flights: Flights, flight: int, link: int) -> int:
    """Push the children that the ray meets, nearest on top. Gives the new top."""
    level, start, top = 2 * flight + (link & 1), node_start(link), flights.tops[flight]
    probe = flights.probes[level]
    met, distances = meet_children(probe, start, flights.limits[level])
    links = reinterpret(load(probe.nodes, start + LINK_ROW), int32)
    met = met & (links != NO_CHILD)
    entries = convert(reinterpret(distances, int32), int64) << 32 | convert(links, int64)
    store(flights.stacks, top, sort_descending(select(met, entries, -1)))
    return top + count_bits(bits(met))


@inline
def _enter_instance(flights: Flights, flight: int, instance: int, scene: Scene) -> int:
    """Push the root of the instance's mesh, if the ray meets it. Gives the new top."""
    tree = scene.trees[span_of(scene.geometry_index)[instance]]
    ray = flights.rays[flight]
    ray = Ray(ray.origin, ray.direction, ray.near, flights.best[flight].t)
    ray = world_to_local(matrix_at(span_of(scene.inverses), instance), ray)
    probe, meets = make_probe(ray, tree)
    flights.probes[2 * flight + MESH_NODE] = probe
    flights.limits[2 * flight + MESH_NODE] = reach(probe, ray.far)
    axis = dominant_axis(ray.direction)
    flights.visits[flight] = Visit(
        leaves_of(tree),
        rotate_axes(ray.origin, axis),
        shear_of(rotate_axes(ray.direction, axis)),
        rotate_axes((0, 1, 2), axis),
        instance,
        not span_of(scene.one_sided)[instance],
    )
    top = flights.tops[flight]
    flights.stacks[top] = MESH_NODE
    return top + meets


@inline
def _rotated_corner(visit: Visit, start: int, size: int) -> Vec3:
    x, y, z = visit.axes
    return (
        convert(load(visit.leaves, start + x * size), float64),
        convert(load(visit.leaves, start + y * size), float64),
        convert(load(visit.leaves, start + z * size), float64),
    )


@inline
def _test_leaf(flights: Flights, flight: int, link: int) -> None:
    visit, best = flights.visits[flight], flights.best[flight]
    start, size = leaf_extent(link)
    a = _rotated_corner(visit, start + size, size)
    b = _rotated_corner(visit, start + 4 * size, size)
    c = _rotated_corner(visit, start + 7 * size, size)
    met = intersect(visit.origin, visit.shear, flights.rays[flight].near, best.t, a, b, c)
    hit = met.hit & (lane_numbers() < size) & (met.front | visit.two_sided)

    t = lowest(select(hit, met.t, np.inf))
    triangles = reinterpret(load(visit.leaves, start), int32)
    triangle = lowest(select(hit & (met.t == t), triangles, NOTHING))
    wins_tie = visit.instance << 32 | triangle < best.instance << 32 | best.triangle
    better = (bits(hit) != 0) & ((t < best.t) | wins_tie)
    t = select(better, t, best.t)
    flights.best[flight] = Crossing(
        t, select(better, visit.instance, best.instance), select(better, triangle, best.triangle)
    )
    for level in range(2 * flight, 2 * flight + 2):
        flights.limits[level] = reach(flights.probes[level], t)


@inline
def _sort_flights(flights: Flights) -> tuple[int, int, int]:
    """A bit for each flight that is at a node, at a leaf, and that has landed."""
    at_node = at_leaf = landed = 0
    for first in range(0, FLIGHTS, WIDTH):
        links = load(flights.links, first)
        at_node |= bits(links & 3 < LEAF) << first
        at_leaf |= bits(links & 3 == LEAF) << first
        landed |= bits(links == LANDED) << first
    return at_node, at_leaf, landed


@inline
def _take_flight(flights: Flights, waiting: int) -> tuple[int, int, int]:
    """The first waiting flight, its link, and the flights that still wait."""
    flight = first_bit(waiting)
    return flight, flights.links[flight] & LINK_BITS, waiting & waiting - 1


@kernel(SCENE, SOURCE, CROSSINGS, uint8[::1], int64, int64)
def trace_rays(
    scene: Scene, source: Source, found: Crossings, scratch: Any, start: int, end: int
) -> None:
    world_tree = scene.trees[len(scene.trees) - 1]
    flights = _carve_flights(span_of(scratch), world_tree)
    for flight in range(FLIGHTS):
        flights.links[flight] = LANDED
    row, airborne = start, 0
    while airborne or row < end:
        at_node, at_leaf, landed = _sort_flights(flights)
        at_instance = ~(at_node | at_leaf | landed)
        while landed:
            flight, _, landed = _take_flight(flights, landed)
            if airborne >> flight & 1:
                _land(flights, flight, found)
                airborne &= ~(1 << flight)
            if row < end:
                _launch(flights, flight, row, _ray_from(source, row), world_tree)
                airborne |= 1 << flight
                row += 1
        while at_instance:
            flight, link, at_instance = _take_flight(flights, at_instance)
            _pop(flights, flight, _enter_instance(flights, flight, link >> 2, scene), scene)
        while at_node:
            flight, link, at_node = _take_flight(flights, at_node)
            _pop(flights, flight, _open_node(flights, flight, link), scene)
        while at_leaf:
            flight, link, at_leaf = _take_flight(flights, at_leaf)
            _test_leaf(flights, flight, link)
            _pop(flights, flight, flights.tops[flight], scene)
    mark_touched(found, start, end)
