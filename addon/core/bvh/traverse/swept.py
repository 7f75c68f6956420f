"""Rays through a world of points and hair, one at a time, as `single.py` takes them to meshes."""

import inspect

import numpy as np
from numba import float32, float64, int32, int64, types, uint8
from numpy.typing import NDArray

from ...elementwise import Number, any_of, select
from ...jit.kernel_cache import array_of, inline, kernel
from ...jit.simd import (
    WIDTH,
    convert,
    lane,
    lane_numbers,
    minimum,
    movemask,
    reinterpret,
    splat,
    take_first,
)
from ...jit.span import Span, load, load_lane, quadruples_at, stack_alloc
from ...pipeline import Ray, world_to_local
from ...query import BEFORE_ALL, NO_HIT, LineWidth, RankedHit, origin_error, remaining
from ...rays import HitRecords
from ...swept_spheres import intersect
from ...swept_spheres.intersect import Frame, Key, Sphere
from ...triangle import Intersection
from ..node import NO_CHILD, STACK_SIZE, leaf_range, leaves_of, matrices_of, target_of
from .ray_source import RAY_SOURCE, RaySource, read_rays
from .scene_data import HIT_RECORDS, QUERY, SCENE, BatchQuery, Scene, keep_nearer, load_after
from .single import enter, next_leaf
from .stream_state import store_hit

for _, _function in inspect.getmembers(intersect, inspect.isfunction):
    if _function.__module__ == intersect.__name__:
        inline(_function)


@inline
def _load_keys(keys: Span, rows: Number) -> Key:
    x, y, z, radius = keys[rows]
    return convert(x, float64), convert(y, float64), convert(z, float64), convert(radius, float64)


@inline
def _meet_hair(
    frame: Frame, ray: Ray, keys: Span, rows: Number, width: LineWidth
) -> tuple[int, Intersection, Sphere, Sphere]:
    """The lanes that are hit, how, and the ends of their segments."""
    a = intersect.hair_to_frame(frame, _load_keys(keys, rows + 1), width)
    b = intersect.hair_to_frame(frame, _load_keys(keys, rows + 2), width)
    near = intersect.passes_near(a, b)
    if not any_of(near):
        return 0, Intersection(near, a.depth, a.depth, a.depth, near), a, b
    met = intersect.intersect_segment(frame, ray, a, b)
    columns = movemask(met.hit & near)
    if columns:
        before = intersect.hair_to_frame(frame, _load_keys(keys, rows), width)
        after = intersect.hair_to_frame(frame, _load_keys(keys, rows + 3), width)
        columns &= ~movemask(intersect.is_buried(frame, met, before, a, b, after))
    return columns, met, a, b


@inline
def _trace_instance(
    scene: Scene, shapes: NDArray[np.int64], width: LineWidth, instance: int, world_ray: Ray,
    query: BatchQuery, after: RankedHit, best: RankedHit,
) -> RankedHit:  # fmt: skip
    # Take the ray into the instance's space.
    matrix, geometry = matrices_of(scene.world_to_local)[instance], scene.geometry_index[instance]
    ray = world_to_local(matrix, world_ray)
    frame = intersect.frame_of(ray)
    keys = quadruples_at(shapes[geometry, 0], shapes[geometry, 1], float32)
    is_hair = shapes[geometry, 2]
    stack, leaves = stack_alloc((0, float32(0.0)), STACK_SIZE), leaves_of(scene.bvhs[geometry])
    blas, height = enter(scene, int64(geometry), remaining(ray, after, best), stack)
    while not (query.any_hit and best.tiebreak >= 0):
        rest = remaining(ray, after, best)
        leaf, height = next_leaf(blas, height, rest.far)
        if leaf == NO_CHILD:
            break
        # Test the leaf's primitives together. Lanes past its size take the geometry's first.
        first, size = leaf_range(leaf)
        rows = select(lane_numbers() < size, reinterpret(load(leaves, first), int32), 0)
        if is_hair:
            columns, met, a, b = _meet_hair(frame, rest, keys, rows, width)
        else:
            a = b = intersect.to_frame(frame, _load_keys(keys, rows))
            met = intersect.intersect_sphere(frame, rest, a)
            columns = movemask(met.hit)
        columns &= (1 << size) - 1
        if columns and query.leave_surface:
            error = origin_error(matrix, world_ray.origin)
            columns &= ~movemask(intersect.starts_at(frame, error, a, b))
        # Keep the nearest that the query accepts.
        while columns:
            column, columns = take_first(columns)
            primitive = int64(lane(rows, column))
            best = keep_nearer(scene, ray.near, lane(met, column), instance, primitive, after, best)
    return best


@kernel(
    SCENE, array_of(int64, 2), types.NamedUniTuple(float64, 2, LineWidth), RAY_SOURCE, QUERY,
    HIT_RECORDS, uint8[::1], int64, int64,
)  # fmt: skip
def trace_swept(
    scene: Scene, shapes: NDArray[np.int64], width: LineWidth, source: RaySource,
    query: BatchQuery, found: HitRecords, _scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    stack = stack_alloc((0, float32(0.0)), STACK_SIZE)
    zero = splat(0.0)
    rays = stack_alloc(Ray((zero, zero, zero), (zero, zero, zero), zero, zero), 1)
    for row in range(start, end):
        if (row - start) % WIDTH == 0:
            rays[0] = read_rays(source, minimum(convert(lane_numbers(), int64) + row, end - 1))
        ray = load_lane(rays, (row - start) % WIDTH)
        after, best = BEFORE_ALL, NO_HIT
        if len(query.after.t):
            after = lane(load_after(scene, query.after, splat(row), splat(ray.near)), 0)
        tlas, height = enter(scene, len(scene.bvhs) - 1, remaining(ray, after, best), stack)
        while not (query.any_hit and best.tiebreak >= 0):
            child_ref, height = next_leaf(tlas, height, remaining(ray, after, best).far)
            if child_ref == NO_CHILD:
                break
            instance = target_of(child_ref)
            if not len(query.mask) or query.mask[instance]:
                best = _trace_instance(scene, shapes, width, instance, ray, query, after, best)
        store_hit(found, row, best)
