"""The state of the rays that are in flight, and how each takes off, enters an instance and lands.

A set of flights is a 64-bit integer. Taking off and entering are mostly arithmetic, so they are
done for a group of eight flights at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, types

from ...elementwise import Mask, Number, Vec3, select
from ...jit.kernel_cache import array_of, inline
from ...jit.simd import WIDTH, convert, first_bit, lane, lane_numbers, repeat
from ...jit.span import carve, prefetch, span_at, span_of
from ...pipeline import CameraParams, Ray, pixel_to_world, world_to_local
from ...rays import HitRecord, HitRecords, cast_ray
from ...triangle import dominant_axis, rotate_axes, shear_of
from ..node import (
    INSTANCE,
    LEAF,
    MESH_NODE,
    STACK_SIZE,
    WORLD_NODE,
    child_link,
    corners_of,
    leaves_of,
    matrices_of,
    nodes_of,
)
from .ray_box import Gauge, Slab, make_probes, reach
from .scene_data import LENS, NOTHING, PLANES, Scene, clip_to_planes, mark_touched

FLIGHTS = 64
LINK_BITS = (1 << 32) - 1
LANDED = LINK_BITS  # the link at the bottom of each stack
PIXELS, CAST, FINISHED = range(3)  # kinds of source; finished rays are taken as they are


class Vectors(NamedTuple):
    """A table of vectors in either precision. The other is empty."""

    wide: Any
    narrow: Any


class Source(NamedTuple):
    """Where rays come from: pixels through a camera, or else origins and directions."""

    kind: int
    camera: CameraParams
    pixels: Any
    origins: Vectors
    directions: Vectors
    near: Any
    far: Any
    planes: Any


_TABLE, _COLUMN = array_of(float64, 2, "A"), array_of(float64, 1, "A")
_VECTORS = types.NamedTuple((_TABLE, array_of(float32, 2, "A")), Vectors)
SOURCE = types.NamedTuple(
    (int64, LENS, _TABLE, _VECTORS, _VECTORS, _COLUMN, _COLUMN, PLANES), Source
)


class Visit(NamedTuple):
    """A ray inside an instance, ready for the triangle test."""

    origin: Vec3
    shear: Vec3
    axis: Number
    instance: Number


class Flights(NamedTuple):
    """Each field has an entry for each flight."""

    rows: Any
    rays: Any
    best: Any
    visits: Any
    links: Any  # what to do next
    starts: Any
    tops: Any
    stacks: Any  # what to do later, nearest on top
    stack_keys: Any  # and how far away that is
    targets: Any  # four each: the words that each kind of link points into
    # Two each: for the mesh that it is in and for the world, as the low bit of a link says.
    probes: Any
    gauges: Any
    limits: Any  # the probe's distance to the best crossing so far


@inline
def carve_flights(scratch: Any, scene: Scene) -> tuple[Flights, Any]:
    zero, slab = (0.0, 0.0, 0.0), Slab(float32(0), float32(0), float32(0), int32(0))
    world_nodes = nodes_of(scene.trees[-1])
    rows, scratch = carve(scratch, 0, FLIGHTS)
    rays, scratch = carve(scratch, Ray(zero, zero, 0.0, 0.0), FLIGHTS)
    best, scratch = carve(scratch, HitRecord(0.0, 0, 0), FLIGHTS)
    visits, scratch = carve(scratch, Visit(zero, zero, 0, 0), FLIGHTS)
    links, scratch = carve(scratch, int32(0), FLIGHTS)
    starts, scratch = carve(scratch, 0, FLIGHTS)
    tops, scratch = carve(scratch, 0, FLIGHTS)
    targets, scratch = carve(scratch, world_nodes, 4 * FLIGHTS)
    probes, scratch = carve(scratch, (slab, slab, slab), 2 * FLIGHTS)
    gauges, scratch = carve(scratch, Gauge(0.0, 0.0), 2 * FLIGHTS)
    limits, scratch = carve(scratch, float32(0), 2 * FLIGHTS)
    stacks, scratch = carve(scratch, int32(0), FLIGHTS * STACK_SIZE)
    keys, scratch = carve(scratch, int32(0), FLIGHTS * STACK_SIZE)
    inverses = span_at(scene.inverses.ctypes.data, 2 * scene.inverses.size, float32)
    for flight in range(FLIGHTS):
        links[flight], tops[flight] = LANDED, flight * STACK_SIZE + WIDTH
        stacks[tops[flight] - 1], keys[tops[flight] - 1] = LANDED, 0
        gauges[2 * flight + WORLD_NODE], limits[2 * flight + WORLD_NODE] = Gauge(0.0, 0.0), 0.0
        targets[4 * flight + WORLD_NODE], targets[4 * flight + INSTANCE] = world_nodes, inverses
    walk = (links, starts, tops, stacks, keys, targets)
    return Flights(rows, rays, best, visits, *walk, probes, gauges, limits), scratch


@inline
def take_group(waiting: int) -> tuple[Number, int]:
    """Eight flights as lanes, and the rest. If there are fewer, the first one fills up."""
    group = repeat(first_bit(waiting))
    for index in range(WIDTH):
        group = select((lane_numbers() == index) & (waiting != 0), first_bit(waiting), group)
        waiting &= waiting - 1
    return group, waiting


@inline
def _aim(flights: Flights, levels: Number, rays: Ray, box: Any) -> Mask:
    probes, gauges, meets = make_probes(rays, box)
    flights.probes[levels], flights.gauges[levels] = probes, gauges
    flights.limits[levels] = convert(reach(gauges, rays.far), float32)
    return meets


@inline
def _row_at(table: Any, row: int) -> Vec3:
    prefetch(span_at(table.ctypes.data + (row + FLIGHTS) * table.strides[0], 0, float64), 0)
    return float64(table[row, 0]), float64(table[row, 1]), float64(table[row, 2])


@inline
def _vector_at(vectors: Vectors, row: int) -> Vec3:
    return _row_at(vectors.narrow, row) if len(vectors.narrow) else _row_at(vectors.wide, row)


@inline
def board(flights: Flights, flight: int, source: Source, row: int) -> None:
    """Give a flight its row of the source. A pixel waits in the ray's origin."""
    if source.kind == PIXELS:
        pixel = (source.pixels[row, 0], source.pixels[row, 1], 0.0)
        flights.rays[flight] = Ray(pixel, pixel, 0.0, 0.0)
    else:
        origin, direction = _vector_at(source.origins, row), _vector_at(source.directions, row)
        flights.rays[flight] = Ray(origin, direction, source.near[row], source.far[row])
    flights.rows[flight] = row
    flights.tops[flight] = flight * STACK_SIZE + WIDTH


@inline
def take_off(flights: Flights, group: Number, source: Source, scene: Scene) -> None:
    rays = flights.rays[group]
    if source.kind == PIXELS:
        rays = pixel_to_world(source.camera, rays.origin[0], rays.origin[1])
    elif source.kind == CAST:
        rays = cast_ray(rays.origin, rays.direction, rays.near, rays.far)
    rays = clip_to_planes(rays, source.planes)
    flights.rays[group] = rays
    flights.best[group] = HitRecord(rays.far, repeat(NOTHING), repeat(NOTHING))

    tree = scene.trees[-1]
    if tree.item_count == 1:  # then the mesh's own box is test enough
        flights.links[group] = repeat(int32(child_link(nodes_of(tree), 0, 0)))
    else:
        box = corners_of(scene.bounds)[len(scene.trees) - 1]
        meets = _aim(flights, 2 * group + WORLD_NODE, rays, box)
        flights.links[group] = select(meets, int32(WORLD_NODE), int32(LANDED))


@inline
def enter_instances(flights: Flights, group: Number, scene: Scene) -> None:
    """Take each flight into its instance, and push the root of the mesh if the ray meets it."""
    instances = convert(flights.links[group], int64) >> 2
    geometries = span_of(scene.geometry_index)[instances]
    rays = flights.rays[group]
    rays = Ray(rays.origin, rays.direction, rays.near, flights.best[group].t)
    rays = world_to_local(matrices_of(scene.inverses)[instances], rays)
    meets = _aim(flights, 2 * group + MESH_NODE, rays, corners_of(scene.bounds)[geometries])
    axis = dominant_axis(rays.direction)
    shear = shear_of(rotate_axes(rays.direction, axis))
    flights.visits[group] = Visit(rotate_axes(rays.origin, axis), shear, axis, instances)

    tops = flights.tops[group]
    flights.stacks[tops], flights.stack_keys[tops] = repeat(int32(MESH_NODE)), repeat(int32(0))
    flights.tops[group] = select(meets, tops + 1, tops)
    for index in range(WIDTH):
        flight, tree = lane(group, index), scene.trees[lane(geometries, index)]
        flights.targets[4 * flight + MESH_NODE] = nodes_of(tree)
        flights.targets[4 * flight + LEAF] = leaves_of(tree)


@inline
def land(flights: Flights, flight: int, found: HitRecords) -> None:
    row, best = flights.rows[flight], flights.best[flight]
    missed = best.instance == NOTHING
    span_of(found.t)[row] = select(missed, np.inf, best.t)
    span_of(found.instance)[row] = select(missed, -1, best.instance)
    span_of(found.triangle)[row] = select(missed, -1, best.triangle)
    mark_touched(found, select(missed, -1, best.instance))
