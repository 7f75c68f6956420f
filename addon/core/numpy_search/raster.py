"""The search for a linear camera's pixels by NumPy alone. It builds no BVH.

Instances are rasterised nearest first, leaving out those that are hidden already. Bounds on the
rounding tell the sure hits from the doubtful, and only the exact test decides a close call.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cameras.camera import Floats
from ..cameras.linear import LinearCamera
from ..query import CLOSEST, Query
from ..rays import HitRecords, ImageRays, PixelRays
from ..world import World
from .batch import Indices, runs
from .ray_grid import RayGrid, Rectangles
from .soup import soup_of
from .triangle_setup import Triangles, TriangleSetup
from .visibility_buffer import DepthScale, VisibilityBuffer

TRIANGLES_AT_ONCE = 1 << 17
SPANS_AT_ONCE = 1 << 14
FRAGMENTS_AT_ONCE = 1 << 15


class _Spans(NamedTuple):
    """Runs of rays in one row of cells, which a triangle may cover."""

    owners: Indices
    starts: Indices
    ends: Indices
    nearest: Floats  # the least z
    is_inside: NDArray[np.bool_]  # surely, for every ray


@np.errstate(all="ignore")  # vertices may be huge, or in the eye's plane
def closest_hits(world: World, rays: ImageRays | PixelRays, query: Query = CLOSEST) -> HitRecords:
    camera = rays.camera
    assert isinstance(camera, LinearCamera)
    soup, grid = soup_of(world), RayGrid(rays, camera)
    instances = np.flatnonzero((soup.groups >= 0) & (True if query.mask is None else query.mask))
    scale = DepthScale(camera, world.back_face_margins[instances].max(initial=0.0))
    buffer = VisibilityBuffer(world, rays, query, scale)
    # Where rays are cut short or resumed, only the exact test knows what they accept.
    accepts_all = grid.is_in_view and not (rays.planes or query.after or query.leave_surface)

    rectangles, nearest = _on_screen(world.boxes[instances], grid, scale)
    waiting = np.flatnonzero(nearest < np.inf)
    waiting, at_once = waiting[np.argsort(nearest[waiting])], TRIANGLES_AT_ONCE + len(rays) // 8
    while len(waiting):
        is_open = grid.holds_any(buffer.limits >= nearest[waiting[0]])
        waiting = waiting[is_open(rectangles.take(waiting, axis=1))]
        ends = soup.sizes[soup.groups[instances[waiting]]].cumsum()
        batch, waiting = np.split(waiting, [ends.searchsorted(at_once) + 1])
        if len(batch):
            for triangles in TriangleSetup(world, instances[batch], grid, scale).triangles(is_open):
                if not accepts_all:
                    triangles.inner[:] = np.inf
                for spans in _spans(triangles, grid):
                    _draw(spans, triangles, grid, buffer)
    return buffer.records(query.only_identity)


def _on_screen(boxes: Floats, grid: RayGrid, scale: DepthScale) -> tuple[Rectangles, Floats]:
    """The cells that each box may cover, and its least z, which is infinite behind the eye."""
    low, high = np.ascontiguousarray(boxes.transpose(1, 2, 0))
    rows, halves = grid.from_world[:, :3, None], (high - low) / 2
    centres = (rows * (low + halves)).sum(axis=1) + grid.from_world[:, 3:]
    w_reach, depth_reach = (abs(rows[2:]) * halves).sum(axis=1)
    places, least_w = centres[:2] / centres[2], centres[2] - w_reach
    reach = (abs(rows[:2] - places[:, None] * rows[2]) * halves).sum(axis=1) / least_w
    # A cell more is far more than rounding.
    rectangles = grid.rectangles(places, np.where(least_w > 0, reach + 1, np.nan))
    is_behind = scale.camera.has_eye & (centres[2] + w_reach < 0)
    return rectangles, np.where(is_behind, np.inf, scale.z_of(centres[3] - depth_reach))


def _spans(triangles: Triangles, grid: RayGrid) -> Iterator[_Spans]:
    """Scan conversion."""
    left, top, right, bottom = triangles.rectangles
    a, b, c = triangles.edges.transpose(1, 0, 2)
    # An edge crosses row y at `slope * y + offset`. Infinity drops it from the side it is not on.
    slack = grid.slack * (abs(a) + abs(b))
    offsets, side = (c + slack) / -a, a * np.inf
    lines = np.concatenate([b / -a, np.minimum(offsets, side), np.maximum(offsets, side)])
    sides = np.array([left, right - 1], np.float64)
    # This far from its ends, a span is surely inside.
    margins = ((triangles.inner + 2 * slack) / abs(a)).max(axis=0)
    planes = triangles.planes.copy()
    planes[2] -= grid.slack * (abs(planes[0]) + abs(planes[1]))
    for of_rows, rows in runs(top, bottom - top, SPANS_AT_ONCE):
        slopes, lefts, rights = lines.take(of_rows, axis=1).reshape(3, 3, -1)
        slopes *= rows.astype(np.float64)
        low, high = np.fmax.reduce(slopes + lefts), np.fmin.reduce(slopes + rights)
        first, last = sides.take(of_rows, axis=1)
        first, last = np.fmax(first, np.ceil(low)), np.fmin(last, np.floor(high))
        kept, room = np.flatnonzero(first <= last), np.minimum(first - low, high - last)
        owners, y, first, last, room = (
            each.take(kept) for each in (of_rows, rows, first, last, room)
        )
        a, b, c = planes.take(owners, axis=1)
        nearest = np.minimum(a * first, a * last) + b * y + c
        starts, ends = grid.runs(*np.array([first, last + 1], np.intp) + y * grid.size[0])
        yield _Spans(owners, starts, ends, nearest, room > margins.take(owners))


def _draw(spans: _Spans, triangles: Triangles, grid: RayGrid, buffer: VisibilityBuffer) -> None:
    for of_all, covered in runs(spans.starts, spans.ends - spans.starts, FRAGMENTS_AT_ONCE):
        limits = buffer.limits.take(grid.rows_at(covered))
        shown = np.flatnonzero(spans.nearest.take(of_all) <= limits)
        span, places = of_all.take(shown), covered.take(shown)
        owners, (x, y) = spans.owners.take(span), grid.positions_at(places)
        a, b, c = triangles.planes.take(owners, axis=1)
        z, is_sure = a * x + b * y + c, spans.is_inside.take(span)

        near_edge = np.flatnonzero(~is_sure)
        a, b, c = triangles.edges.take(owners[near_edge], axis=2).transpose(1, 0, 2)
        inside = (a * x[near_edge] + b * y[near_edge] + c).min(axis=0)
        is_sure[near_edge] = inside > triangles.inner.take(owners[near_edge])
        z[near_edge[inside < 0]] = np.nan
        buffer.add(grid.rows_at(places), triangles.placed.take(owners), z, is_sure)
