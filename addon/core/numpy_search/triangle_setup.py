"""Projects instances' triangles, and gives those that may show their edge functions and z."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..cameras.camera import Floats
from ..elementwise import cross, dot
from ..error_bounds import ROUNDING, eye_distance
from ..world import World
from .batch import CHUNK, Indices, columns_of, runs
from .ray_grid import OpenRays, RayGrid, Rectangles
from .soup import soup_of
from .visibility_buffer import DepthScale, Placed, placed

CHUNKS_SORTED = 32  # together, which bounds memory
LAYERS = 32


class Candidates(NamedTuple):
    owners: Indices  # in the batch of instances
    slots: Indices
    corners: Indices  # (3, N), in the batch's vertices
    rectangles: Rectangles
    depths: Floats  # no point of it is nearer


class Triangles(NamedTuple):
    placed: Placed
    rectangles: Rectangles
    edges: Floats  # (3, 3, N): a ray may hit where `a x + b y + c >= 0` for each edge's (a, b, c)
    inner: Floats  # and surely does where all three are above this
    planes: Floats  # (3, N): z is `a x + b y + c`. Where `inner` is infinite, it may be greater


class TriangleSetup:
    """For one batch of instances."""

    def __init__(self, world: World, instances: Indices, grid: RayGrid, scale: DepthScale) -> None:
        self._soup, self._instances, self._grid = soup_of(world), instances, grid
        self._scale, self._groups = scale, self._soup.groups[instances]
        matrices: Any = grid.from_world[:, :3] @ world.matrices[instances, :3]
        matrices[:, :, 3] += grid.from_world[:, 3]
        # The sign of the determinant of a back face that is culled, or 0.
        handedness = np.sign(np.linalg.det(matrices[:, (0, 1, 3), :3]))
        self._culled = handedness * world.cull_backfaces[instances]

        # What rounding may do to x and y together, to w and to depth.
        x, y, w, depth = abs(grid.from_world[:, :3]).sum(axis=1)
        self._extent = sum(grid.size) + 2.0
        errors = _world_errors(world, instances, eye_distance(scale.camera))
        self._errors = np.outer([x + y + w * self._extent, w, depth], errors)

        starts, counts = self._soup.vertex_runs[:, self._groups]
        self._vertex_offsets = counts.cumsum() - counts - starts
        self._vertices = np.empty((4, counts.sum()))  # x, y, w and depth
        self._rectangles = np.empty((counts.sum(), 4), np.int32)
        matrices, done = np.ascontiguousarray(matrices.transpose(2, 1, 0)), 0
        for owners, vertices in runs(starts, counts, CHUNK):
            some = slice(done, done := done + len(owners))
            own = owners[:1] if owners[0] == owners[-1] else owners
            columns, positions = matrices.take(own, axis=2), self._soup.positions.take(vertices, 1)
            self._vertices[:, some] = projected = dot(columns, tuple(positions)) + columns[3]
            self._rectangles[some] = self._rectangles_of(projected, self._errors[0].take(own)).T
        self._rectangles[:, 2:] *= -1  # so that one minimum joins them

    def _rectangles_of(self, vertices: Floats, error: Floats) -> Rectangles:
        xy, w = vertices[:2], vertices[2]
        places, reach = xy / w, error / w
        if (is_behind := w <= error).any():
            # An edge to behind the eye leaves the screen on that vertex's side, if it has one.
            is_aside = abs(xy) > self._extent * abs(w) + error
            places = np.where(is_behind, np.where(is_aside, xy * np.inf, np.nan), places)
            reach[is_behind] = 0.0
        return self._grid.rectangles(places, reach)

    def candidates(self, rays: OpenRays) -> Iterator[tuple[float, Candidates]]:
        """Those near these rays, in chunks, the nearer ones first. Each comes after its least z."""
        chunks = runs(self._soup.starts[self._groups], self._soup.sizes[self._groups], 2 * CHUNK)
        while near := [self._near(rays, *each) for each in islice(chunks, CHUNKS_SORTED)]:
            found = Candidates._make(np.concatenate(each, -1) for each in zip(*near, strict=True))
            # A few layers hide as much as a full sort does, and keep neighbours together in memory.
            layers = np.sort(found.depths[:: len(found.depths) // LAYERS + 1])
            order = np.argsort(layers.searchsorted(found.depths).astype(np.uint8), kind="stable")
            starts = np.arange(0, len(order), CHUNK)
            least = np.minimum.reduceat(found.depths.take(order), starts)
            least = self._scale.z_of(np.minimum.accumulate(least[::-1])[::-1])  # so it only grows
            for z, start in zip(least.tolist(), starts.tolist(), strict=True):
                yield z, columns_of(found, order[start : start + CHUNK])

    def _near(self, rays: OpenRays, owners: Indices, slots: Indices) -> Candidates:
        corners = self._soup.triangles.take(slots, axis=1) + self._vertex_offsets.take(owners)
        rectangles = self._rectangles.take(corners, axis=0).min(axis=0).T.copy()
        rectangles[2:] *= -1
        kept = np.flatnonzero(rays.any_in(rectangles))
        owners, corners = owners.take(kept), corners.take(kept, axis=1)
        depths = self._vertices[3].take(corners).min(axis=0) - self._errors[2].take(owners)
        return Candidates(owners, slots.take(kept), corners, rectangles.take(kept, axis=1), depths)

    def set_up(self, candidates: Candidates, rays: OpenRays) -> Triangles:
        """Of those that are still near one of these rays."""
        kept = np.flatnonzero(rays.any_in(candidates.rectangles))
        owners, slots, corners, boxes, nearest = columns_of(candidates, kept)
        x, y, w, depth = self._vertices.take(corners, axis=1)
        error, w_error, depth_error = self._errors.take(owners, axis=1)
        extent, scale, params = self._extent, self._scale, self._scale.camera.params

        # Homogeneous edge functions (Olano and Greer, 1997), which have the determinant's sign.
        a, b, c = zip(x, y, w, strict=True)
        edges = np.array([cross(b, c), cross(c, a), cross(a, b)])
        size = abs(w).sum(axis=0)
        slack = 4 * error * ((abs(x) + abs(y)).sum(axis=0) + extent * (size + error))
        determinant, doubt = dot(a, edges[0]), slack * size

        # At each corner, z's plane should give z w. What it misses by there bounds it in between.
        if scale.camera.has_eye:
            wanted, planes, own_error = -1.0, edges.sum(axis=0) / -determinant, 0.0
        else:
            wanted, planes, own_error = depth, dot(tuple(edges), depth) / determinant, depth_error
        z_error = abs(dot(planes, (x, y, w)) - wanted).max(axis=0) + own_error
        z_error += (abs(planes[0]) + abs(planes[1])) * error + abs(planes[2]) * w_error
        is_sure = (z_error < scale.tolerance) & (abs(determinant) > doubt)
        unsure = np.flatnonzero(~is_sure)
        planes[:2, unsure], planes[2, unsure] = 0.0, scale.z_of(nearest[unsure])

        # A triangle that is seen edge-on may have either sign, so it goes in with both.
        culled = self._culled.take(owners) * determinant > doubt
        culled |= (nearest > params.far) | (depth.max(axis=0) + depth_error < params.near)
        edges *= np.copysign(1.0, determinant)
        both = np.flatnonzero((abs(determinant) <= doubt) & ~culled)
        inner = np.where(is_sure, 2 * slack, np.inf)
        found = Triangles(placed(self._instances.take(owners), slots), boxes, edges, inner, planes)
        if len(both) or culled.any():
            kept = np.concatenate([np.flatnonzero(~culled), both])
            found, slack = columns_of(found, kept), slack[kept]
            found.edges[:, :, len(kept) - len(both) :] *= -1
        found.edges[:, 2] += slack
        return found


def _world_errors(world: World, instances: Indices, eye_distance: float) -> Floats:
    """For each instance, how far apart a projected point and the exact test may put things."""
    forward = abs(world.matrices[instances, :3]).astype(np.float64)
    inverse = abs(world.world_to_local[instances])
    skews = np.einsum("nij,njk->n", forward[:, :, :3], inverse[:, :, :3]) / 3
    reach = abs(world.boxes[instances]).sum(axis=(1, 2)) + forward[:, :, 3].sum(axis=1)
    return ROUNDING * skews**2 * (reach + eye_distance)
