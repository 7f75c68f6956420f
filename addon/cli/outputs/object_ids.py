"""The numbers and names that results give to objects."""

from collections import Counter
from collections.abc import Iterable, Sequence

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..table.cells import Cells, cells_of


def by_name(objects: Iterable[Object]) -> dict[str, Object]:
    """A linked object whose name is not its alone is called "Cube [library.blend]"."""
    listed = list(objects)
    uses = Counter(each.name for each in listed)
    return {each.name if uses[each.name] == 1 else each.name_full: each for each in listed}


class ObjectIds:
    """The file's objects in order of name, so an id means the same in every frame and process."""

    def __init__(self) -> None:
        objects = by_name(bpy.data.objects)
        self.names = sorted(objects)
        self._ids = {objects[name].session_uid: number for number, name in enumerate(self.names)}
        self._cells = cells_of([])

    def of(self, objects: Sequence[Object], indices: NDArray[np.integer]) -> NDArray[np.int32]:
        """The ids for indices into `objects`. -1 stays -1."""
        for each in objects:
            if each.session_uid not in self._ids:  # made since, by one of the file's scripts
                self._ids[each.session_uid] = len(self.names)
                self.names.append(each.name)
        return np.array([*(self._ids[each.session_uid] for each in objects), -1], np.int32)[indices]

    def cells(self, ids: NDArray[np.int32]) -> Cells:
        """The names for ids, and an empty cell for -1."""
        if len(self._cells) <= len(self.names):
            self._cells = cells_of([each.encode(errors="replace") for each in [*self.names, ""]])
        return self._cells[ids]
