"""The triangle test for the rays of a stream that are at a leaf, in two passes.

One ray against a leaf's eight triangles goes only as far as the edge weights. The few triangles
that pass are the candidates, and get the whole test eight at a time, each with its own ray.
"""

from typing import NamedTuple

from numba import float32

from ...elementwise import select
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, lane, lane_numbers, minimum, movemask, take_first
from ...jit.span import Span, arena_alloc, load
from ...query import starts_on
from ...triangle import edge_weights, intersect, same_sign, to_ray_frame
from ..node import (
    FULL_ROWS,
    LEAF,
    corner_starts,
    leaf_extent,
    load_corners,
    load_point,
    rotated_rows,
    triangle_at,
)
from .ray_box import scaled_tmax
from .scene_data import BatchQuery, Scene, keep_nearer
from .stream_state import STREAM_SIZE, RayStream, current_ref

MOST_CANDIDATES = STREAM_SIZE * WIDTH


class Candidates(NamedTuple):
    """Triangles that a ray's line passes through."""

    slots: Span
    triangles: Span
    corners: Span  # nine rows for each eight, with the axes rotated
    pending: Span  # for each slot: a bit for each triangle of its leaf that is yet to be listed


@inline
def alloc_candidates(scratch: Span) -> Candidates:
    slots, scratch = arena_alloc(scratch, 0, MOST_CANDIDATES)
    triangles, scratch = arena_alloc(scratch, 0, MOST_CANDIDATES)
    corners, scratch = arena_alloc(scratch, float32(0), 9 * MOST_CANDIDATES)
    pending, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    return Candidates(slots, triangles, corners, pending)


@inline
def _edge_test_leaf(stream: RayStream, slot: int) -> int:
    """The first half of the triangle test: a bit for each triangle that the line goes through."""
    ray, leaf = stream.object_rays[slot], current_ref(stream, slot)
    a, b, c = load_corners(stream.targets[4 * slot + LEAF], leaf, ray.axis)
    weights = edge_weights(to_ray_frame(ray, a), to_ray_frame(ray, b), to_ray_frame(ray, c))
    return movemask(same_sign(weights)) & (1 << leaf_extent(leaf)[1]) - 1


@inline
def _corner_word(index: int, corner: int) -> int:
    return (index & -WIDTH) * 9 + (index & WIDTH - 1) + corner * 3 * WIDTH


@inline
def _push_candidate(stream: RayStream, slot: int, column: int, to: Candidates, index: int) -> None:
    leaves, leaf = stream.targets[4 * slot + LEAF], current_ref(stream, slot)
    starts, rows = corner_starts(leaf), rotated_rows(leaf, stream.object_rays[slot].axis)
    to.slots[index], to.triangles[index] = slot, triangle_at(leaves, leaf, column)
    for corner in range(3):
        for axis in range(3):
            word = starts[corner] + rows[axis] + column
            to.corners[_corner_word(index, corner) + axis * WIDTH] = leaves[word]


@inline
def _test_candidates(
    stream: RayStream,
    candidates: Candidates,
    first: int,
    count: int,
    query: BatchQuery,
    scene: Scene,
) -> int:
    """The whole test for eight candidates. Gives the slots among theirs that have a hit."""
    used = lane_numbers() < count - first
    group = select(used, load(candidates.slots, first), 0)
    rays, sheared = stream.rays[group], stream.object_rays[group]
    a = load_point(candidates.corners, _corner_word(first, 0), FULL_ROWS)
    b = load_point(candidates.corners, _corner_word(first, 1), FULL_ROWS)
    c = load_point(candidates.corners, _corner_word(first, 2), FULL_ROWS)
    isect = intersect(sheared, rays.near, rays.far, a, b, c)
    if query.leave_surface:
        used = used & ~starts_on(sheared.origin, stream.origin_errors[group], a, b, c)
    hits, have_hit = movemask(isect.hit & used), 0
    while hits:
        index, hits = take_first(hits)
        slot, triangle = candidates.slots[first + index], candidates.triangles[first + index]
        ray, instance = stream.rays[slot], stream.instances[slot]
        after, best = stream.after[slot], stream.best[slot]
        best = keep_nearer(scene, ray.near, lane(isect, index), instance, triangle, after, best)
        stream.best[slot] = best
        tmax = minimum(best.rank, ray.far)
        for level in range(2 * slot, 2 * slot + 2):
            stream.limits[level] = scaled_tmax(stream.scales[level], tmax)
        have_hit |= (best.tiebreak >= 0) << slot
    return have_hit


@inline
def test_leaves(
    stream: RayStream, waiting: int, candidates: Candidates, query: BatchQuery, scene: Scene
) -> int:
    """Gives slots that now have a hit."""
    pending = candidates.pending
    promising = count = have_hit = 0
    while waiting:
        slot, waiting = take_first(waiting)
        pending[slot] = _edge_test_leaf(stream, slot)
        promising |= (pending[slot] != 0) << slot
    while promising:
        waiting, promising = promising, 0
        while waiting:
            slot, waiting = take_first(waiting)
            column, pending[slot] = take_first(pending[slot])
            _push_candidate(stream, slot, column, candidates, count)
            promising |= (pending[slot] != 0) << slot
            count += 1
    for first in range(0, count, WIDTH):
        have_hit |= _test_candidates(stream, candidates, first, count, query, scene)
    return have_hit
