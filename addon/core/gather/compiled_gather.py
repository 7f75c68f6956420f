"""Values at the hits of a large batch, by kernels. They give the same bits as NumPy does."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..cameras.linear import LinearCamera
from ..jit.kernel_cache import Kernel, prepare
from ..jit.parallel import run_shared
from ..rays import ImageRays, PixelRays
from . import kernels
from .numpy_gather import Gather, Tables

GRAIN = 16384


class CompiledGather(Gather):
    """Each kernel is loaded when a field first needs it. NumPy takes what has none."""

    def points(self) -> NDArray[np.float64]:
        along = self._along_image(3)
        return super().points() if along is None else along

    def depths(self, rays: ImageRays | PixelRays) -> NDArray[np.float64]:
        along = self._along_image(1)
        return super().depths(rays) if along is None else along.ravel()

    def barycentrics(self) -> NDArray[np.float32]:
        return self._run(kernels.fill_barycentrics, np.float32, 2)

    def by_triangle(self, tables: Tables) -> NDArray[np.int32]:
        # A broadcast view stands for one integer.
        arrays = {k: each if each.strides[0] else each[:1] for k, each in tables.by_key.items()}
        records = _table_records({k: (each, None) for k, each in arrays.items()}, np.int32)
        return self._run(kernels.fill_by_triangle, np.int32, 1, records, tables.keys).ravel()

    def interpolated(self, tables: Tables, width: int) -> NDArray[np.floating]:
        if any(each and each.values.dtype != np.float32 for each in tables.by_key.values()):
            return super().interpolated(tables, width)
        records = _table_records(tables.by_key, np.float32)
        return self._run(kernels.fill_interpolated, np.float32, width, records, tables.keys)

    def normals(
        self, tables: Tables, world_to_local: NDArray[np.float64], smooth: bool
    ) -> NDArray[np.float32]:
        arguments = _table_records(tables.by_key, np.float32), tables.keys, world_to_local, smooth
        return self._run(kernels.fill_normals, np.float32, 3, *arguments)

    def _along_image(self, width: int) -> NDArray[np.float64] | None:
        rays = self.rays
        if not (isinstance(rays, ImageRays) and isinstance(camera := rays.camera, LinearCamera)):
            return None
        rectangle = float(rays.corner[0]), float(rays.corner[1]), float(rays.size[0])
        arguments = camera.params, rectangle, camera.forward
        return self._run(kernels.fill_along_image, np.float64, width, *arguments)

    def _run(self, kernel: Kernel, dtype: DTypeLike, width: int, *arguments: Any) -> NDArray[Any]:
        prepare([kernel], self.host.cache_folder, lambda _: None)
        values = np.empty((len(self.rays), width), dtype)
        run_shared(
            kernel, (self.records, *arguments, values), len(values), GRAIN, self.host.threads
        )
        return values


def _table_records(by_key: Any, dtype: DTypeLike) -> NDArray[np.void]:
    records = np.zeros(max(by_key, default=0) + 1, kernels.TABLE)
    for key, table in by_key.items():
        if table is not None:
            values, indices = table
            indexing = (0, 0) if indices is None else (_address(indices, np.int32), len(indices))
            records[key] = _address(values, dtype), values.size, *indexing
    return records


def _address(array: NDArray[Any], dtype: DTypeLike) -> int:
    if array.dtype != dtype or not array.flags.c_contiguous:  # kernels take it on trust
        raise ValueError(f"a mesh's table must be {np.dtype(dtype)} in C order")
    return array.ctypes.data
