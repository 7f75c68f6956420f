"""Key hints, read from the user's own keymap."""

from bpy.types import Context, Header

from . import keymap, tool
from .operators.modal import BorrowedTool
from .state.activity import is_busy

# Blender itself hints at clicks, for whichever modifier keys are held.
HINTED_OPERATORS = ("view3d.raypick_step", "view3d.raypick_freeze", tool.DRAG)


def draw_keys(header: Header, context: Context) -> None:
    if not tool.is_active(context) or is_busy(context.window):
        return
    if not any(area.type == "VIEW_3D" for area in context.screen.areas):
        return
    row = header.layout.row(align=True)
    for operator in HINTED_OPERATORS:
        if item := keymap.first_item(context, operator):
            row.template_event_from_keymap_item(item, text=f" {item.name}")
    if BorrowedTool.current:
        row.label(text=" Finish", icon="EVENT_ESC")
