"""The state of a stream's rays, and how each starts, enters an instance and ends.

Each active ray has a slot, and a set of slots is a 64-bit integer. Starting and entering are mostly
arithmetic, so they are done for a group of eight slots at once.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, types
from numpy.typing import NDArray

from ...elementwise import Mask, Number, Vec3, select
from ...jit.kernel_cache import array_of, inline
from ...jit.simd import WIDTH, convert, first_bit, lane, lane_numbers, splat
from ...jit.span import Span, arena_alloc, prefetch, span_at, span_of
from ...pipeline import CameraParams, Ray, pixel_to_world, world_to_local
from ...query import BEFORE_ALL, NO_HIT, RankedHit, origin_error, record_of, remaining
from ...rays import HitRecords, cast_ray
from ...triangle import ShearedRay, prepare_ray, rotate_axes
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    STACK_SIZE,
    TLAS_NODE,
    child_ref_at,
    corners_of,
    leaves_of,
    matrices_of,
    nodes_of,
    target_of,
)
from .ray_box import Slab, TScale, make_box_ray, scaled_tmax
from .scene_data import CAMERA, PLANES, BatchQuery, Scene, clip_to_planes, load_after, mark_instance

STREAM_SIZE = 64
DONE = (1 << 32) - 1  # the child reference at the bottom of each stack
PIXELS, CAST, FINISHED = range(3)  # kinds of source; finished rays are taken as they are


class Vectors(NamedTuple):
    """A table of vectors in either precision. The other is empty."""

    wide: NDArray[np.float64]
    narrow: NDArray[np.float32]


class RaySource(NamedTuple):
    """Where rays come from: pixels through a camera, or else origins and directions."""

    kind: int
    camera: CameraParams
    pixels: NDArray[np.float64]
    origins: Vectors
    directions: Vectors
    near: NDArray[np.float64]
    far: NDArray[np.float64]
    planes: NDArray[np.float64]


_TABLE, _COLUMN = array_of(float64, 2, "A"), array_of(float64, 1, "A")
_VECTORS = types.NamedTuple((_TABLE, array_of(float32, 2, "A")), Vectors)
RAY_SOURCE = types.NamedTuple(
    (int64, CAMERA, _TABLE, _VECTORS, _VECTORS, _COLUMN, _COLUMN, PLANES), RaySource
)


class RayStream(NamedTuple):
    """Each field has an entry for each slot."""

    rows: Span
    rays: Span
    after: Span
    best: Span
    instances: Span  # the one that the ray is in
    object_rays: Span  # and the ray there, set up for the triangle test
    origin_errors: Span  # there too, if it leaves its surface
    child_refs: Span  # what to do next
    starts: Span
    tops: Span
    stacks: Span  # what to do later, nearest on top
    stack_keys: Span  # and how far away that is
    targets: Span  # four each: the words that each kind of child reference points into
    # Two each: for the BLAS that the ray is in and for the TLAS, as `level_of` says.
    box_rays: Span
    scales: Span
    limits: Span  # the box test's distance to the best hit so far


@inline
def alloc_stream(scratch: Span, scene: Scene) -> tuple[RayStream, Span]:
    zero, slab = (0.0, 0.0, 0.0), Slab(float32(0), float32(0), float32(0), int32(0))
    tlas_nodes = nodes_of(scene.bvhs[-1])
    rows, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    rays, scratch = arena_alloc(scratch, Ray(zero, zero, 0.0, 0.0), STREAM_SIZE)
    after, scratch = arena_alloc(scratch, NO_HIT, STREAM_SIZE)
    best, scratch = arena_alloc(scratch, NO_HIT, STREAM_SIZE)
    instances, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    object_rays, scratch = arena_alloc(scratch, ShearedRay(zero, zero, 0), STREAM_SIZE)
    errors, scratch = arena_alloc(scratch, zero, STREAM_SIZE)
    refs, scratch = arena_alloc(scratch, int32(0), STREAM_SIZE)
    starts, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    tops, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    targets, scratch = arena_alloc(scratch, tlas_nodes, 4 * STREAM_SIZE)
    box_rays, scratch = arena_alloc(scratch, (slab, slab, slab), 2 * STREAM_SIZE)
    scales, scratch = arena_alloc(scratch, TScale(0.0, 0.0), 2 * STREAM_SIZE)
    limits, scratch = arena_alloc(scratch, float32(0), 2 * STREAM_SIZE)
    stacks, scratch = arena_alloc(scratch, int32(0), STREAM_SIZE * STACK_SIZE)
    keys, scratch = arena_alloc(scratch, int32(0), STREAM_SIZE * STACK_SIZE)
    matrices = span_at(scene.world_to_local.ctypes.data, 2 * scene.world_to_local.size, float32)
    for slot in range(STREAM_SIZE):
        after[slot], refs[slot], tops[slot] = BEFORE_ALL, DONE, slot * STACK_SIZE + WIDTH
        stacks[tops[slot] - 1], keys[tops[slot] - 1] = DONE, 0
        scales[2 * slot + TLAS_NODE], limits[2 * slot + TLAS_NODE] = TScale(0.0, 0.0), 0.0
        targets[4 * slot + TLAS_NODE], targets[4 * slot + INSTANCE] = tlas_nodes, matrices
    traversal = (refs, starts, tops, stacks, keys, targets, box_rays, scales, limits)
    return RayStream(rows, rays, after, best, instances, object_rays, errors, *traversal), scratch


@inline
def current_ref(stream: RayStream, slot: int) -> int:
    return stream.child_refs[slot] & DONE  # without its sign


@inline
def empty_stack(stream: RayStream, slot: int) -> None:
    stream.tops[slot] = slot * STACK_SIZE + WIDTH


@inline
def take_group(waiting: int) -> tuple[Number, int]:
    """Eight slots as lanes, and the rest. If there are fewer, the first one fills up."""
    group = splat(first_bit(waiting))
    for index in range(WIDTH):
        group = select((lane_numbers() == index) & (waiting != 0), first_bit(waiting), group)
        waiting &= waiting - 1
    return group, waiting


@inline
def _set_box_rays(stream: RayStream, levels: Number, rays: Ray, box: tuple[Vec3, Vec3]) -> Mask:
    box_rays, scales, meets = make_box_ray(rays, box)
    stream.box_rays[levels], stream.scales[levels] = box_rays, scales
    stream.limits[levels] = convert(scaled_tmax(scales, rays.far), float32)
    return meets


@inline
def _remaining_rays(stream: RayStream, group: Number, rays: Ray, query: BatchQuery) -> Ray:
    if len(query.after.t):
        return remaining(rays, stream.after[group], stream.best[group])
    return remaining(rays, BEFORE_ALL, stream.best[group])


@inline
def _row_at(table: NDArray[np.floating], row: int) -> Vec3:
    prefetch(span_at(table.ctypes.data + (row + STREAM_SIZE) * table.strides[0], 0, float64), 0)
    return float64(table[row, 0]), float64(table[row, 1]), float64(table[row, 2])


@inline
def _vector_at(vectors: Vectors, row: int) -> Vec3:
    return _row_at(vectors.narrow, row) if len(vectors.narrow) else _row_at(vectors.wide, row)


@inline
def read_ray(source: RaySource, row: int) -> Ray:
    """A row of the source as it is. A pixel waits in the ray's origin."""
    if source.kind == PIXELS:
        pixel = (source.pixels[row, 0], source.pixels[row, 1], 0.0)
        return Ray(pixel, pixel, 0.0, 0.0)
    origin, direction = _vector_at(source.origins, row), _vector_at(source.directions, row)
    return Ray(origin, direction, source.near[row], source.far[row])


@inline
def finish_ray(source: RaySource, rays: Ray) -> Ray:
    """What `read_ray` gave, in world space. For one ray or eight."""
    if source.kind == PIXELS:
        rays = pixel_to_world(source.camera, rays.origin[0], rays.origin[1])
    elif source.kind == CAST:
        rays = cast_ray(rays.origin, rays.direction, rays.near, rays.far)
    return clip_to_planes(rays, source.planes)


@inline
def load_ray(stream: RayStream, slot: int, source: RaySource, row: int) -> None:
    stream.rays[slot] = read_ray(source, row)
    stream.rows[slot], stream.best[slot] = row, NO_HIT
    empty_stack(stream, slot)


@inline
def init_traversal(
    stream: RayStream, group: Number, source: RaySource, query: BatchQuery, scene: Scene
) -> None:
    stream.rays[group] = rays = finish_ray(source, stream.rays[group])
    if len(query.after.t) and len(scene.geometry_index):  # a miss reads instance 0
        stream.after[group] = load_after(scene, query.after, stream.rows[group], rays.near)

    tlas = scene.bvhs[-1]
    if tlas.prim_count == 1:  # then the mesh's own box is test enough
        stream.child_refs[group] = splat(int32(child_ref_at(nodes_of(tlas), 0, 0)))
    else:
        box = corners_of(scene.bounds)[len(scene.bvhs) - 1]
        rays = _remaining_rays(stream, group, rays, query)
        meets = _set_box_rays(stream, 2 * group + TLAS_NODE, rays, box)
        stream.child_refs[group] = select(meets, int32(TLAS_NODE), int32(DONE))


@inline
def enter_instances(stream: RayStream, group: Number, query: BatchQuery, scene: Scene) -> None:
    """Take each ray into its instance, and push the root of the BLAS if the ray meets it."""
    instances = target_of(convert(stream.child_refs[group], int64))
    geometries = span_of(scene.geometry_index)[instances]
    world_rays = _remaining_rays(stream, group, stream.rays[group], query)
    matrices = matrices_of(scene.world_to_local)[instances]
    rays = world_to_local(matrices, world_rays)
    meets = _set_box_rays(stream, 2 * group + BLAS_NODE, rays, corners_of(scene.bounds)[geometries])
    if len(query.mask):
        meets = meets & (span_of(query.mask)[instances] != 0)
    stream.object_rays[group] = sheared = prepare_ray(rays.origin, rays.direction)
    if query.leave_surface:
        errors = origin_error(matrices, world_rays.origin)
        stream.origin_errors[group] = rotate_axes(errors, sheared.axis)

    tops = stream.tops[group]
    stream.stacks[tops], stream.stack_keys[tops] = splat(int32(BLAS_NODE)), splat(int32(0))
    stream.tops[group] = select(meets, tops + 1, tops)
    for index in range(WIDTH):
        slot, blas = lane(group, index), scene.bvhs[lane(geometries, index)]
        stream.instances[slot] = lane(instances, index)
        stream.targets[4 * slot + BLAS_NODE] = nodes_of(blas)
        stream.targets[4 * slot + LEAF] = leaves_of(blas)


@inline
def store_hit(found: HitRecords, row: int, best: RankedHit) -> None:
    hit = record_of(best)
    span_of(found.t)[row], span_of(found.front)[row] = hit.t, hit.front
    span_of(found.instance)[row], span_of(found.triangle)[row] = hit.instance, hit.triangle
    span_of(found.u)[row], span_of(found.v)[row] = hit.u, hit.v
    mark_instance(found, hit.instance)
