"""The sidebar's buttons for the last hit."""

import json
from typing import Any

from bpy.types import Context, Operator
from mathutils import Matrix, Vector

from ..state.activity import redraw_viewports
from ..state.last_pick import LastPick


def _fields(context: Context) -> dict[str, Any]:
    return ((last := LastPick.in_scene(context)) and last.fields) or {}


class NeedsHit:
    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        cls.poll_message_set("Click a face with Ray Pick first")
        return bool(_fields(context))


class VIEW3D_OT_raypick_copy(NeedsHit, Operator):
    """Copy every field of the last hit to the clipboard"""

    bl_idname = "view3d.raypick_copy"
    bl_label = "Copy as JSON"

    def execute(self, context: Context) -> set[str]:
        hit = _fields(context)
        context.window_manager.clipboard = json.dumps(hit, indent=2, ensure_ascii=False)
        self.report({"INFO"}, "Copied the last hit")
        return {"FINISHED"}


class VIEW3D_OT_raypick_place_cursor(NeedsHit, Operator):
    """Put the 3D cursor on the last hit, with its Z axis along the normal"""

    bl_idname = "view3d.raypick_place_cursor"
    bl_label = "Cursor to Hit"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        hit = _fields(context)
        rotation = Vector((0, 0, 1)).rotation_difference(hit["normal"])
        context.scene.cursor.matrix = Matrix.LocRotScale(hit["location"], rotation, None)
        redraw_viewports()
        return {"FINISHED"}
