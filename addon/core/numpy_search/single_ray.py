"""The search for a click: NumPy alone, with nothing to build, import or compile.

Two planes meet in the ray. A box or triangle that lies wholly to one side of either cannot be
hit, which leaves a handful of triangles to test.
"""

from array import array
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Vec3, dot, l1_norm
from ..error_bounds import FLOAT32_MARGIN, FLOAT64_MARGIN
from ..geometry import Geometry
from ..pipeline import Ray, normalise, world_to_local
from ..query import (
    BEFORE_ALL,
    CLOSEST,
    NO_HIT,
    Query,
    RankedHit,
    accepts,
    origin_error,
    ranked,
    remaining,
    starts_on,
)
from ..rays import MISS, HitRecord, HitRecords, Rays
from ..triangle import Intersection, ShearedRay, has_area, intersect, prepare_ray, rotate_axes
from ..world import World
from . import swept
from .box_index import BoxIndex
from .clusters import FEWEST_TRIANGLES, Clusters

# Up to here, Python's floats test triangles and boxes sooner than NumPy can start.
MOST_TESTED_SINGLY = 32
MOST_BOXES_SINGLY = 4
# Slices stay in the processor's cache, and keep matmul from waking threads that then spin.
SLICE = 16384
SHORT = 128  # up to this length, one slow NumPy call beats two quick ones

_SIDE_BITS = np.array([1, 2, 4, 8], np.uint8)
_ROTATE = [itemgetter(*rotate_axes((0, 1, 2), axis)) for axis in range(3)]
_ROTATE_BACK = [_ROTATE[1], _ROTATE[0], _ROTATE[2]]


def hits_along(world: World, ray: Ray, first_only: bool, query: Query = CLOSEST) -> list[HitRecord]:
    """Where one ray meets the world's triangles, in order."""
    found: list[tuple[RankedHit, int, int, bool]] = []
    after, best, rest, margins = BEFORE_ALL, NO_HIT, ray, world.back_face_margins
    if isinstance(last := query.after, HitRecord):
        if last.instance < 0:
            return []
        after = ranked(last, last.instance, last.triangle, ray.near, margins.item(last.instance))
        rest = remaining(ray, after, best)
    if rest.near > rest.far:
        return []
    for entry, instance in _instances_along(world, rest):
        if entry > best.rank or entry > ray.far or (found and query.any_hit):
            break
        if query.mask is not None and not query.mask[instance]:
            continue
        matrix = world.world_to_local[instance].tolist()
        local = world_to_local(matrix, ray)
        geometry = world.geometries[world.geometry_index.item(instance)]
        two_sided = not world.cull_backfaces[instance]
        error = origin_error(matrix, ray.origin) if query.leave_surface else None
        if world.is_swept:
            planes = _side_planes(geometry, local, *_side_normals(prepare_ray(*local[:2])))
            candidates = swept.primitives_hit(geometry, planes, local, query.line_width, error)
        else:
            candidates = _triangles_hit(geometry, local)
        for triangle, isect in candidates:
            hit = ranked(isect, instance, triangle, ray.near, margins.item(instance))
            if not accepts(isect, hit, two_sided, after, best):
                continue
            if error and not world.is_swept:
                corners = geometry.positions.take(geometry.triangles[triangle], 0).tolist()
                if starts_on(local.origin, error, *corners):
                    continue
            found.append((hit, instance, triangle, isect.front))
            best = hit if first_only else best
    records = []
    for hit, instance, triangle, front in found[-1:] if first_only else sorted(found):
        u, v = array("f", (hit.u, hit.v))
        records.append(HitRecord(hit.t, instance, triangle, u, v, front))
    return records


def closest_hits(world: World, rays: Rays, query: Query = CLOSEST) -> HitRecords:
    found = []
    for row in range(len(rays)):
        after = query.after.at(row) if isinstance(query.after, HitRecords) else None
        found += hits_along(world, rays.take(row), True, query._replace(after=after)) or [MISS]
    return HitRecords.of(np.reshape(found, (-1, len(MISS))).T.copy(), len(world))


def _side_normals(ray: ShearedRay) -> tuple[Vec3, Vec3]:
    """The normals of the planes x = 0 and y = 0 of the ray's frame."""
    rotate_back = _ROTATE_BACK[ray.axis]
    return rotate_back((1.0, 0.0, -ray.shear[0])), rotate_back((0.0, 1.0, -ray.shear[1]))


def _instances_along(world: World, ray: Ray) -> list[tuple[float, int]]:
    """Instances whose box the ray may meet, each with a `t` that no hit on it comes before."""
    if len(world) <= MOST_BOXES_SINGLY:
        return _instances_singly(world, ray)
    if world.accel.box_index is None:
        rows = np.flatnonzero(world.geometry_index >= 0)
        world.accel.box_index = BoxIndex(world.boxes.take(rows, 0), rows)
    return world.accel.box_index.within(_planes_around(ray.origin, ray.direction, ray.near))


def _instances_singly(world: World, ray: Ray) -> list[tuple[float, int]]:
    origin, direction, met = ray.origin, ray.direction, []
    margin = FLOAT64_MARGIN * l1_norm(origin)
    for instance, (low, high) in enumerate(world.boxes.tolist()):
        first, last = ray.near, ray.far
        for axis in (0, 1, 2):
            step = direction[axis] or 1e-300
            enter = (low[axis] - margin - origin[axis]) / step
            leave = (high[axis] + margin - origin[axis]) / step
            if step < 0.0:
                enter, leave = leave, enter
            first = enter if enter > first else first
            last = leave if leave < last else last
        if first <= last and world.geometry_index.item(instance) >= 0:
            met.append((first, instance))
    return sorted(met)


def _planes_around(origin: Vec3, direction: Vec3, near: float) -> NDArray[np.float64]:
    """A ray with a unit direction, as `BoxIndex.within` takes it."""
    across, up = _side_normals(prepare_ray(origin, direction))
    margin = FLOAT64_MARGIN * l1_norm(origin)
    planes: list[float] = []
    for x, y, z in (across, up, direction):
        offset = x * origin[0] + y * origin[1] + z * origin[2]
        size_x, size_y, size_z = -abs(x), -abs(y), -abs(z)
        planes += (-x, -y, -z, size_x, size_y, size_z, offset - margin)
        planes += (x, y, z, size_x, size_y, size_z, -offset - margin)
    planes[34] += near  # the plane that faces backwards stands at the start of the range
    return np.array(planes).reshape(6, 7)


@np.errstate(all="ignore")  # vertices may be NaN or infinite
def _triangles_hit(geometry: Geometry, ray: Ray) -> Iterable[tuple[int, Intersection]]:
    sheared = prepare_ray(ray.origin, ray.direction)
    rotate = _ROTATE[sheared.axis]
    rows = _triangles_around(geometry, ray, *_side_normals(sheared))
    corners = geometry.positions.take(geometry.triangles.take(rows, 0), 0)

    if len(rows) > MOST_TESTED_SINGLY:
        a, b, c = map(rotate, corners.transpose(1, 2, 0).astype(np.float64, order="C"))
        isect = intersect(sheared, ray.near, ray.far, a, b, c)
        hit = isect.hit & has_area(a, b, c)
        isects = map(Intersection, *(column[hit].tolist() for column in isect))
        return zip(rows[hit].tolist(), isects, strict=True)

    hits = []
    for index, (a, b, c) in enumerate(corners.tolist()):
        isect = intersect(sheared, ray.near, ray.far, rotate(a), rotate(b), rotate(c))
        if isect.hit and has_area(a, b, c):
            hits.append((rows.item(index), isect))
    return hits


def _side_planes(geometry: Geometry, ray: Ray, across: Vec3, up: Vec3) -> NDArray[np.float32]:
    """Four planes around the ray, as rows of (normal, offset)."""
    origin = ray.origin
    margin = FLOAT32_MARGIN * geometry.max_abs_coordinate
    margin += FLOAT64_MARGIN * l1_norm(origin)
    sides: list[float] = []
    for normal in (across, up):
        x, y, z = normal
        offset = dot(normal, origin)
        sides += (x, y, z, margin + offset, -x, -y, -z, margin - offset)
    return np.array(sides, np.float32).reshape(4, 4)


def _triangles_around(geometry: Geometry, ray: Ray, across: Vec3, up: Vec3) -> NDArray[Any]:
    """Give each vertex a bit for each side that it lies on; drop triangles that share one."""
    planes = _side_planes(geometry, ray, across, up)
    rows = _clustered_around(geometry, ray) if len(geometry.triangles) >= FEWEST_TRIANGLES else None
    if rows is None:
        return _rows_around(_side_codes(planes, geometry.positions), geometry.triangles)
    corners = geometry.positions.take(geometry.triangles.take(rows, 0).ravel(), 0)
    return rows[_on_no_one_side(_side_codes(planes, corners).reshape(-1, 3))]


def _side_codes(planes: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[np.uint8]:
    if len(points) > SLICE:
        starts = range(0, len(points), SLICE)
        return np.concatenate([_side_codes(planes, points[i : i + SLICE]) for i in starts])
    beyond = planes[:, :3].dot(points.T) > planes[:, 3:]
    if len(points) <= SHORT:
        return _SIDE_BITS.dot(beyond)
    return np.add.reduce(beyond.view(np.uint8) * _SIDE_BITS[:, None], 0, np.uint8)


def _rows_around(vertex_codes: NDArray[np.uint8], triangles: NDArray[np.int32]) -> NDArray[np.intp]:
    if len(triangles) > SLICE:
        starts = range(0, len(triangles), SLICE)
        found = [_rows_around(vertex_codes, triangles[i : i + SLICE]) + i for i in starts]
        return np.concatenate(found)
    return _on_no_one_side(vertex_codes.take(triangles, mode="wrap"))  # wrapping skips a slow check


def _on_no_one_side(codes: NDArray[np.uint8]) -> NDArray[np.intp]:
    return np.logical_not(codes[:, 0] & codes[:, 1] & codes[:, 2]).nonzero()[0]


def _clustered_around(geometry: Geometry, ray: Ray) -> NDArray[np.int32] | None:
    if geometry.accel.clusters is None:
        geometry.accel.clusters = Clusters(geometry)
    direction, length = normalise(ray.direction)
    planes = _planes_around(ray.origin, direction, ray.near * length)
    return geometry.accel.clusters.triangles_within(planes)
