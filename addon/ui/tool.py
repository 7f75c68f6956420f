"""The toolbar tool and its default keys."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, KeyMap, UILayout, WorkSpace, WorkSpaceTool

IDNAME = "raypick.pick"
DEFAULT_TOOL = "builtin.select_box"
KEYMAP_NAMES = {
    "OBJECT": "3D View Tool: Object, Ray Pick",
    "EDIT_MESH": "3D View Tool: Edit Mesh, Ray Pick",
}


def _key(operator: str, type: str, value: str, *held: str, **properties: Any) -> tuple[Any, ...]:
    event = {"type": type, "value": value} | dict.fromkeys(held, True)
    return f"view3d.raypick_{operator}", event, {"properties": list(properties.items())}


KEYS = (
    _key("select", "LEFTMOUSE", "CLICK"),
    _key("select", "LEFTMOUSE", "CLICK", "shift", mode="XOR"),
    _key("select", "LEFTMOUSE", "CLICK", "ctrl", mode="SUB"),
    _key("select_area", "LEFTMOUSE", "CLICK_DRAG"),
    _key("select_area", "LEFTMOUSE", "CLICK_DRAG", "shift", mode="ADD"),
    _key("select_area", "LEFTMOUSE", "CLICK_DRAG", "ctrl", mode="SUB"),
    _key("select_area", "RIGHTMOUSE", "CLICK_DRAG", "ctrl", mode="ADD", shape="LASSO"),
    _key("select_area", "RIGHTMOUSE", "CLICK_DRAG", "ctrl", "shift", mode="SUB", shape="LASSO"),
    _key("step", "D", "PRESS"),
    _key("step", "WHEELUPMOUSE", "PRESS", "alt"),
    _key("step", "WHEELDOWNMOUSE", "PRESS", "alt", backwards=True),
    _key("freeze", "F", "PRESS", "shift", under_cursor=True),
    _key("hover", "MOUSEMOVE", "ANY", "any"),
)


class ObjectModeTool(WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = IDNAME
    bl_label = "Ray Pick"
    bl_description = "Highlight, inspect and select the faces under the cursor"
    bl_icon = str(Path(__file__).with_name("tool_icon"))
    bl_widget: str | None = "VIEW3D_GGT_raypick_selection"
    bl_keymap = KEYS[::-1]  # Blender lists an add-on's keys last to first

    @staticmethod
    def draw_settings(_context: Context, layout: UILayout, tool: WorkSpaceTool) -> None:
        drag = tool.operator_properties("view3d.raypick_select_area")
        layout.row().prop(drag, "shape", expand=True)


class EditModeTool(ObjectModeTool):
    bl_context_mode = "EDIT_MESH"
    bl_widget = None


class Selecting:
    """For the operators that select."""

    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        cls.poll_message_set("Ray Pick selects in Object Mode and in a mesh's Edit Mode")
        return context.mode in KEYMAP_NAMES


def active_tool(workspace: WorkSpace, mode: str) -> str:
    tool = workspace.tools.from_space_view3d_mode(mode)
    return tool.idname if tool else DEFAULT_TOOL


def is_active(context: Context) -> bool:
    return context.mode in KEYMAP_NAMES and active_tool(context.workspace, context.mode) == IDNAME


def user_keymap(context: Context, mode: str) -> KeyMap | None:
    return context.window_manager.keyconfigs.user.keymaps.get(KEYMAP_NAMES[mode])


def put_away(workspace: WorkSpace, mode: str, successor: str) -> None:
    """Where Ray Pick is this workspace's tool for the mode, go over to another."""
    if active_tool(workspace, mode) != IDNAME:
        return
    # Blender sets the tool up from this name when the workspace and mode are next shown.
    workspace.tools.from_space_view3d_mode(mode).idname = successor
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            if window.workspace == workspace and bpy.context.mode == mode:
                bpy.ops.wm.tool_set_by_id(name=successor, space_type="VIEW_3D")


def register() -> None:
    for tool in (ObjectModeTool, EditModeTool):
        bpy.utils.register_tool(tool, after={"builtin.select_lasso"}, group=True)


def unregister() -> None:
    for tool in (ObjectModeTool, EditModeTool):
        for workspace in bpy.data.workspaces:
            put_away(workspace, tool.bl_context_mode, DEFAULT_TOOL)
        bpy.utils.unregister_tool(tool)
