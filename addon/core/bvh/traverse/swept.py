"""Rays through a world of points and hair: the traversal of `single.py`, with other leaves."""

import inspect

import numpy as np
from numba import float32, float64, int32, int64
from numpy.typing import NDArray

from ...elementwise import Mask, Number, any_of, select
from ...jit.kernel_cache import Kernel, inline
from ...jit.signatures import Array2
from ...jit.simd import (
    WIDTH,
    convert,
    lane,
    lane_numbers,
    minimum,
    reinterpret,
)
from ...jit.span import Span, load, quadruples_at, tuple_reader
from ...pipeline import Ray
from ...query import BEFORE_ALL, LineWidth
from ...rays import HitRecords
from ...swept_spheres import intersect
from ...swept_spheres.intersect import Frame, Key, Sphere
from ...triangle import Intersection
from ..node import leaf_range
from .ray_source import RaySource, read_rays
from .scene_data import BatchQuery, Scene, for_each_lane, load_after
from .single import LeafVisit, trace
from .stream_state import store_hit

_shapes_of = tuple_reader(3)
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
) -> tuple[Mask, Intersection, Sphere, Sphere]:
    """The lanes that are hit, how, and the ends of their segments."""
    a = intersect.hair_to_frame(frame, _load_keys(keys, rows + 1), width)
    b = intersect.hair_to_frame(frame, _load_keys(keys, rows + 2), width)
    near = intersect.passes_near(a, b)
    if not any_of(near):
        return near, Intersection(near, a.depth, a.depth, a.depth, near), a, b
    met = intersect.intersect_segment(frame, ray, a, b)
    hit = met.hit & near
    if any_of(hit):
        before = intersect.hair_to_frame(frame, _load_keys(keys, rows), width)
        after = intersect.hair_to_frame(frame, _load_keys(keys, rows + 3), width)
        hit = hit & ~intersect.is_buried(frame, met, before, a, b, after)
    return hit, met, a, b


@inline
def _test_leaf(
    shapes: tuple[NDArray[np.int64], LineWidth], visit: LeafVisit, leave_surface: bool
) -> tuple[Intersection, Number]:
    (table, width), frame = shapes, intersect.frame_of(visit.ray)
    address, key_count, is_hair = _shapes_of(table)[visit.geometry]
    keys, (first, size) = quadruples_at(address, key_count, float32), leaf_range(visit.leaf)
    # Lanes past the leaf's size repeat its first primitive.
    rows = reinterpret(load(visit.leaves, first), int32)
    rows = select(lane_numbers() < size, rows, lane(rows, 0))
    if is_hair:
        hit, met, a, b = _meet_hair(frame, visit.ray, keys, rows, width)
    else:
        a = b = intersect.to_frame(frame, _load_keys(keys, rows))
        met = intersect.intersect_sphere(frame, visit.ray, a)
        hit = met.hit
    if leave_surface and any_of(hit):
        hit = hit & ~intersect.starts_at(frame, visit.error, a, b)
    return Intersection(hit, met.t, met.u, met.v, met.front), rows


@Kernel
def trace_swept(
    scene: Scene, shapes: Array2[np.int64], width: LineWidth, source: RaySource,
    query: BatchQuery, found: HitRecords, _scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    for first in range(start, end, WIDTH):
        rows = minimum(convert(lane_numbers(), int64) + first, end - 1)
        rays, after = read_rays(source, rows), for_each_lane(BEFORE_ALL)
        if len(query.after.t):
            after = load_after(scene, query.after, rows, rays.near)
        for index in range(minimum(end - first, WIDTH)):
            ray, last = lane((rays, after), index)
            best = trace(scene, ray, query, last, _test_leaf, (shapes, width))
            store_hit(found, first + index, best)
