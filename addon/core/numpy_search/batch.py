"""The best hit so far of each ray in a batch, improved by testing pairs of a ray and a triangle."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Rows, Vec3
from ..pipeline import Ray
from ..query import (
    BEFORE_ALL,
    NO_HIT,
    Query,
    RankedHit,
    accepts,
    origin_error,
    precedes,
    ranked,
    record_of,
    remaining,
)
from ..rays import HitRecord, HitRecords, Rays
from ..triangle import Intersection
from ..world import World

Indices = NDArray[np.intp]

CHUNK = 8192  # few enough that a chunk's arrays stay in the processor's cache


class BestHits:
    def __init__(self, world: World, rays: Rays, query: Query) -> None:
        self._world, self._rays, self.query = world, rays, query
        self._best = RankedHit(*map(np.full, [len(rays)] * 5, NO_HIT, "dqddd"))
        self.ranks = self._best.rank

    def remaining(self, rows: Indices, ray: Ray) -> Ray:
        """The part of each of these rays that is still to be searched."""
        return remaining(ray, self._after(rows, ray), columns_of(self._best, rows))

    def origin_error(self, rows: Indices, instances: Indices) -> Vec3:
        matrices = rows_of(self._world.world_to_local, instances)
        return origin_error(matrices, self._rays.take(rows).origin)

    def keep(
        self, rows: Indices, local: Ray, instances: Indices, triangles: Indices, isect: Intersection
    ) -> None:
        """Of each ray's tested pairs, the first that the query accepts."""
        world = self._world
        margins, two_sided = world.back_face_margins[instances], ~world.cull_backfaces[instances]
        hit = ranked(isect, instances.astype(np.int64), triangles, local.near, margins)
        accepted = accepts(
            isect, hit, two_sided, self._after(rows, local), columns_of(self._best, rows)
        )
        kept = np.flatnonzero(accepted)
        self._merge(rows[kept], columns_of(hit, kept))

    def _merge(self, rows: Indices, hit: RankedHit) -> None:
        """Keep each ray's first of these hits, which all precede its best so far."""
        best = self._best
        for column, values in zip(best, hit, strict=True):
            column[rows] = values
        # Most rays have one hit here. Of the others' hits, any may have been written last.
        others = np.flatnonzero(hit.tiebreak != best.tiebreak[rows])
        others = others[precedes(columns_of(hit, others), columns_of(best, rows[others]))]
        rows, hit = rows[others], columns_of(hit, others)
        np.minimum.at(best.rank, rows, hit.rank)
        tied = hit.rank == best.rank[rows]
        best.tiebreak[rows] = np.iinfo(np.int64).max
        np.minimum.at(best.tiebreak, rows[tied], hit.tiebreak[tied])
        first = np.flatnonzero(tied & (hit.tiebreak == best.tiebreak[rows]))
        rows = rows[first]
        best.t[rows], best.u[rows], best.v[rows] = hit.t[first], hit.u[first], hit.v[first]

    def records(self, rows: Indices | None = None) -> HitRecords:
        best = self._best if rows is None else columns_of(self._best, rows)
        return HitRecords.of(record_of(best), len(self._world))

    def _after(self, rows: Indices, ray: Ray) -> RankedHit:
        if not isinstance(self.query.after, HitRecords):
            return BEFORE_ALL
        last: Any = columns_of(HitRecord._make(self.query.after.columns), rows)
        margins = self._world.back_face_margins[last.instance]
        return ranked(last, last.instance.astype(np.int64), last.triangle, ray.near, margins)


def columns_of(record: Any, rows: Indices) -> Any:
    return record._make(column.take(rows, axis=-1) for column in record)


def expand(counts: Indices) -> tuple[Indices, Indices]:
    """Each index as often as its count says, and 0, 1, 2... beside its repeats."""
    owners = np.repeat(np.arange(len(counts), dtype=np.intp), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def runs(starts: Indices, counts: Indices, size: int) -> Iterator[tuple[Indices, Indices]]:
    """Runs of numbers, so many at a time: for each number its run, and the number."""
    ends = counts.cumsum(dtype=np.int64)
    begins = ends - counts
    offsets, total = starts - begins, int(ends[-1]) if len(ends) else 0
    for low, high in pairwise([*range(0, total, size), total]):
        first, last = ends.searchsorted([low, high - 1], "right")
        some = slice(first, last + 1)
        kept = np.minimum(ends[some], high) - np.maximum(begins[some], low)
        owners = np.arange(first, last + 1).repeat(kept)
        yield owners, np.arange(low, high) + offsets.take(owners)


def rows_of(matrices: NDArray[np.float64], indices: Indices) -> Rows:
    """These matrices as elementwise functions take them: plain floats if they are all one."""
    if len(indices) and (indices == indices[0]).all():
        return matrices[indices[0]].tolist()
    return matrices.take(indices, axis=0).transpose(1, 2, 0)


def subset(ray: Ray, rows: Indices) -> Ray:
    (x, y, z), (dx, dy, dz), near, far = ray
    return Ray((x[rows], y[rows], z[rows]), (dx[rows], dy[rows], dz[rows]), near[rows], far[rows])
