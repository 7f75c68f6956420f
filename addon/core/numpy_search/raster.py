"""The search for a linear camera's pixels by NumPy alone. It builds no BVH.

Instances and triangles are rasterised nearest first, leaving out what is hidden already. Bounds on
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
from .ray_grid import OpenRays, RayGrid, Rectangles
from .soup import soup_of
from .triangle_setup import Triangles, TriangleSetup
from .visibility_buffer import DepthScale, VisibilityBuffer

TRIANGLES_AT_ONCE = 1 << 17
SPANS_AT_ONCE = 1 << 14
FRAGMENTS_AT_ONCE = 1 << 15
TRIANGLE_WORK = 30  # fragments that take as long as one triangle
RELIST_AFTER = 2  # fragments for each cell


class _Spans(NamedTuple):
    """Runs of open rays in one row of cells, which a triangle may cover."""

    owners: Indices
    starts: Indices
    counts: Indices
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
        still_open = OpenRays(grid, buffer.limits, nearest[waiting[0]])
        waiting = waiting[still_open.any_in(rectangles.take(waiting, axis=1))]
        ends = soup.sizes[soup.groups[instances[waiting]]].cumsum()
        batch, waiting = np.split(waiting, [ends.searchsorted(at_once) + 1])
        if len(batch):
            setup = TriangleSetup(world, instances[batch], grid, scale)
            _draw_batch(setup, still_open, buffer, accepts_all)
    return buffer.records(query.only_identity)


def _draw_batch(
    setup: TriangleSetup, rays: OpenRays, buffer: VisibilityBuffer, accepts_all: bool
) -> None:
    work = 0  # in fragments, since the open rays were listed
    for z, candidates in setup.candidates(rays):
        if z < rays.z or work > RELIST_AFTER * len(rays.starts):
            rays, work = OpenRays(rays.grid, buffer.limits, z), 0
        triangles = setup.set_up(candidates, rays)
        if not accepts_all:
            triangles.inner[:] = np.inf
        work += TRIANGLE_WORK * len(triangles.inner)
        for spans in _spans(triangles, rays):
            work += int(spans.counts.sum())
            _draw(spans, triangles, rays, buffer)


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


def _spans(triangles: Triangles, rays: OpenRays) -> Iterator[_Spans]:
    """Scan conversion."""
    grid, (left, top, right, bottom) = rays.grid, triangles.rectangles
    a, b, c = triangles.edges.transpose(1, 0, 2)  # of `a * x + b * y + c`, as for planes too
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
        cells = np.array([first, last + 1], np.intp) + rows * grid.size[0]
        starts, ends = rays.starts.take(cells, mode="clip")
        kept = np.flatnonzero((first <= last) & (starts < ends))
        columns = of_rows, rows, first, last, np.minimum(first - low, high - last), starts, ends
        owners, y, first, last, room, starts, ends = (each.take(kept) for each in columns)
        a, b, c = planes.take(owners, axis=1)
        nearest = np.minimum(a * first, a * last) + b * y + c
        yield _Spans(owners, starts, ends - starts, nearest, room > margins.take(owners))


def _draw(spans: _Spans, triangles: Triangles, rays: OpenRays, buffer: VisibilityBuffer) -> None:
    for of_all, places in runs(spans.starts, spans.counts, FRAGMENTS_AT_ONCE):
        covered = rays.rows.take(places)
        shown = np.flatnonzero(spans.nearest.take(of_all) <= buffer.limits.take(covered))
        span, rows = of_all.take(shown), covered.take(shown)
        owners, (x, y) = spans.owners.take(span), rays.grid.positions_of(rows)
        a, b, c = triangles.planes.take(owners, axis=1)
        z, is_sure = a * x + b * y + c, spans.is_inside.take(span)

        near_edge = np.flatnonzero(~is_sure)
        a, b, c = triangles.edges.take(owners[near_edge], axis=2).transpose(1, 0, 2)
        inside = (a * x[near_edge] + b * y[near_edge] + c).min(axis=0)
        is_sure[near_edge] = inside > triangles.inner.take(owners[near_edge])
        z[near_edge[inside < 0]] = np.nan
        buffer.add(rows, triangles.placed.take(owners), z, is_sure)
