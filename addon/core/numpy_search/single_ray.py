"""The search for a click: NumPy alone, with nothing to build, import or compile.

Two planes meet in the ray. A box or triangle that lies wholly to one side of either cannot be
hit, which leaves a handful of triangles to test.
"""

from array import array
from collections.abc import Iterable
from math import inf
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Rows, dot, l1_norm
from ..error_bounds import FLOAT32_MARGIN, FLOAT64_MARGIN
from ..geometry import Geometry
from ..pipeline import Ray, world_to_local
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
from ..triangle import (
    Intersection,
    ShearedRay,
    edge_weights,
    has_area,
    intersect,
    prepare_ray,
    rotate_axes,
    same_sign,
    to_ray_frame,
)
from ..world import World
from . import swept
from .box_index import BoxIndex
from .clusters import FEWEST_TRIANGLES, Clusters

# Up to here, Python's floats test triangles and boxes sooner than NumPy can start.
MOST_TESTED_SINGLY = 32
MOST_BOXES_SINGLY = 4
MOST_UNCULLED = 48  # vertices and triangles
# Slices stay in the processor's cache, and keep matmul from waking threads that then spin.
SLICE = 16384
SHORT = 512  # up to this length, a few slow NumPy calls beat more quick ones

_SIDE_BITS = np.array([[1], [2], [4], [8]], np.uint8)
_IN_TURN = np.arange(3 * MOST_TESTED_SINGLY).reshape(-1, 3).tolist()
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
        index = world.geometry_index.item(instance)
        if index < 0 or (query.mask is not None and not query.mask[instance]):
            continue
        matrix = world.world_to_local[instance].tolist()
        local = world_to_local(matrix, ray)
        geometry = world.geometries[index]
        two_sided = not world.cull_backfaces[instance]
        error = origin_error(matrix, ray.origin) if query.leave_surface else None
        if world.is_swept:
            planes = _side_planes(geometry, local, prepare_ray(local.origin, local.direction))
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


def _instances_along(world: World, ray: Ray) -> list[tuple[float, int]]:
    """Instances whose box the ray may meet, each with a `t` that no hit on it comes before."""
    if len(world) <= MOST_BOXES_SINGLY:
        entries = [_entry(box, ray, 0.0) for box in world.boxes.tolist()]
        return sorted([(entry, index) for index, entry in enumerate(entries) if entry < inf])
    if world.accel.box_index is None:
        world.accel.box_index = BoxIndex(world.boxes.transpose(1, 2, 0))
    instances, nearest = world.accel.box_index.along(ray.origin, ray.direction, ray.near)
    return sorted(zip(nearest.tolist(), instances.tolist(), strict=True))


def _entry(box: Rows, ray: Ray, margin: float) -> float:
    """Where the ray enters a box that is grown by the margin; infinity if it does not."""
    (low, high), (origin, direction, first, last) = box, ray
    margin += FLOAT64_MARGIN * l1_norm(origin)
    for axis in (0, 1, 2):
        start, step = origin[axis], direction[axis] or 1e-300
        enter, leave = (low[axis] - margin - start) / step, (high[axis] + margin - start) / step
        if step < 0.0:
            enter, leave = leave, enter
        first = enter if enter > first else first
        last = leave if leave < last else last
    return first if first <= last else inf


def _triangles_hit(geometry: Geometry, ray: Ray) -> Iterable[tuple[int, Intersection]]:
    is_tiny = len(geometry.positions) + len(geometry.triangles) <= MOST_UNCULLED
    if not is_tiny:  # its own box is tighter than the one in world space
        margin = FLOAT32_MARGIN * geometry.max_abs_coordinate
        if _entry(geometry.bounds.tolist(), ray, margin) == inf:
            return ()
    sheared = prepare_ray(ray.origin, ray.direction)
    rotate = _ROTATE[sheared.axis]
    if is_tiny:
        rows: Any = range(len(geometry.triangles))
        points, triangles = geometry.positions, geometry.triangles.tolist()
    else:
        rows = _triangles_around(geometry, ray, sheared)
        if not len(rows):
            return ()
        points = geometry.positions.take(geometry.triangles.take(rows, 0).ravel(), 0)
        if len(rows) > MOST_TESTED_SINGLY:
            return _tested_together(ray, sheared, rows, points)
        rows, triangles = rows.tolist(), _IN_TURN

    # Only a triangle that has the ray on one side of all three edges needs the rest of the test.
    corners = list(map(rotate, points.tolist()))
    seen, hits = [to_ray_frame(sheared, each) for each in corners], []
    for row, (i, j, k) in zip(rows, triangles, strict=False):
        if same_sign(edge_weights(seen[i], seen[j], seen[k])):
            isect = intersect(sheared, ray.near, ray.far, corners[i], corners[j], corners[k])
            if isect.hit and has_area(corners[i], corners[j], corners[k]):
                hits.append((row, isect))
    return hits


@np.errstate(all="ignore")  # vertices may be NaN or infinite
def _tested_together(
    ray: Ray, sheared: ShearedRay, rows: NDArray[np.intp], corners: NDArray[np.float32]
) -> Iterable[tuple[int, Intersection]]:
    columns = corners.reshape(-1, 3, 3).transpose(1, 2, 0).astype(np.float64, order="C")
    a, b, c = map(_ROTATE[sheared.axis], columns)
    isect = intersect(sheared, ray.near, ray.far, a, b, c)
    hit = isect.hit & has_area(a, b, c)
    isects = map(Intersection, *(column[hit].tolist() for column in isect))
    return zip(rows[hit].tolist(), isects, strict=True)


def _side_planes(geometry: Geometry, ray: Ray, sheared: ShearedRay) -> NDArray[np.float32]:
    """Both sides of x = 0 and y = 0 of the ray's frame, as rows of (normal, offset)."""
    margin = FLOAT32_MARGIN * geometry.max_abs_coordinate + FLOAT64_MARGIN * l1_norm(ray.origin)
    sides: list[float] = []
    for normal in ((1.0, 0.0, -sheared.shear[0]), (0.0, 1.0, -sheared.shear[1])):
        (x, y, z), offset = _ROTATE_BACK[sheared.axis](normal), dot(normal, sheared.origin)
        sides += (x, y, z, margin + offset, -x, -y, -z, margin - offset)
    return np.array(sides, np.float32).reshape(4, 4)


@np.errstate(all="ignore")
def _triangles_around(geometry: Geometry, ray: Ray, sheared: ShearedRay) -> NDArray[Any]:
    """Give each vertex a bit for each side that it lies on; drop triangles that share one."""
    planes, accel, rows = _side_planes(geometry, ray, sheared), geometry.accel, None
    if len(geometry.triangles) >= FEWEST_TRIANGLES:
        accel.clusters = accel.clusters or Clusters(geometry)
        rows = accel.clusters.triangles_within(ray)
    if rows is None:
        return _rows_around(_side_codes(planes, geometry.positions), geometry.triangles)
    corners = geometry.positions.take(geometry.triangles.take(rows, 0).ravel(), 0)
    return rows[_on_no_one_side(_side_codes(planes, corners))]


def _side_codes(planes: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[Any]:
    if len(points) > SLICE:
        starts = range(0, len(points), SLICE)
        return np.concatenate([_side_bits(planes, points[i : i + SLICE]) for i in starts])
    if len(points) > SHORT:
        return _side_bits(planes, points)
    return (points.dot(planes[:, :3].T) > planes[:, 3]).view(np.uint32).ravel()  # a byte a side


def _side_bits(planes: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[np.uint8]:
    beyond = planes[:, :3].dot(points.T) > planes[:, 3:]
    return np.add.reduce(beyond.view(np.uint8) * _SIDE_BITS, 0, np.uint8)


def _rows_around(vertex_codes: NDArray[Any], triangles: NDArray[np.int32]) -> NDArray[np.intp]:
    if len(triangles) > SLICE:
        starts = range(0, len(triangles), SLICE)
        found = [_rows_around(vertex_codes, triangles[i : i + SLICE]) + i for i in starts]
        return np.concatenate(found)
    return _on_no_one_side(vertex_codes.take(triangles, mode="wrap"))  # wrapping skips a slow check


def _on_no_one_side(codes: NDArray[Any]) -> NDArray[np.intp]:
    flat = codes.ravel()  # NumPy is quicker over all of it than over each third
    return np.logical_not((flat[:-2] & flat[1:-1] & flat[2:])[::3]).nonzero()[0]
