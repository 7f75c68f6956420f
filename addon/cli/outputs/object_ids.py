"""The numbers and names that results give to objects."""

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...scene.names import name_of
from ..inputs.names import by_name
from ..table.cells import Cells, cells_of


class ObjectIds:
    """The file's objects in order of name, so an id means the same in every frame and process."""

    def __init__(self) -> None:
        objects = by_name(bpy.data.objects)
        self.names = sorted(objects)
        self._ids = {objects[name].session_uid: number for number, name in enumerate(self.names)}
        self._cells = cells_of([])

    def id_of(self, target: Object | None) -> int:
        if target is None:
            return -1
        if target.session_uid not in self._ids:  # made since, by one of the file's scripts
            self._ids[target.session_uid] = len(self.names)
            self.names.append(name_of(target))
        return self._ids[target.session_uid]

    def cells(self, ids: NDArray[np.integer]) -> Cells:
        """The names for ids, and an empty cell for -1."""
        if len(self._cells) <= len(self.names):
            self._cells = cells_of([each.encode() for each in [*self.names, ""]])
        return self._cells[ids]
