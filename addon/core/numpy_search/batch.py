"""The best hit so far of each ray in a batch, improved by testing pairs of a ray and a triangle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..pipeline import Ray, local_to_triangle
from ..query import BEFORE_ALL, NO_HIT, Query, RankedHit, accepts, ranked, record_of, remaining
from ..rays import HitRecord, HitRecords
from ..world import World

Indices = NDArray[np.intp]


class BestHits:
    def __init__(self, world: World, ray_count: int, query: Query) -> None:
        self._world, self._query = world, query
        self._best = RankedHit(*map(np.full, [ray_count] * 5, NO_HIT, "dqddd"))

    def remaining(self, rows: Indices, ray: Ray) -> Ray:
        """The part of each of these rays that is still to be searched."""
        return remaining(ray, self._after(rows), _take(self._best, rows))

    def test(
        self, rows: Indices, local: Ray, instances: Indices, triangles: Indices, corners: Any
    ) -> None:
        """Test each pair. A ray may be in several, and `corners` has shape (3, 3, N)."""
        met = local_to_triangle(local, *corners.astype(np.float64))
        hit = ranked(met, instances.astype(np.int64), triangles)
        two_sided = ~self._world.cull_backfaces[instances]
        kept = np.flatnonzero(
            accepts(met, hit, two_sided, self._after(rows), _take(self._best, rows))
        )
        kept = kept[np.lexsort((hit.tiebreak[kept], hit.rank[kept], rows[kept]))]
        first = kept[np.diff(rows[kept], prepend=-1) != 0]
        for column, values in zip(self._best, hit, strict=True):
            column[rows[first]] = values[first]

    def records(self) -> HitRecords:
        return HitRecords.of(record_of(self._best), len(self._world))

    def _after(self, rows: Indices) -> RankedHit:
        if not isinstance(self._query.after, HitRecords):
            return BEFORE_ALL
        last: Any = _take(HitRecord._make(self._query.after.columns), rows)
        return ranked(last, last.instance.astype(np.int64), last.triangle)


def _take(record: Any, rows: Indices) -> Any:
    return record._make(column.take(rows) for column in record)
