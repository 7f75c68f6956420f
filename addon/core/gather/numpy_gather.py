"""Values at the hits of a batch, in NumPy. Every array has a row for each ray."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..dispatch import Host
from ..micromaps import OPAQUE, Micromaps
from ..ragged import Ragged
from ..rays import HitRecords, ImageRays, PixelRays, Rays
from ..surface import CornerValues, interpolate, point_at, triangle_normal, world_normal

MOST_THREADS = 4  # between NumPy's calls they wait for one another
CHUNK = 32768  # rays at a time, so that the temporaries stay in the processor's cache

RayRows = NDArray[np.intp]


class Tables(NamedTuple):
    """A table for each mesh that was hit, or None, and each instance's key among them."""

    by_key: Mapping[int, Any]
    keys: NDArray[np.int32]


def in_threads(work: Callable[[Any], Any], chunks: Sequence[Any], threads: int) -> list[Any]:
    """NumPy's work on each chunk, shared out if there are enough."""
    if (threads := min(threads, len(chunks) // 4, MOST_THREADS)) < 2:
        return list(map(work, chunks))
    with ThreadPoolExecutor(threads, "raypick") as pool:
        return list(pool.map(work, chunks))


def look_up(table: NDArray[Any], rows: NDArray[np.int32]) -> NDArray[Any]:
    """`table[rows]`, without a 64-bit copy of all the rows."""
    values = np.empty((rows.size, *table.shape[1:]), table.dtype)
    if (table == table.flat[0]).all():  # as where nothing is instanced
        values.fill(table.flat[0])
    else:
        for start in range(0, rows.size, CHUNK):
            some = slice(start, start + CHUNK)
            table.take(rows.reshape(-1)[some], 0, values[some], "wrap")
    return values.reshape(rows.shape + table.shape[1:])


class Gather:
    def __init__(self, rays: Rays, records: HitRecords, host: Host) -> None:
        self.rays, self.records, self.host = rays, records, host

    def points(self) -> NDArray[np.float64]:
        t = self.records.t
        return self.at_hits(lambda rows: point_at(self.rays.take(rows), t[rows]), np.float64, 3)

    def depths(self, rays: ImageRays | PixelRays) -> NDArray[np.float64]:
        def compute(rows: RayRows) -> Any:
            return [rays.camera.depth(rays.take(rows), self.records.t[rows])]

        return self.at_hits(compute, np.float64, 1, math.inf).ravel()

    def barycentrics(self) -> NDArray[np.float32]:
        u, v = self.records.u, self.records.v
        return self.at_hits(lambda rows: (u[rows], v[rows]), np.float32, 2)

    def opacities(self, micromaps: Micromaps) -> NDArray[np.uint8]:
        """The state of each hit's cell. A miss is OPAQUE, since its ray goes no farther."""
        where = self.records.columns[1:5]

        def compute(rows: RayRows) -> Any:
            return [micromaps.states(*(each[rows] for each in where))]

        return self.at_hits(compute, np.uint8, 1, OPAQUE).ravel()

    def by_triangle(self, tables: Tables) -> NDArray[np.int32]:
        """From an integer for each triangle."""
        table, records = Ragged(*tables, -1), self.records

        def compute(rows: RayRows) -> Any:
            return [table.take(records.instance[rows], records.triangle[rows])]

        return self.at_hits(compute, np.int32, 1, -1).ravel()

    def interpolated(self, tables: Tables, width: int) -> NDArray[np.floating]:
        """From `CornerValues`; float64 only if some of them are."""
        corners = self._corner_reader(tables, width)
        dtypes = {each.values.dtype for each in tables.by_key.values() if each}
        dtype = np.result_type(np.float32, *dtypes)
        return self.at_hits(lambda rows: self._interpolate(corners(rows), rows), dtype, width)

    def normals(
        self, tables: Tables, world_to_local: NDArray[np.float64], smooth: bool
    ) -> NDArray[np.float32]:
        """From `CornerValues` of positions, or if `smooth`, of normals."""
        corners = self._corner_reader(tables, 3)

        def compute(rows: RayRows) -> Any:
            at_corners, instances = corners(rows), self.records.instance[rows]
            local = self._interpolate(at_corners, rows) if smooth else triangle_normal(*at_corners)
            if (instances == instances[0]).all():
                return world_normal(world_to_local[instances[0]].tolist(), local)
            return world_normal(world_to_local.take(instances, 0).transpose(1, 2, 0).copy(), local)

        return self.at_hits(compute, np.float32, 3)

    def at_hits(
        self,
        compute: Callable[[RayRows], Any],
        dtype: DTypeLike,
        width: int,
        miss: float = math.nan,
    ) -> NDArray[Any]:
        """`compute` gives the values for some rays that hit, components first."""
        values = np.full((len(self.rays), width), miss, dtype)

        def fill(start: int) -> None:
            rows = start + np.flatnonzero(self.records.instance[start : start + CHUNK] >= 0)
            if len(rows):
                for column, component in zip(values.T, compute(rows), strict=True):
                    column[rows] = component

        in_threads(fill, range(0, len(values), CHUNK), self.host.threads)
        return values

    def _interpolate(self, corners: Any, rows: RayRows) -> Any:
        a, b, c = corners
        return interpolate(a, b, c, self.records.u[rows], self.records.v[rows])

    def _corner_reader(self, tables: Tables, width: int) -> Callable[[RayRows], Any]:
        """Gives float64, indexed [corner][component][ray]."""
        present: dict[int, CornerValues] = {k: each for k, each in tables.by_key.items() if each}
        values = Ragged({k: e.values for k, e in present.items()}, tables.keys, [math.nan] * width)
        indices = Ragged({k: e.indices for k, e in present.items()}, tables.keys, (-1, -1, -1))

        def read(rows: RayRows) -> Any:
            instance, triangle = self.records.instance[rows], self.records.triangle[rows]
            corners = indices.take(instance, triangle).T
            corners = np.where(corners < 0, 3 * triangle + np.arange(3)[:, None], corners)
            return values.take(instance, corners).transpose(0, 2, 1).astype(np.float64, order="C")

        return read
