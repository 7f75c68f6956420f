"""The toolbar tool and its settings."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.types import Context, UILayout, WorkSpace, WorkSpaceTool

from . import keymap

IDNAME = "raypick.pick"
DEFAULT_TOOL = "builtin.select_box"
# Blender keeps a tool's settings as properties of its operators.
CLICK, DRAG = "view3d.raypick_select", "view3d.raypick_select_area"
SELECT_MODE = ("VERT", "EDGE", "FACE")


class Settings(NamedTuple):
    element: str
    shape: str
    radius: int
    show_readout: bool


class ObjectModeTool(WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = IDNAME
    bl_label = "Ray Pick"
    bl_description = "Highlight, inspect and select what is under the cursor"
    bl_icon = str(Path(__file__).with_name("tool_icon"))
    bl_keymap = ((keymap.HOVER, {"type": "MOUSEMOVE", "value": "ANY", "any": True}, None),)

    @staticmethod
    def draw_settings(context: Context, layout: UILayout, tool: WorkSpaceTool) -> None:
        click, drag, hover = map(tool.operator_properties, (CLICK, DRAG, keymap.HOVER))
        layout.use_property_split = False
        layout.row().prop(drag, "mode", text="", expand=True, icon_only=True)
        elements = layout.row(align=True)
        for element in SELECT_MODE + ("OBJECT",) * (context.mode == "OBJECT"):
            elements.prop_enum(click, "element", element, text="")
        layout.row().prop(drag, "shape", expand=True)
        if drag.shape == "CIRCLE":
            layout.prop(drag, "radius")
        layout.prop(hover, "show_readout")


class EditModeTool(ObjectModeTool):
    bl_context_mode = "EDIT_MESH"


class InItsModes:
    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        cls.poll_message_set("Ray Pick selects in Object Mode and in a mesh's Edit Mode")
        return context.mode in keymap.NAMES


def settings(context: Context) -> Settings:
    """Of the tool, which must be active. When the select mode changes, the element follows it."""
    tool = context.workspace.tools.from_space_view3d_mode(context.mode)
    click, drag, hover = map(tool.operator_properties, (CLICK, DRAG, keymap.HOVER))
    if context.mode == "EDIT_MESH":
        finest = SELECT_MODE[list(context.tool_settings.mesh_select_mode).index(True)]
        if hover.select_mode not in ("", finest):
            click.element = finest
            context.area.tag_redraw()
        hover.select_mode = finest
    return Settings(click.element, drag.shape, drag.radius, hover.show_readout)


def active_tool(workspace: WorkSpace, mode: str) -> str:
    tool = workspace.tools.from_space_view3d_mode(mode)
    return tool.idname if tool else DEFAULT_TOOL


def is_active(context: Context) -> bool:
    return context.mode in keymap.NAMES and active_tool(context.workspace, context.mode) == IDNAME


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


def _make_keys() -> None:
    for mode in keymap.NAMES:
        keymap.follow_user(bpy.context, mode, "BOX")


def register() -> None:
    for tool in (ObjectModeTool, EditModeTool):
        bpy.utils.register_tool(tool, after={"builtin.select_lasso"}, group=True)
    # At start-up, Blender reads the user's keymap after it has enabled add-ons.
    bpy.app.timers.register(_make_keys, persistent=True)


def unregister() -> None:
    if bpy.app.timers.is_registered(_make_keys):
        bpy.app.timers.unregister(_make_keys)
    for tool in (ObjectModeTool, EditModeTool):
        for workspace in bpy.data.workspaces:
            put_away(workspace, tool.bl_context_mode, DEFAULT_TOOL)
        bpy.utils.unregister_tool(tool)
