"""What a click and a drag share: their properties and their last step."""

from typing import TYPE_CHECKING

from bpy.props import EnumProperty
from bpy.types import Context

from .. import tool
from ..state.pending import PendingPicks
from ..state.tint import Tint

if TYPE_CHECKING:
    from ...selection.targets import Targets

MODES = (
    ("SET", "Set", "Replace the selection", "SELECT_SET", 0),
    ("ADD", "Extend", "Add to the selection", "SELECT_EXTEND", 1),
    ("SUB", "Subtract", "Take from the selection", "SELECT_SUBTRACT", 2),
    ("XOR", "Invert", "Select what is not selected, and deselect what is", "SELECT_DIFFERENCE", 3),
    ("AND", "Intersect", "Keep only what is selected already", "SELECT_INTERSECT", 4),
)
ELEMENTS = (
    ("FACE", "Face", "Pick faces", "FACESEL", 0),
    ("EDGE", "Edge", "Pick edges", "EDGESEL", 1),
    ("VERT", "Vertex", "Pick vertices", "VERTEXSEL", 2),
    ("OBJECT", "Object", "Pick only objects, in Object Mode", "OBJECT_DATA", 3),
)


class Selecting(tool.InItsModes):
    bl_options = {"UNDO"}

    mode: EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})
    element: EnumProperty(name="Element", items=ELEMENTS, options={"SKIP_SAVE"})

    def check_element(self, context: Context) -> None:
        if self.element == "OBJECT" and context.mode != "OBJECT":
            raise ValueError("element OBJECT needs Object Mode")


def finish(
    context: Context, targets: "Targets", mode: str, element: str, is_click: bool, by_mouse: bool
) -> set[str]:
    """A script reads the selection from the mesh at once. An artist needs it there only at Tab."""
    from ...selection import Request, select_targets

    request = Request(mode, element, is_click, ignores_select_all=True, is_deferred=by_mouse)
    changed = select_targets(targets, request)
    if context.mode == "OBJECT":
        if by_mouse:
            PendingPicks.watch()
        if tool.is_active(context):
            Tint.watch().refresh_soon()
    # Blender pushes an undo step for FINISHED alone.
    return {"FINISHED"} if changed else {"CANCELLED"}
