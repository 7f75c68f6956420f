"""The triangle test for flights that are at a leaf, in two passes.

One ray against a leaf's eight triangles goes only as far as the edge weights. The few triangles
that pass are the candidates, and get the whole test eight at a time, each with its own ray.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32

from ...elementwise import Vec3, select
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, bits, convert, lane_numbers, reinterpret, take_first
from ...jit.span import carve, load, span_of, store
from ...rays import HitRecord
from ...triangle import edge_weights, intersect, same_sign, to_ray_frame
from ..node import LEAF, leaf_extent
from .ray_box import reach
from .scene_data import Scene
from .stream_state import FLIGHTS, LINK_BITS, Flights

MOST_CANDIDATES = FLIGHTS * WIDTH


class Candidates(NamedTuple):
    """Triangles that a flight's line passes through. Each field has an entry for each."""

    flights: Any
    triangles: Any
    corners: Any  # nine rows, with the axes rotated
    t: Any  # NaN if it is no hit after all
    back_facing: Any
    screened: (
        Any  # for each flight instead: a bit for each of its leaf's triangles yet to be listed
    )


@inline
def carve_candidates(scratch: Any) -> Candidates:
    flights, scratch = carve(scratch, 0, MOST_CANDIDATES)
    triangles, scratch = carve(scratch, int32(0), MOST_CANDIDATES)
    corners, scratch = carve(scratch, float32(0), 9 * MOST_CANDIDATES)
    t, scratch = carve(scratch, 0.0, MOST_CANDIDATES)
    back_facing, scratch = carve(scratch, 0, MOST_CANDIDATES)
    screened, scratch = carve(scratch, 0, FLIGHTS)
    return Candidates(flights, triangles, corners, t, back_facing, screened)


@inline
def _rotated_rows(axis: int, size: int) -> tuple[int, int, int]:
    """Where a corner's x, y and z in the ray's frame lie within a leaf's three rows for it."""
    # `rotate_axes((0, 1, 2), axis)`, from two tables of two-bit entries.
    return (0b00_10_01 >> 2 * axis & 3) * size, (0b01_00_10 >> 2 * axis & 3) * size, axis * size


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
def _corner_word(slot: int, corner: int) -> int:
    """Candidates lie in groups of eight, each group as nine rows."""
    return (slot & -WIDTH) * 9 + (slot & WIDTH - 1) + corner * 3 * WIDTH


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
    culled = candidates.back_facing[slot] & span_of(scene.cull_backfaces)[instance]
    better = ((t < best.t) | ((t == best.t) & wins_tie)) & (culled == 0)
    t = select(better, t, best.t)
    flights.best[flight] = HitRecord(
        t, select(better, instance, best.instance), select(better, triangle, best.triangle)
    )
    for level in range(2):
        flights.limits[2 * flight + level] = reach(flights.gauges[2 * flight + level], t)
    return better


@inline
def test_leaves(flights: Flights, waiting: int, candidates: Candidates, scene: Scene) -> int:
    """Gives the flights that found a better crossing."""
    screened = candidates.screened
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
