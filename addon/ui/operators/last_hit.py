"""The sidebar's buttons for the last hit."""

import json
from typing import Any

import bpy
from bpy.types import Context, LayerCollection, Object, Operator
from mathutils import Matrix, Vector

from ..state.activity import redraw_viewports
from ..state.last_pick import LastPick
from .shared import refuse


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


class VIEW3D_OT_raypick_select_source(Operator):
    """Select the object that the last hit is an instance of, unhide it and frame it"""

    bl_idname = "view3d.raypick_select_source"
    bl_label = "Select Source"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Click an instance with Ray Pick in Object Mode first")
        return context.mode == "OBJECT" and _source(context) is not None

    def execute(self, context: Context) -> set[str]:
        from ...scene.cameras.viewport import ViewportLocator
        from ...selection import select

        source, layer = _source(context), context.view_layer
        assert source is not None
        if source not in layer.objects.values() or source.hide_viewport or source.hide_select:
            why = "The source is unselectable, disabled in viewports or not in this view layer"
            return refuse(self, f"{why}: enable it or its collection in the Outliner")
        if not source.visible_get():
            _unhide_collections(layer.layer_collection, source)
            source.hide_set(False)
        select({source: ()})
        layer.objects.active = source
        if context.area is not None and not bpy.app.background:
            with context.temp_override(region=ViewportLocator(context).find().region):
                bpy.ops.view3d.view_selected("INVOKE_DEFAULT")
        return {"FINISHED"}


def _source(context: Context) -> Object | None:
    uid = (last := LastPick.in_scene(context)) and last.source_uid
    return (
        next((each for each in bpy.data.objects if each.session_uid == uid), None) if uid else None
    )


def _unhide_collections(parent: LayerCollection, around: Object) -> None:
    for child in parent.children:
        if around in child.collection.all_objects.values():
            child.hide_viewport = False
            _unhide_collections(child, around)
