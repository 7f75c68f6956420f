"""What the operators share: their picker, and the ways to change a selection."""

from typing import TYPE_CHECKING, Any, TypeAlias

from bpy.props import EnumProperty
from bpy.types import Context, Event

if TYPE_CHECKING:
    from ...picker import Picker

Pixel: TypeAlias = tuple[float, float]

# What a picker raises for a view that it cannot pick in, such as a panoramic camera's.
PICK_ERRORS = (RuntimeError, ValueError)

MODES = (
    ("SET", "Set", "Replace the selection"),
    ("ADD", "Extend", "Add to the selection"),
    ("SUB", "Subtract", "Take from the selection"),
    ("XOR", "Toggle", "Select what is not selected, and deselect what is"),
)


def mode_property() -> Any:
    return EnumProperty(name="Mode", items=MODES, options={"SKIP_SAVE"})


def viewport_picker(context: Context) -> "Picker":
    """Sees what Blender's select could select, so clicks pass through everything else."""
    from ...picker import Picker

    return Picker.from_viewport(context, selectable=True)


def pixel_of(event: Event) -> Pixel:
    return event.mouse_region_x, event.mouse_region_y
