"""What the operators share: their picker, its pixels and its errors."""

from typing import TYPE_CHECKING, TypeAlias

from bpy.types import Context, Event, Operator

if TYPE_CHECKING:
    from ...picker import Picker

Pixel: TypeAlias = tuple[float, float]

# What a picker raises for a view that it cannot pick in, such as one through an empty.
PICK_ERRORS = (RuntimeError, ValueError)


def refuse(operator: Operator, error: Exception | str) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


def viewport_picker(context: Context) -> "Picker":
    """Sees what Blender's select could select, so clicks pass through everything else."""
    from ...picker import Picker

    return Picker.from_viewport(context, selectable=True)


def pixel_of(event: Event) -> Pixel:
    return event.mouse_region_x, event.mouse_region_y
