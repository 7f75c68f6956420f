"""One ray through the two-level BVH. Streams and packets do the same steps for many at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, int64
from numpy.typing import NDArray

from ...elementwise import Number, Vec3
from ...jit.kernel_cache import Kernel, inline
from ...jit.simd import WIDTH, count_bits, lane, minimum, movemask, reinterpret, take_first
from ...jit.span import Span, load, stack_alloc
from ...pipeline import Ray, world_to_local
from ...query import (
    BEFORE_ALL,
    NO_HIT,
    RankedHit,
    origin_error,
    ranked,
    record_of,
    remaining,
)
from ...rays import HitRecord
from ...triangle import Intersection
from ..node import (
    LEAF,
    NO_CHILD,
    ROOT,
    STACK_SIZE,
    child_ref_at,
    corners_of,
    farthest_first,
    kind_of,
    leaf_extent,
    leaf_range,
    leaves_of,
    load_corners,
    matrices_of,
    node_start,
    nodes_of,
    target_of,
)
from .ray_box import BoxTestRay, TScale, make_box_ray, meet_children, scaled_tmax
from .scene_data import BatchQuery, Scene, intersect_triangles, keep_nearer


class SingleQuery(NamedTuple):
    """A Query, with an empty mask and MISS for None."""

    any_hit: bool
    mask: NDArray[np.bool_]
    after: HitRecord
    leave_surface: bool


class Traversal(NamedTuple):
    """A ray in one BVH."""

    nodes: Span
    box_ray: BoxTestRay
    scale: TScale
    stack: Span  # (child reference, distance), nearest on top


class LeafVisit(NamedTuple):
    """A leaf of a geometry, and the ray in its space."""

    geometry: int
    leaves: Span
    leaf: int
    ray: Ray
    error: Vec3  # of its origin


# Gives how the ray meets each primitive of the leaf, and their indices.
LeafTest = Callable[[Any, LeafVisit, bool], tuple[Intersection, Number]]


@inline
def _enter(
    scene: Scene, index: int, ray: Ray, after: RankedHit, best: RankedHit, stack: Span
) -> tuple[Traversal, int]:
    """Start at the root of a BVH. Also gives the stack's height, which is 0 if the ray misses."""
    ray = remaining(ray, after, best)
    box_ray, scale, _ = make_box_ray(ray, corners_of(scene.bounds)[index], 0.0)
    stack[0] = (ROOT, float32(0.0))
    return Traversal(nodes_of(scene.bvhs[index]), box_ray, scale, stack), int64(
        scale.start <= ray.far
    )


@inline
def _next_leaf(traversal: Traversal, height: int, tmax: float) -> tuple[int, int]:
    """The next leaf or instance before `tmax`, or NO_CHILD; and the stack's new height."""
    nodes, box_ray, scale, stack = traversal
    limit = float32(scaled_tmax(scale, tmax))
    while height:
        height -= 1
        child_ref, distance = stack[height]
        if distance > limit:
            continue
        if kind_of(child_ref) >= LEAF:
            return child_ref, height
        # Push the children whose boxes the ray meets, so that the nearest is popped first.
        start = node_start(child_ref)
        met, distances = meet_children(box_ray, nodes, start, limit)
        order = farthest_first(met, distances)
        for place in range(count_bits(movemask(met))):
            child = lane(order, place) & WIDTH - 1
            stack[height] = (child_ref_at(nodes, start, child), lane(distances, child))
            height += 1
    return NO_CHILD, 0


@inline
def trace(
    scene: Scene, world_ray: Ray, query: BatchQuery | SingleQuery, after: RankedHit,
    test_leaf: LeafTest, shapes: Any,
) -> RankedHit:  # fmt: skip
    """The first hit that the query accepts. `shapes` is only passed on to `test_leaf`."""
    best, tlas_stack = NO_HIT, stack_alloc((0, float32(0.0)), STACK_SIZE)
    blas_stack = stack_alloc((0, float32(0.0)), STACK_SIZE)
    tlas, tlas_height = _enter(scene, len(scene.bvhs) - 1, world_ray, after, best, tlas_stack)
    while True:
        # Find the next instance.
        child_ref, tlas_height = _next_leaf(tlas, tlas_height, minimum(best.rank, world_ray.far))
        instance = target_of(child_ref)
        if child_ref == NO_CHILD:
            return best
        if len(query.mask) and not query.mask[instance]:
            continue
        # Take the ray into its space.
        matrix = matrices_of(scene.world_to_local)[instance]
        ray, error = world_to_local(matrix, world_ray), origin_error(matrix, world_ray.origin)
        geometry = int64(scene.geometry_index[instance])
        blas, height = _enter(scene, geometry, ray, after, best, blas_stack)
        while True:
            # Find its next leaf, and test the primitives of that together.
            rest = remaining(ray, after, best)
            leaf, height = _next_leaf(blas, height, rest.far)
            if leaf == NO_CHILD:
                break
            visit = LeafVisit(geometry, leaves_of(scene.bvhs[geometry]), leaf, rest, error)
            isect, primitives = test_leaf(shapes, visit, query.leave_surface)
            # Keep the nearest that the query accepts.
            columns = movemask(isect.hit) & (1 << leaf_range(leaf)[1]) - 1
            while columns:
                column, columns = take_first(columns)
                hit, primitive = lane(isect, column), int64(lane(primitives, column))
                best = keep_nearer(scene, ray.near, hit, instance, primitive, after, best)
            if query.any_hit and best.tiebreak >= 0:
                return best


@inline
def _test_triangles(_: None, visit: LeafVisit, leave_surface: bool) -> tuple[Intersection, Number]:
    corners = load_corners(visit.leaves, visit.leaf)
    triangles = reinterpret(load(visit.leaves, leaf_extent(visit.leaf)[0]), int32)
    return intersect_triangles(visit.ray, visit.error, corners, leave_surface), triangles


@Kernel
def trace_ray(
    scene: Scene, ray: Ray, query: SingleQuery
) -> tuple[float, int, int, float, float, bool]:
    """Gives a HitRecord's fields."""
    last, after = query.after, BEFORE_ALL
    if last.instance >= 0:
        margin = scene.back_face_margins[last.instance]
        after = ranked(last, last.instance, last.triangle, ray.near, margin)
    best = trace(scene, ray, query, after, _test_triangles, None)
    t, instance, triangle, u, v, front = record_of(best)
    return t, instance, triangle, float32(u), float32(v), front
