"""The state of a stream's rays, and how each starts, enters an instance and ends.

Each active ray has a slot, and a set of slots is a 64-bit integer. Starting and entering are mostly
arithmetic, so they are done for a group of eight slots at once.
"""

from typing import NamedTuple

from numba import float32, int32, int64, uint32

from ...elementwise import Mask, Number, Vec3, select
from ...error_bounds import EDGE_SLACK
from ...jit.kernel_cache import inline
from ...jit.simd import WIDTH, convert, first_bit, lane, lane_numbers, reduce_or, splat
from ...jit.span import Span, arena_alloc, span_of
from ...pipeline import Ray, world_to_local
from ...query import BEFORE_ALL, NO_HIT, RankedHit, record_of, remaining
from ...rays import HitRecords
from ...triangle import dominant_axis, rotate_axes
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    STACK_SIZE,
    TLAS_NODE,
    child_ref_at,
    corners_of,
    leaves_address,
    matrices_of,
    nodes_of,
    prefetch_lines,
    target_of,
)
from .ray_box import RoundedRay, Slab, TScale, make_box_ray, scaled_tmax
from .ray_source import RaySource, read_rays
from .scene_data import BatchQuery, Scene, for_each_lane, load_after, mark_instance

STREAM_SIZE = 64
DONE = -1  # the child reference at the bottom of each stack


class LeafRay(NamedTuple):
    """A RoundedRay with its axes rotated as for the triangle test."""

    origin: Vec3
    shear: tuple[Number, Number]
    axis: Number
    pad: Number  # times 2 / EDGE_SLACK, as its share of the edge test's `reach`


class RayStream(NamedTuple):
    """Each field has an entry for each slot."""

    rows: Span
    rays: Span
    after: Span
    best: Span
    instances: Span  # the one that the ray is in
    leaf_rays: Span  # and the ray there
    child_refs: Span  # what to do next
    addresses: Span  # where that lies, if it is a node
    met: Span  # a bit for each child of that node that the ray meets
    keys: Span  # and their `child_keys`
    candidates: Span  # at a leaf, a bit for each triangle that is yet to be tested
    tops: Span
    stacks: Span  # what to do later, nearest on top
    stack_keys: Span  # and how far away that is
    bases: Span  # for each kind of child reference in turn: the address that it counts from
    # For the BLAS that the ray is in, and then for the TLAS, as `level_of` says.
    box_rays: Span
    scales: Span
    limits: Span  # the box test's distance to the best hit so far


@inline
def alloc_stream(scratch: Span, scene: Scene) -> RayStream:
    zero, word, integer = (0.0, 0.0, 0.0), float32(0), int32(0)
    slab = Slab(word, word, word)
    leaf_ray = LeafRay((word, word, word), (word, word), integer, word)
    rows, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    rays, scratch = arena_alloc(scratch, Ray(zero, zero, 0.0, 0.0), STREAM_SIZE)
    after, scratch = arena_alloc(scratch, NO_HIT, STREAM_SIZE)
    best, scratch = arena_alloc(scratch, NO_HIT, STREAM_SIZE)
    instances, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    leaf_rays, scratch = arena_alloc(scratch, leaf_ray, STREAM_SIZE)
    refs, scratch = arena_alloc(scratch, integer, STREAM_SIZE)
    addresses, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    met, scratch = arena_alloc(scratch, integer, STREAM_SIZE)
    keys, scratch = arena_alloc(scratch, splat(integer), STREAM_SIZE)
    candidates, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    tops, scratch = arena_alloc(scratch, 0, STREAM_SIZE)
    bases, scratch = arena_alloc(scratch, 0, 4 * STREAM_SIZE)
    box_rays, scratch = arena_alloc(scratch, (slab, slab, slab), 2 * STREAM_SIZE)
    scales, scratch = arena_alloc(scratch, TScale(0.0, 0.0), 2 * STREAM_SIZE)
    limits, scratch = arena_alloc(scratch, word, 2 * STREAM_SIZE)
    stacks, scratch = arena_alloc(scratch, integer, STREAM_SIZE * STACK_SIZE)
    stack_keys, scratch = arena_alloc(scratch, integer, STREAM_SIZE * STACK_SIZE)
    for slot in range(STREAM_SIZE):
        bottom, in_tlas = slot * STACK_SIZE + WIDTH - 1, TLAS_NODE * STREAM_SIZE + slot
        refs[slot], stacks[bottom], stack_keys[bottom] = DONE, DONE, 0
        scales[in_tlas], bases[in_tlas] = TScale(0.0, 0.0), scene.bvhs[-1].address
        bases[INSTANCE * STREAM_SIZE + slot] = scene.world_to_local.ctypes.data
    step = (refs, addresses, met, keys, candidates)
    traversal = (tops, stacks, stack_keys, bases, box_rays, scales, limits)
    return RayStream(rows, rays, after, best, instances, leaf_rays, *step, *traversal)


@inline
def current_ref(stream: RayStream, slot: int) -> int:
    return int64(uint32(stream.child_refs[slot]))


@inline
def empty_stack(stream: RayStream, slot: int) -> None:
    stream.tops[slot] = slot * STACK_SIZE + WIDTH


@inline
def take_group(waiting: int) -> tuple[Number, int]:
    """Eight slots as lanes, and the rest. If there are fewer, the first one fills up."""
    group = splat(first_bit(waiting))
    for index in range(WIDTH):
        group = select(lane_numbers() == index, first_bit(waiting), group)
        waiting &= waiting - 1
    return select(group < STREAM_SIZE, group, lane(group, 0)), waiting


@inline
def slots_where(mask: Mask, group: Number) -> int:
    return reduce_or(select(mask, 1 << group, 0))


@inline
def after_of(stream: RayStream, group: Number, query: BatchQuery) -> RankedHit:
    return stream.after[group] if len(query.after.t) else for_each_lane(BEFORE_ALL)


@inline
def _enter(
    stream: RayStream, places: Number, rays: Ray, box: tuple[Vec3, Vec3], error: Number
) -> tuple[Mask, RoundedRay]:
    """Set up the box tests of one level, and say which rays reach its BVH."""
    box_rays, scales, rounded = make_box_ray(rays, box, error)
    stream.box_rays[places], stream.scales[places] = box_rays, scales
    stream.limits[places] = convert(scaled_tmax(scales, rays.far), float32)
    return scales.start <= rays.far, rounded


@inline
def init_traversal(
    stream: RayStream, group: Number, source: RaySource, query: BatchQuery, scene: Scene
) -> None:
    stream.rays[group] = rays = read_rays(source, stream.rows[group])
    if len(query.after.t) and len(scene.geometry_index):  # a miss reads instance 0
        stream.after[group] = load_after(scene, query.after, stream.rows[group], rays.near)

    tlas = scene.bvhs[-1]
    if tlas.prim_count == 1:  # then the mesh's own boxes are test enough
        stream.child_refs[group] = splat(int32(child_ref_at(nodes_of(tlas), 0, 0)))
    else:
        box = corners_of(scene.bounds)[len(scene.bvhs) - 1]
        rays = remaining(rays, after_of(stream, group, query), NO_HIT)
        reach, _ = _enter(stream, TLAS_NODE * STREAM_SIZE + group, rays, box, scene.flattened.error)
        stream.child_refs[group] = select(reach, int32(TLAS_NODE), int32(DONE))
        stream.addresses[group] = splat(tlas.address)


@inline
def enter_instances(stream: RayStream, group: Number, query: BatchQuery, scene: Scene) -> int:
    """Take each ray into its instance. Gives the slots that go on to the root of its BLAS."""
    instances = target_of(convert(stream.child_refs[group], int64))
    geometries = span_of(scene.geometry_index)[instances]
    rays = remaining(stream.rays[group], after_of(stream, group, query), stream.best[group])
    rays = world_to_local(matrices_of(scene.world_to_local)[instances], rays)
    error = select(instances == scene.flattened.instance, scene.flattened.error, 0.0)
    reach, rounded = _enter(stream, group, rays, corners_of(scene.bounds)[geometries], error)
    if len(query.mask):
        reach = reach & (span_of(query.mask)[instances] != 0)

    axis = convert(dominant_axis(rounded.direction), int32)
    x, y, z = rotate_axes(rounded.direction, axis)
    origin, pad = rotate_axes(rounded.origin, axis), rounded.pad * (2.0 / EDGE_SLACK)
    stream.leaf_rays[group] = LeafRay(origin, (x * z, y * z), axis, pad)
    for index in range(WIDTH):
        slot, blas = lane(group, index), scene.bvhs[uint32(lane(geometries, index))]
        stream.instances[slot], stream.child_refs[slot] = lane(instances, index), BLAS_NODE
        stream.addresses[slot] = stream.bases[slot] = blas.address
        stream.bases[LEAF * STREAM_SIZE + slot] = leaves_address(blas)
        prefetch_lines(blas.address)
    return slots_where(reach, group)


@inline
def store_hit(found: HitRecords, row: int, best: RankedHit) -> None:
    hit = record_of(best)
    span_of(found.t)[row], span_of(found.front)[row] = hit.t, hit.front
    span_of(found.instance)[row], span_of(found.triangle)[row] = hit.instance, hit.triangle
    span_of(found.u)[row], span_of(found.v)[row] = hit.u, hit.v
    mark_instance(found, hit.instance)
