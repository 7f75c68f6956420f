"""Key hints, read from the user's own keymap."""

from bpy.types import Context, Header, KeyMapItem

from . import tool
from .hover import Hover, is_busy
from .modal import BorrowedTool


def _hint_for(item: KeyMapItem) -> str | None:
    """Blender itself hints at the mouse buttons, for whichever modifier keys are held."""
    if item.idname in ("view3d.raypick_step", "view3d.raypick_freeze"):
        return str(item.name)
    return None


def draw_keys(header: Header, context: Context) -> None:
    if not (Hover.current or BorrowedTool.current) or not tool.is_active(context):
        return
    keymap = tool.user_keymap(context, context.mode)
    if keymap is None or is_busy(context.window):
        return
    row = header.layout.row(align=True)
    shown = set()
    for item in keymap.keymap_items:
        if item.active and (hint := _hint_for(item)) and hint not in shown:
            shown.add(hint)
            row.template_event_from_keymap_item(item, text=hint)
    if BorrowedTool.current:
        row.label(text="Finish", icon="EVENT_ESC")
