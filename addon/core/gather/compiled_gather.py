"""Values at the hits of a large batch, by kernels. They give the same bits as NumPy does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..bvh.build.prim_refs import address_of
from ..bvh.kernel_arguments import source_of
from ..cameras.linear import LinearCamera
from ..dispatch import Host
from ..jit.kernel_cache import Kernel, prepare
from ..jit.parallel import aligned_empty, run_shared
from ..jit.simd import WIDTH
from ..micromaps import Micromaps
from ..pipeline import pixel_to_ndc
from ..rays import HitRecords, ImageRays, PixelRays, Rays
from . import kernels
from .numpy_gather import Gather, Tables

GRAIN = 1 << 18  # rays for each thread. Starting one may wait longer than fewer would take


class CompiledGather(Gather):
    """Each kernel is loaded when a field first needs it. NumPy takes what has none."""

    def __init__(self, rays: Rays, records: HitRecords, host: Host) -> None:
        super().__init__(rays, records, host)
        prepare([address_of], host.cache_folder, lambda _: None)

    def points(self) -> NDArray[np.float64]:
        along = self._along(3)
        return super().points() if along is None else along

    def depths(self, rays: ImageRays | PixelRays) -> NDArray[np.float64]:
        along = self._along(1)
        return super().depths(rays) if along is None else along.ravel()

    def barycentrics(self) -> NDArray[np.float32]:
        return self._run(kernels.fill_barycentrics, np.float32, 2)

    def opacities(self, micromaps: Micromaps) -> NDArray[np.uint8]:
        return self._run(kernels.fill_opacities, np.uint8, 1, micromaps.addresses).ravel()

    def by_triangle(self, tables: Tables) -> NDArray[np.int32]:
        records = _table_records(tables, np.int32, _as_column)
        return self._run(kernels.fill_by_triangle, np.int32, 1, records, tables.keys).ravel()

    def interpolated(self, tables: Tables, width: int) -> NDArray[np.floating]:
        if any(each and each.values.dtype != np.float32 for each in tables.by_key.values()):
            return super().interpolated(tables, width)
        records = _table_records(tables, np.float32)
        return self._run(kernels.fill_interpolated, np.float32, width, records, tables.keys)

    def normals(
        self, tables: Tables, world_to_local: NDArray[np.float64], smooth: bool
    ) -> NDArray[np.float32]:
        arguments = _table_records(tables, np.float32), tables.keys, world_to_local, smooth
        return self._run(kernels.fill_normals, np.float32, 3, *arguments)

    def _along(self, width: int) -> NDArray[np.float64] | None:
        """Points or depths, if the kernels can make the rays."""
        rays, camera = self.rays, getattr(self.rays, "camera", None)
        if source := source_of(rays):
            forward = camera.forward if camera else (0.0, 0.0, 0.0)
            return self._run(kernels.fill_along_rays, np.float64, width, source, forward)
        if not (isinstance(rays, ImageRays) and isinstance(camera, LinearCamera)):
            return None
        (left, top), (columns, rows) = rays.corner, rays.size
        if columns < WIDTH:
            return None
        ndc = pixel_to_ndc(camera.params, np.arange(columns) + left, np.arange(rows) + top)
        arguments = camera.params, camera.forward, *ndc
        return self._run(kernels.fill_along_image, np.float64, width, *arguments, step=columns)

    def _run(
        self, kernel: Kernel, dtype: DTypeLike, width: int, *arguments: Any, step: int = 1
    ) -> NDArray[Any]:
        """The kernel takes `step` rays as one row."""
        prepare([kernel], self.host.cache_folder, lambda _: None)
        values = aligned_empty(len(self.rays) * width, dtype).reshape(-1, width)
        rows, grain = len(values) // step, GRAIN // step + 1
        run_shared(kernel, (self.records, *arguments, values), rows, grain, self.host.threads)
        return values


def _as_column(integers: NDArray[np.int32]) -> tuple[NDArray[np.int32], None]:
    """A broadcast view stands for one integer. Never a copy, which its address would outlive."""
    if not integers.strides[0]:
        integers = np.frombuffer(integers[:1].data, integers.dtype)
    return integers.reshape(-1, 1), None


def _table_records(
    tables: Tables, dtype: DTypeLike, as_pair: Callable[[Any], Any] = tuple
) -> NDArray[np.void]:
    """Thousands of objects may share a few meshes, so each table is described once."""
    listed = list(tables.by_key.values())
    ids = np.fromiter(map(id, listed), np.int64, len(listed))
    _, firsts, which = np.unique(ids, return_index=True, return_inverse=True)
    rows = [_described(listed[first], dtype, as_pair) for first in firsts.tolist()]
    described = np.array(rows, kernels.TABLE)
    keys = np.fromiter(tables.by_key, np.intp, len(listed))
    records = np.zeros(keys.max(initial=0) + 1, kernels.TABLE)
    records[keys] = described.take(which)
    return records


def _described(table: Any, dtype: DTypeLike, as_pair: Callable[[Any], Any]) -> tuple[int, ...]:
    if table is None:
        return 0, 0, 0, 0
    values, indices = as_pair(table)
    indexing = (0, 0) if indices is None else (_address(indices, np.int32), len(indices))
    return _address(values, dtype), values.size, *indexing


def _address(table: NDArray[Any], dtype: DTypeLike) -> int:
    if table.dtype != dtype or table.ndim != 2:  # kernels take it on trust
        raise ValueError(f"a mesh's table must have rows of {np.dtype(dtype)}")
    return int(address_of.run(table))
