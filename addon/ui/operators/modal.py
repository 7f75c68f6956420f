"""The modal picker: the toolbar tool, borrowed until Esc or a right-click.

Blender itself then routes each event, so gizmos, panels, other viewports and any navigation
keymap work as they always do.
"""

import bpy
from bpy.types import Context, Event, Operator

from .. import keymap, tool
from ..state.activity import Activity
from ..state.hover import Hover
from ..state.tint import Tint


class BorrowedTool(Activity):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.workspace, self.mode = context.workspace, context.mode
        self.on_stop.callback(Hover.stop)
        previous = tool.active_tool(self.workspace, self.mode)
        self.on_stop.callback(self._give_back, previous)
        bpy.ops.wm.tool_set_by_id(name=tool.IDNAME)

    def _give_back(self, previous: str) -> None:
        if self.workspace in bpy.data.workspaces.values():
            tool.put_away(self.workspace, self.mode, previous)
        if Tint.current:
            Tint.current.refresh_soon()

    def is_in_use(self, context: Context) -> bool:
        return (
            self.current is self
            and context.area is not None
            and context.area.type == "VIEW_3D"
            and (context.workspace, context.mode) == (self.workspace, self.mode)
            and tool.is_active(context)
        )


def _is_over_viewport(context: Context, event: Event) -> bool:
    under_mouse = [
        (area.type, region.type)
        for area in context.screen.areas
        for region in area.regions
        if 0 <= event.mouse_x - region.x < region.width
        and 0 <= event.mouse_y - region.y < region.height
    ]
    # The hover also knows about the see-through parts of the toolbar and the sidebar.
    return under_mouse == [("VIEW_3D", "WINDOW")] or Hover.current is not None


def _ends_picking(context: Context, event: Event) -> bool:
    if event.value != "PRESS":
        return False
    # With a key held, the right button draws a lasso, or navigates in some keymaps.
    is_plain = not (event.shift or event.ctrl or event.alt or event.oskey)
    is_right_click = event.type == "RIGHTMOUSE" and is_plain
    selecting = keymap.first_item(context, tool.CLICK)
    is_right_click &= not (selecting and selecting.type == "RIGHTMOUSE")
    return event.type == "ESC" or (is_right_click and _is_over_viewport(context, event))


class VIEW3D_OT_raypick(tool.InItsModes, Operator):
    """Click faces to select and inspect them, until Esc or a right-click"""

    bl_idname = "view3d.raypick"
    bl_label = "Ray Pick"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if bpy.app.background or context.area is None or context.area.type != "VIEW_3D":
            cls.poll_message_set("Needs a 3D viewport in a window; scripts use raypick_select")
            return False
        return super().poll(context)

    def invoke(self, context: Context, _event: Event) -> set[str]:
        self._borrowed = BorrowedTool(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if not self._borrowed.is_in_use(context):
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        if _ends_picking(context, event):
            self.cancel(context)
            return {"FINISHED"}
        return {"PASS_THROUGH"}

    def cancel(self, _context: Context) -> None:
        if BorrowedTool.current is self._borrowed:
            BorrowedTool.stop()
