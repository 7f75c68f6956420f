"""The best hit so far of each ray in a batch, improved by testing pairs of a ray and a triangle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..pipeline import Ray, local_to_triangle
from ..query import (
    BEFORE_ALL,
    NO_HIT,
    Query,
    RankedHit,
    accepts,
    origin_error,
    ranked,
    record_of,
    remaining,
    starts_on,
)
from ..rays import HitRecord, HitRecords, Rays
from ..world import World

Indices = NDArray[np.intp]


class BestHits:
    def __init__(self, world: World, rays: Rays, query: Query) -> None:
        self._world, self._rays, self._query = world, rays, query
        self._best = RankedHit(*map(np.full, [len(rays)] * 5, NO_HIT, "dqddd"))

    def remaining(self, rows: Indices, ray: Ray) -> Ray:
        """The part of each of these rays that is still to be searched."""
        return remaining(ray, self._after(rows, ray), _take(self._best, rows))

    def test(
        self, rows: Indices, local: Ray, instances: Indices, triangles: Indices, corners: Any
    ) -> None:
        """Test each pair. A ray may be in several, and `corners` has shape (3, 3, N)."""
        world, (a, b, c) = self._world, corners.astype(np.float64)
        met = local_to_triangle(local, a, b, c)
        margins, two_sided = world.back_face_margins[instances], ~world.cull_backfaces[instances]
        hit = ranked(met, instances.astype(np.int64), triangles, local.near, margins)
        accepted = accepts(met, hit, two_sided, self._after(rows, local), _take(self._best, rows))
        kept = np.flatnonzero(accepted)
        if self._query.leave_surface:
            matrices = world.world_to_local[instances[kept]].transpose(1, 2, 0)
            error = origin_error(matrices, self._rays.take(rows[kept]).origin)
            origin, a, b, c = np.array([local.origin, a, b, c]).take(kept, axis=2)
            kept = kept[~starts_on(origin, error, a, b, c)]
        kept = kept[np.lexsort((hit.tiebreak[kept], hit.rank[kept], rows[kept]))]
        first = kept[np.diff(rows[kept], prepend=-1) != 0]
        for column, values in zip(self._best, hit, strict=True):
            column[rows[first]] = values[first]

    def records(self) -> HitRecords:
        return HitRecords.of(record_of(self._best), len(self._world))

    def _after(self, rows: Indices, ray: Ray) -> RankedHit:
        if not isinstance(self._query.after, HitRecords):
            return BEFORE_ALL
        last: Any = _take(HitRecord._make(self._query.after.columns), rows)
        margins = self._world.back_face_margins[last.instance]
        return ranked(last, last.instance.astype(np.int64), last.triangle, ray.near, margins)


def _take(record: Any, rows: Indices) -> Any:
    return record._make(column.take(rows) for column in record)
