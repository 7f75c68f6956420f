"""What every traversal is given, and how each applies the query."""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, int64
from numpy.typing import NDArray

from ...elementwise import Mask, Number, Vec3, any_of, select
from ...jit.kernel_cache import inline
from ...jit.signatures import Array2, Array3
from ...jit.simd import convert, maximum, splat
from ...jit.span import prefetch, span_at, span_of, tuple_reader
from ...micromaps import CLEAR, Addresses
from ...pipeline import Ray, clip, local_to_triangle
from ...query import INDEX_BITS, INDEX_MASK, RankedHit, accepts, ranked, starts_on
from ...rays import HitRecord, HitRecords
from ...triangle import Intersection
from ..node import Bvhs, prefetch_lines
from ..opacity import first_row_of, opacity_at, placement_of


class Flattened(NamedTuple):
    """An extra instance, whose leaves are world-space copies of other instances' leaves."""

    instance: int = -1
    shifts: int = 0  # the address of an int64 for each of those: the bytes from copy to original
    error: float = 0.0  # how far a copy may lie from its original, beside float32's rounding


class Scene(NamedTuple):
    """A world's arrays, with a BLAS for each geometry and last the TLAS."""

    bvhs: Bvhs
    bounds: Array3[np.float64]  # each BVH's low and high corner
    geometry_index: NDArray[np.int32]
    world_to_local: Array3[np.float64]
    cull_backfaces: NDArray[np.bool_]
    back_face_margins: NDArray[np.float64]
    # Of identical triangles a BLAS may hold only the first. Then each triangle of its geometry has
    # a step, from `first_steps` on: how much higher the index of its next copy is. Step 0 is 0.
    first_steps: NDArray[np.int64]
    copy_steps: NDArray[np.int32]
    micromaps: Addresses = (0, 0, 0, 0)
    flattened: Flattened = Flattened()


class BatchQuery(NamedTuple):
    """A Query, with empty arrays for None."""

    any_hit: bool
    mask: NDArray[np.bool_]
    after: HitRecords
    leave_surface: bool


_planes_of = tuple_reader(4)


@inline
def clip_to_planes(ray: Ray, planes: Array2[np.float64]) -> Ray:
    for index in range(len(planes)):
        ray = clip(ray, _planes_of(planes)[index])
    return ray


@inline
def original_of(flattened: Flattened, instance: int, leaf: int) -> tuple[int, int]:
    """From an instance and the address of its leaf, those of what the leaf is a copy of, if any."""
    if instance == flattened.instance:
        instance = int64(span_at(leaf, 1, int32)[0])
        leaf += span_at(flattened.shifts, flattened.instance, int64)[instance]
        prefetch_lines(leaf)
    return instance, leaf


@inline
def for_each_lane(hit: RankedHit) -> RankedHit:
    return RankedHit(splat(hit.rank), splat(hit.tiebreak), splat(hit.t), splat(hit.u), splat(hit.v))


@inline
def load_after(scene: Scene, after: HitRecords, rows: Number, near: Number) -> RankedHit:
    t, front = span_of(after.t)[rows], span_of(after.front)[rows] != 0
    instance = convert(maximum(span_of(after.instance)[rows], 0), int64)  # a miss has t = inf
    triangle = convert(span_of(after.triangle)[rows], int64)
    margin = span_of(scene.back_face_margins)[instance]
    return ranked(HitRecord(t, instance, triangle, t, t, front), instance, triangle, near, margin)


@inline
def intersect_triangles(
    local: Ray, error: Vec3, corners: tuple[Vec3, Vec3, Vec3], leave_surface: bool
) -> Intersection:
    """The exact test, given the ray's `origin_error`."""
    hit, t, u, v, front = local_to_triangle(local, *corners)
    if leave_surface and any_of(hit):
        hit = hit & ~starts_on(local.origin, error, *corners)
    return Intersection(hit, t, u, v, front)


@inline
def _copy_step(scene: Scene, instance: Number, triangle: Number) -> Number:
    first = span_of(scene.first_steps)[span_of(scene.geometry_index)[instance]]
    return convert(span_of(scene.copy_steps)[select(first > 0, first + triangle, 0)], int64)


@inline
def _next_copy(scene: Scene, instance: Number, hit: RankedHit, after: RankedHit) -> RankedHit:
    """Move on to the first copy of the hit triangle that comes after, where there is one."""
    same = (hit.rank == after.rank) & (hit.tiebreak >> INDEX_BITS == after.tiebreak >> INDEX_BITS)
    while True:
        steps = _copy_step(scene, instance, hit.tiebreak & INDEX_MASK)
        passed = same & (hit.tiebreak <= after.tiebreak) & (steps != 0)
        if not any_of(passed):
            return hit
        hit = RankedHit(hit.rank, hit.tiebreak + select(passed, steps, 0), hit.t, hit.u, hit.v)


@inline
def _unless_clear(
    scene: Scene, wanted: Mask, isect: Intersection, instance: Number, triangle: Number
) -> Mask:
    first = first_row_of(scene.micromaps, instance)
    if not any_of(wanted & (first >= 0)):
        return wanted
    placement = placement_of(scene.micromaps, first, triangle)
    u, v = convert(isect.u, float32), convert(isect.v, float32)
    opaque = opacity_at(scene.micromaps, placement, u, v, wanted) != CLEAR
    if len(scene.copy_steps) > 1:  # copies are reached only through the first, and may not be clear
        opaque = opaque | (_copy_step(scene, instance, triangle) != 0)
    return wanted & opaque


@inline
def keep_nearer(
    scene: Scene, near: Number, isect: Intersection, instance: Number, triangle: Number,
    after: RankedHit, best: RankedHit,
) -> RankedHit:  # fmt: skip
    """The best hit, now that a triangle has been tested. For one ray or eight."""
    hit = ranked(isect, instance, triangle, near, span_of(scene.back_face_margins)[instance])
    if len(scene.copy_steps) > 1:
        hit = _next_copy(scene, instance, hit, after)
    better = accepts(isect, hit, span_of(scene.cull_backfaces)[instance] == 0, after, best)
    if scene.micromaps[0]:
        better = _unless_clear(scene, better, isect, instance, triangle)
    return RankedHit(
        select(better, hit.rank, best.rank),
        select(better, hit.tiebreak, best.tiebreak),
        select(better, hit.t, best.t),
        select(better, hit.u, best.u),
        select(better, hit.v, best.v),
    )


@inline
def prefetch_hit(hits: HitRecords, row: int) -> None:
    prefetch(span_of(hits.t), row)
    prefetch(span_of(hits.instance), row)
    prefetch(span_of(hits.triangle), row)
    prefetch(span_of(hits.u), row)
    prefetch(span_of(hits.v), row)
    prefetch(span_of(hits.front), row)


@inline
def mark_instance(found: HitRecords, instance: int) -> None:
    # Reading first keeps threads from fighting over the cache line.
    if instance >= 0 and not span_of(found.instance_was_hit)[instance]:
        span_of(found.instance_was_hit)[instance] = 1
