"""Key hints, read from the user's own keymap."""

from bpy.types import Context, Header

from . import tool
from .operators.area import VIEW3D_OT_raypick_select_area
from .operators.hover import VIEW3D_OT_raypick_step
from .operators.inspector import VIEW3D_OT_raypick_freeze
from .operators.modal import BorrowedTool
from .state.hover import is_busy

# Blender itself hints at clicks, for whichever modifier keys are held.
HINTED_OPERATORS = (VIEW3D_OT_raypick_step, VIEW3D_OT_raypick_freeze, VIEW3D_OT_raypick_select_area)


def draw_keys(header: Header, context: Context) -> None:
    if not tool.is_active(context) or is_busy(context.window):
        return
    if not any(area.type == "VIEW_3D" for area in context.screen.areas):
        return
    keymap = tool.user_keymap(context, context.mode)
    items = [item for item in keymap.keymap_items if item.active] if keymap else []
    items.sort(key=lambda item: item.shift_ui + item.ctrl_ui + item.alt_ui)  # the plainest first
    row = header.layout.row(align=True)
    for operator in HINTED_OPERATORS:
        if item := next((each for each in items if each.idname == operator.bl_idname), None):
            row.template_event_from_keymap_item(item, text=f" {item.name}")
    if BorrowedTool.current:
        row.label(text=" Finish", icon="EVENT_ESC")
