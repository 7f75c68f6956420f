"""How a selection is to change."""

from typing import NamedTuple

MODES = ("SET", "ADD", "SUB", "XOR", "AND")
ELEMENTS = ("VERT", "EDGE", "FACE")  # finest first, as in Blender's select mode


class Request(NamedTuple):
    mode: str
    element: str = "FACE"
    is_click: bool = False
    ignores_select_all: bool = False  # a new mesh is all selected, but nothing of it was picked
    is_deferred: bool = False  # in Object Mode, leave the mesh's own selection until Tab

    @property
    def adds(self) -> bool:
        return self.mode not in ("SUB", "AND")
