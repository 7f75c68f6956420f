"""One ray through the two-level BVH. Streams and packets do the same steps for many at once."""

from typing import Any, NamedTuple

from numba import boolean, float32, float64, int64, types

from ...jit.kernel_cache import inline, kernel
from ...jit.simd import WIDTH, count_bits, lane, movemask, take_first
from ...jit.span import Span, stack_alloc
from ...pipeline import Ray, world_to_local
from ...query import (
    BEFORE_ALL,
    NO_HIT,
    RankedHit,
    ranked,
    record_of,
    remaining,
)
from ...rays import HitRecord
from ..node import (
    BLAS_NODE,
    LEAF,
    NO_CHILD,
    STACK_SIZE,
    child_ref_at,
    corners_of,
    farthest_first,
    kind_of,
    leaf_extent,
    leaves_of,
    load_corners,
    matrices_of,
    node_start,
    nodes_of,
    target_of,
    triangle_at,
)
from .ray_box import BoxTestRay, TScale, make_box_ray, meet_children, scaled_tmax
from .scene_data import FLAGS, SCENE, BatchQuery, Scene, intersect_instance, keep_nearer

_VECTOR = types.UniTuple(float64, 3)
RAY = types.NamedTuple((_VECTOR, _VECTOR, float64, float64), Ray)
HIT_RECORD = types.NamedTuple((float64, int64, int64, float64, float64, boolean), HitRecord)


class Traversal(NamedTuple):
    """A ray in one BVH."""

    nodes: Span
    box_ray: BoxTestRay
    scale: TScale
    stack: Span  # (child reference, distance), nearest on top


@inline
def enter(scene: Scene, index: int, ray: Ray, stack: Span) -> tuple[Traversal, int]:
    """Start at the root of a BVH. Also gives the stack's height, which is 0 if the ray misses."""
    box_ray, scale, _ = make_box_ray(ray, corners_of(scene.bounds)[index])
    stack[0] = (BLAS_NODE, float32(0.0))
    return Traversal(nodes_of(scene.bvhs[index]), box_ray, scale, stack), int64(
        scale.start <= ray.far
    )


@inline
def next_leaf(traversal: Traversal, height: int, tmax: float) -> tuple[int, int]:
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
def _trace_instance(
    scene: Scene,
    instance: int,
    world_ray: Ray,
    query: BatchQuery,
    after: RankedHit,
    best: RankedHit,
) -> RankedHit:
    # Take the ray into the instance's space.
    matrix, geometry = matrices_of(scene.world_to_local)[instance], scene.geometry_index[instance]
    ray = world_to_local(matrix, world_ray)
    stack, leaves = stack_alloc((0, float32(0.0)), STACK_SIZE), leaves_of(scene.bvhs[geometry])
    blas, height = enter(scene, int64(geometry), remaining(ray, after, best), stack)
    while not (query.any_hit and best.tiebreak >= 0):
        leaf, height = next_leaf(blas, height, remaining(ray, after, best).far)
        if leaf == NO_CHILD:
            break
        # Test the leaf's triangles together.
        corners = load_corners(leaves, leaf)
        isect = intersect_instance(scene, instance, world_ray, corners, query.leave_surface)
        columns = movemask(isect.hit) & (1 << leaf_extent(leaf)[1]) - 1
        # Keep the nearest that the query accepts.
        while columns:
            column, columns = take_first(columns)
            triangle = triangle_at(leaves, leaf, column)
            best = keep_nearer(
                scene, ray.near, lane(isect, column), instance, triangle, after, best
            )
    return best


@kernel(SCENE, RAY, types.NamedTuple((boolean, FLAGS, HIT_RECORD, boolean), BatchQuery))
def trace_ray(scene: Scene, ray: Ray, query: Any) -> tuple[float, int, int, float, float, bool]:
    """The query has an empty mask and MISS in place of None. Gives a HitRecord's fields."""
    last, after, best = query.after, BEFORE_ALL, NO_HIT
    if last.instance >= 0:
        margin = scene.back_face_margins[last.instance]
        after = ranked(last, last.instance, last.triangle, ray.near, margin)
    stack = stack_alloc((0, float32(0.0)), STACK_SIZE)
    tlas, height = enter(scene, len(scene.bvhs) - 1, remaining(ray, after, best), stack)
    while not (query.any_hit and best.tiebreak >= 0):
        child_ref, height = next_leaf(tlas, height, remaining(ray, after, best).far)
        if child_ref == NO_CHILD:
            break
        if not len(query.mask) or query.mask[target_of(child_ref)]:
            best = _trace_instance(scene, target_of(child_ref), ray, query, after, best)
    t, instance, triangle, u, v, front = record_of(best)
    return t, instance, triangle, float32(u), float32(v), front
