"""The search for a linear camera's pixels by NumPy alone. It builds no BVH.

Triangles are projected and scan-converted, nearest first, erring only towards too many pixels.
Each pair of a pixel and a triangle that is not yet hidden there then gets the exact test.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cameras.linear import LinearCamera
from ..elementwise import cross, dot
from ..error_bounds import ROUNDING, eye_distance
from ..pipeline import is_in_view, world_to_local
from ..query import CLOSEST, Query
from ..rays import HitRecords, ImageRays, PixelRays
from ..world import World
from .batch import BestHits, Indices, rows_of
from .soup import soup_of

Floats = NDArray[np.float64]

TRIANGLES_AT_ONCE = 1 << 17
PAIRS_AT_ONCE = 1 << 15
CELLS_PER_RAY = 8


class _Grid:
    """Rays sorted into square cells row by row, so that a span of cells is a run of rays."""

    def __init__(self, rays: ImageRays | PixelRays, camera: LinearCamera) -> None:
        self._order: Indices | None = None
        self.slack = 0.0  # how far from its cell's centre a ray may be
        if isinstance(rays, ImageRays):
            (left, top), self.size, cell = rays.corner, rays.size, 1
        else:
            rows = np.flatnonzero(is_in_view(camera.params, *rays.pixels.T))
            pixels = np.array(rays.pixels[rows].T if len(rows) else [[0], [0]], order="C")
            (left, top), sides = pixels.min(axis=1).round(), np.ptp(pixels, axis=1) + 1
            cell = math.ceil(math.sqrt(sides.prod() / (CELLS_PER_RAY * len(rows) + PAIRS_AT_ONCE)))
            places = (pixels - [[left], [top]]) / cell
            x, y = cells = places.round().astype(np.intp).clip(0)
            self.size, self.slack = (x.max() + 1, y.max() + 1), abs(places - cells).max()
            keys = (y * self.size[0] + x)[: len(rows)]
            self._order = rows[np.argsort(keys)]
            self._starts = np.bincount(keys + 1, minlength=math.prod(self.size) + 1).cumsum()
        # A cell beyond the rays all round, which is far more than rounding.
        self.low = np.array([left, top], np.float64) - 2 * cell
        self.high = self.low + (np.array(self.size) + 3) * cell
        x, y, w, depth = camera.to_pixels
        self.from_world = np.array([(x - left * w) / cell, (y - top * w) / cell, w, depth])

    def runs(self, first_cells: Indices, end_cells: Indices) -> tuple[Indices, Indices]:
        if self._order is None:
            return first_cells, end_cells
        return self._starts[first_cells], self._starts[end_cells]

    def rays_at(self, places: Indices) -> Indices:
        return places if self._order is None else self._order[places]


class _Triangles(NamedTuple):
    """Triangles that may show, nearest first, each with the rows of cells that it may cover."""

    indices: Indices
    depths: Floats  # no point of it is nearer
    boxes: Indices  # (4, N): the first column and row, and those after the last
    edges: Floats  # (3, 3, N): inside, `a x + b y + c >= 0` for each edge's (a, b, c)


@np.errstate(all="ignore")  # vertices may be huge, or in the eye's plane
def closest_hits(world: World, rays: ImageRays | PixelRays, query: Query = CLOSEST) -> HitRecords:
    camera = rays.camera
    assert isinstance(camera, LinearCamera)
    best, soup, grid = BestHits(world, rays, query), soup_of(world), _Grid(rays, camera)
    to_grid = grid.from_world[:, :3] @ world.local_to_world
    to_grid[:, :, 3] += grid.from_world[:, 3]
    errors, max_depths = _world_errors(world, camera), np.full(len(rays), np.inf)
    may_show = camera.may_see(world.boxes, grid.low, grid.high)
    if query.mask is not None:
        may_show &= query.mask
    for instances, slots in _placed_triangles(world, to_grid, may_show):
        matrices, corners = rows_of(to_grid, instances), soup.corners.take(slots, axis=2)
        x, y, z = corners.transpose(1, 0, 2).astype(np.float64)
        projected = [dot(row, (x, y, z)) + row[3] for row in matrices]
        triangles = _showing(projected, errors[instances], grid, camera)
        for covered, shown in _pairs(triangles, grid):
            unhidden = np.flatnonzero(triangles.depths[shown] <= max_depths[covered])
            rows, chosen = covered[unhidden], triangles.indices[shown[unhidden]]
            ray, pair_instances = rays.take(rows), instances[chosen]
            local = world_to_local(rows_of(world.world_to_local, pair_instances), ray)
            best.test(
                rows, local, pair_instances, soup.numbers[slots[chosen]], corners.take(chosen, 2)
            )
            max_depths[rows] = best.ranks[rows] * dot(grid.from_world[3], ray.direction)
    return best.records()


def _world_errors(world: World, camera: LinearCamera) -> Floats:
    """For each instance, how far apart a projected point and the exact test may put things."""
    forward, inverse = abs(world.local_to_world), abs(world.world_to_local)
    skews = np.einsum("nij,njk->n", forward[:, :, :3], inverse[:, :, :3]) / 3
    reach = abs(world.boxes).sum(axis=(1, 2)) + forward[:, :, 3].sum(axis=1)
    return ROUNDING * skews**2 * (reach + eye_distance(camera))


def _placed_triangles(
    world: World, to_grid: Floats, may_show: NDArray[np.bool_]
) -> Iterator[tuple[Indices, Indices]]:
    """Batches of an instance and a place in the soup, the nearer instances first."""
    soup = soup_of(world)
    solid = np.flatnonzero((soup.groups >= 0) & may_show)
    solid = solid[np.argsort(to_grid[solid, 3, 3])]
    starts = (soup.sizes.cumsum() - soup.sizes)[soup.groups[solid]]
    for owners, slots in _in_chunks(starts, soup.sizes[soup.groups[solid]], TRIANGLES_AT_ONCE):
        yield solid[owners], slots


def _in_chunks(starts: Indices, counts: Indices, size: int) -> Iterator[tuple[Indices, Indices]]:
    """Runs of numbers, so many at a time: for each number its run, and the number."""
    ends = counts.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    for low, high in pairwise([*range(0, total, size), total]):
        first, last = ends.searchsorted([low, high - 1], "right")
        runs = slice(first, last + 1)
        begins = ends[runs] - counts[runs]
        kept = np.minimum(ends[runs], high) - np.maximum(begins, low)
        owners = np.arange(first, last + 1).repeat(kept)
        yield owners, np.arange(low, high, dtype=np.intp) + (starts[runs] - begins).repeat(kept)


def _showing(
    projected: list[Floats], errors: Floats, grid: _Grid, camera: LinearCamera
) -> _Triangles:
    """From the x, y, w and depth of triangles' corners, each of shape (3, N)."""
    x, y, w, depth = projected
    extent = sum(grid.size) + 2.0
    scale_x, scale_y, scale_w, scale_depth = abs(grid.from_world[:, :3]).sum(axis=1)
    depth_error, error = errors * scale_depth, errors * (scale_x + scale_y + scale_w * extent)
    depths = depth.min(axis=0) - depth_error
    shows = (depths <= camera.params.far) & (depth.max(axis=0) + depth_error >= camera.params.near)

    # The cells under each triangle's rectangle: all, if it reaches behind the eye.
    least_w, boxes = w.min(axis=0), np.empty((4, len(depths)))
    pad = np.where(least_w > error, error / least_w + grid.slack, np.inf)
    for axis, places in enumerate((x / w, y / w)):
        boxes[axis] = np.fmax(np.ceil(places.min(axis=0) - pad), 0)
        boxes[axis + 2] = np.fmin(np.floor(places.max(axis=0) + pad) + 1, grid.size[axis])
    indices = np.flatnonzero(shows & (boxes[0] < boxes[2]) & (boxes[1] < boxes[3]))
    indices = indices[np.argsort(depths[indices])]

    # Homogeneous edge functions (Olano and Greer, 1997), whose sign inside is the determinant's.
    x, y, w, error = x.take(indices, 1), y.take(indices, 1), w.take(indices, 1), error[indices]
    a, b, c = zip(x, y, w, strict=True)
    edges = np.array([cross(b, c), cross(c, a), cross(a, b)])
    slack = 4 * error * ((abs(x) + abs(y) + extent * abs(w)).sum(axis=0) + extent * error)
    determinant, doubt = dot(a, edges[0]), slack * abs(w).sum(axis=0)
    kept, side = np.nonzero(np.stack([determinant >= -doubt, determinant <= doubt], axis=1))
    edges, slack, indices = edges.take(kept, 2) * (1 - 2 * side), slack[kept], indices[kept]
    edges[:, 2] += slack + grid.slack * (abs(edges[:, 0]) + abs(edges[:, 1]))
    return _Triangles(indices, depths[indices], boxes.take(indices, 1).astype(np.intp), edges)


def _pairs(triangles: _Triangles, grid: _Grid) -> Iterator[tuple[Indices, Indices]]:
    """Chunks of a ray and a triangle that may cover it."""
    left, top, right, bottom = triangles.boxes
    a, b, c = triangles.edges.transpose(1, 0, 2)
    # An edge crosses row y at `slope * y + offset`. Infinity drops it from the side it is not on.
    offsets = -c / a
    lines = np.array([-b / a, np.where(a > 0, offsets, -np.inf), np.where(a < 0, offsets, np.inf)])
    for owners, y in _in_chunks(top, bottom - top, PAIRS_AT_ONCE):
        slopes, lefts, rights = lines.take(owners, axis=2)
        slopes *= y
        first = np.fmax(np.ceil(np.fmax.reduce(slopes + lefts)), left[owners])
        end = np.fmin(np.floor(np.fmin.reduce(slopes + rights)) + 1, right[owners])
        spans = np.flatnonzero(first < end)
        cells = np.array([first[spans], end[spans]], np.intp) + y[spans] * grid.size[0]
        starts, ends = grid.runs(*cells)
        for span, places in _in_chunks(starts, ends - starts, PAIRS_AT_ONCE):
            yield grid.rays_at(places), owners[spans[span]]
