"""A z-buffer that puts the exact test off until it is known which triangles need it."""

import numpy as np
from numpy.typing import NDArray

from ..cameras.camera import Floats
from ..cameras.linear import LinearCamera
from ..elementwise import Number, dot
from ..error_bounds import COINCIDENT_LIMIT, ROUNDING, eye_distance
from ..pipeline import world_to_local
from ..query import Query
from ..rays import COLUMN_TYPES, HitRecords, ImageRays, PixelRays
from ..world import World
from .batch import CHUNK, BestHits, Indices, rows_of
from .soup import soup_of

SLOT_BITS = 32  # a placed triangle is its instance, followed by its slot in the soup

Placed = NDArray[np.int64]


class DepthScale:
    """z grows with depth, and is linear across a triangle on the screen."""

    def __init__(self, camera: LinearCamera, back_face_margin: float) -> None:
        self.camera = camera
        # How much farther a back face may count, and so how far off a z may be as well.
        # In perspective it is a share of z.
        scale = abs(camera.to_pixels[3, :3]).sum()
        margin = scale * (back_face_margin + ROUNDING * eye_distance(camera))
        self.tolerance = COINCIDENT_LIMIT if camera.has_eye else margin
        # Between these, a hit is surely not clipped.
        near, far = self.z_of(camera.params.near), self.z_of(camera.params.far)
        self.near, self.far = self.behind(near), self.behind(far, steps=-1)

    def z_of(self, depth: Number) -> Number:
        depth = np.fmax(depth, self.camera.params.near)
        return -1.0 / depth if self.camera.has_eye else depth

    def behind(self, z: Number, steps: int = 1) -> Number:
        """A hit with a greater z than this surely comes after the one at `z`."""
        step = 4 * steps * self.tolerance
        return z * (1.0 - step) if self.camera.has_eye else z + step


class VisibilityBuffer:
    """Any triangle that may be a ray's closest is its winner, or has had the exact test."""

    def __init__(
        self, world: World, rays: ImageRays | PixelRays, query: Query, scale: DepthScale
    ) -> None:
        self._world, self._rays, self._scale = world, rays, scale
        self._best, self._soup = BestHits(world, rays, query), soup_of(world)
        self._winners = np.full(len(rays), -1, np.int64)
        self._waiting: list[tuple[Indices, Placed]] = []  # for the exact test
        self._waiting_count = 0
        self.limits = np.full(len(rays), np.inf)  # the z past which each ray is surely blocked

    def add(self, rows: Indices, triangles: Placed, z: Floats, is_sure: NDArray[np.bool_]) -> None:
        """Fragments: rays that may hit these triangles, no nearer than `z`, or surely do there."""
        is_shown = z <= self.limits.take(rows)
        sure = is_shown & is_sure & (z > self._scale.near) & (z < self._scale.far)
        sure, unsure = np.flatnonzero(sure), np.flatnonzero(is_shown ^ sure)
        self._add_hits(rows.take(sure), triangles.take(sure), z.take(sure))
        self._test(rows[unsure], triangles[unsure])

    def _add_hits(self, rows: Indices, triangles: Placed, z: Floats) -> None:
        before = self.limits.take(rows)
        np.minimum.at(self.limits, rows, self._scale.behind(z))
        limits = self.limits.take(rows)
        # The winner so far stays in the running if it is too close to call.
        close = rows[(before <= self._scale.behind(limits)) & (z <= limits)]
        self._test(*self._winners_of(close))
        front = np.flatnonzero(z <= limits)
        rows, triangles = rows.take(front), triangles.take(front)
        self._winners[rows] = triangles
        displaced = np.flatnonzero(self._winners.take(rows) != triangles)
        self._test(rows[displaced], triangles[displaced])

    def _test(self, rows: Indices, triangles: Placed) -> None:
        """Small lots wait for more, as a test has a fixed cost."""
        if len(rows):
            self._waiting.append((rows, triangles))
            self._waiting_count += len(rows)
            if self._waiting_count >= CHUNK:
                self._flush()

    def records(self, only_identity: bool) -> HitRecords:
        """With `only_identity`, a winner without a rival is taken untested."""
        self._flush()
        tested = np.flatnonzero(self._best.ranks < np.inf if only_identity else self._winners >= 0)
        for start in range(0, len(tested), 2 * CHUNK):
            self._test(*self._winners_of(tested[start : start + 2 * CHUNK]))
        self._flush()
        if not only_identity or not self._soup.numbers.size:
            return self._best.records()
        instances, slots = _split(self._winners)
        triangles = np.where(instances < 0, -1, self._soup.numbers.take(slots, mode="clip"))
        instances[tested], triangles[tested] = self._best.records(tested)[1:3]
        t, _, _, *others = (np.zeros(len(slots), each) for each in COLUMN_TYPES)
        return HitRecords.of((t, instances, triangles, *others), len(self._world))

    def _winners_of(self, rows: Indices) -> tuple[Indices, Placed]:
        winners = self._winners.take(rows)
        return rows[winners >= 0], winners[winners >= 0]

    def _flush(self) -> None:
        if not self._waiting:
            return
        rows, triangles = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_count = [], 0
        (instances, slots), ray, scale = _split(triangles), self._rays.take(rows), self._scale
        local = world_to_local(rows_of(self._world.world_to_local, instances), ray)
        self._soup.test(self._best, rows, local, instances, slots)
        depths = self._best.ranks[rows] * dot(scale.camera.to_pixels[3], ray.direction)
        self.limits[rows] = np.minimum(self.limits[rows], scale.behind(scale.z_of(depths)))


def placed(instances: Indices, slots: Indices) -> Placed:
    return instances.astype(np.int64) << SLOT_BITS | slots


def _split(triangles: Placed) -> tuple[Indices, Indices]:
    return triangles >> SLOT_BITS, triangles & (1 << SLOT_BITS) - 1
