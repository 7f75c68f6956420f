"""The textures and mesh values that one query has needed so far."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.cameras.view import View
from ...core.ragged import Ragged
from ..snapshot.prototypes import Prototype
from ..visibility.filtered_scene import FilteredScene
from .images import ImageUse, UnreadableImageError
from .material_table import Indices
from .mesh_values import MeshValues
from .texture import Texture

CornerReader = Callable[[Indices, Indices], NDArray[np.floating]]


class NotLoadedError(Exception):
    """A worker thread needs something that only the main thread may read from Blender."""


class QueryData:
    """Images are as they were when the query first needed them, however long its result lives."""

    def __init__(self, filtered: FilteredScene, view: View | None) -> None:
        self.filtered, self.view = filtered, view
        self._frame = bpy.context.scene.frame_current
        self._textures: dict[Hashable, Texture | str] = {}
        self._prototypes: dict[int, Prototype] = {}
        self._by_mesh: dict[Hashable, Any] = {}

    def expect(self, prototypes: dict[int, Prototype]) -> None:
        """Say which prototypes the next hits are on."""
        if not prototypes.keys() <= self._prototypes.keys():
            self._prototypes, self._by_mesh = prototypes, {}

    def texture(self, use: ImageUse, tile: int) -> Texture | str:
        """Or why there is none."""

        def read() -> Texture | str:
            try:
                return use.image.texture(use, tile, self._frame)
            except UnreadableImageError as error:
                return f"whose image {use.name!r} {error}"

        return _loaded(self._textures, (use, tile), read)

    def slots(self, instances: Indices, triangles: Indices) -> Indices:
        def read() -> Ragged:
            arrays = {index: each.mesh.materials for index, each in self._prototypes.items()}
            return Ragged(arrays, self.filtered.prototype_index, 0)

        return _loaded(self._by_mesh, "slots", read).take(instances, triangles)

    def at_corners(
        self, wanted: MeshValues, instances: Indices, triangles: Indices
    ) -> NDArray[np.floating]:
        """Indexed [hit, corner, component]. NaN on points and hair."""
        return _loaded(self._by_mesh, wanted, lambda: self._reader(wanted))(instances, triangles)

    def _reader(self, wanted: MeshValues) -> CornerReader:
        meshes = {index: each for index, each in self._prototypes.items() if not each.mesh.kind}
        tables = wanted.of(self.filtered.snapshot, list(meshes.values()))
        distinct = {(id(each.values), id(each.indices)): each for each in tables}
        if len(distinct) == 1 and len(meshes) == len(self._prototypes):  # so a click copies nothing
            return lambda _, triangles: tables[0].of(triangles)
        every: Any = slice(None)
        spelt_out = {key: each.of(every) for key, each in distinct.items()}
        arrays = (spelt_out[id(each.values), id(each.indices)] for each in tables)
        miss = np.full((3, len(wanted.missing)), np.nan)
        by_index = dict(zip(meshes, arrays, strict=True))
        return Ragged(by_index, self.filtered.prototype_index, miss).take


def _loaded(kept: dict[Hashable, Any], key: Hashable, read: Callable[[], Any]) -> Any:
    if key not in kept:
        if threading.current_thread() is not threading.main_thread():
            raise NotLoadedError
        kept[key] = read()
    return kept[key]
