"""What the operators share: their picker, their properties and the shapes of a drag."""

from typing import TYPE_CHECKING, Any, TypeAlias

from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

if TYPE_CHECKING:
    from ...picker import Picker

Pixel: TypeAlias = tuple[float, float]

# What a picker raises for a view that it cannot pick in, such as one through an empty.
PICK_ERRORS = (RuntimeError, ValueError)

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


def mode_property() -> Any:
    return EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})


def element_property() -> Any:
    return EnumProperty(name="Element", items=ELEMENTS, options={"SKIP_SAVE"})


def check_element(context: Context, element: str) -> None:
    if element == "OBJECT" and context.mode != "OBJECT":
        raise ValueError("element OBJECT needs Object Mode")


def refuse(operator: Operator, error: Exception) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


def viewport_picker(context: Context) -> "Picker":
    """Sees what Blender's select could select, so clicks pass through everything else."""
    from ...picker import Picker

    return Picker.from_viewport(context, selectable=True)


def pixel_of(event: Event) -> Pixel:
    return event.mouse_region_x, event.mouse_region_y
