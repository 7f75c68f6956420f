"""The viewport tool, its operators and its panels.

Registering must stay light, so the picker and NumPy are imported where they are first needed.
"""

import bpy

from . import status_bar, tool
from .operators.area import VIEW3D_OT_raypick_select_area
from .operators.click import VIEW3D_OT_raypick_select
from .operators.hover import VIEW3D_OT_raypick_hover, VIEW3D_OT_raypick_step
from .operators.inspector import VIEW3D_OT_raypick_freeze, VIEW3D_OT_raypick_release
from .operators.last_hit import (
    VIEW3D_OT_raypick_copy,
    VIEW3D_OT_raypick_place_cursor,
    VIEW3D_OT_raypick_select_source,
)
from .operators.modal import VIEW3D_OT_raypick
from .panels import VIEW3D_PT_raypick_hit, VIEW3D_PT_raypick_inspector
from .preferences import RayPickPreferences
from .state import pending
from .state.activity import Activity
from .state.last_pick import LastPick

CLASSES = (
    VIEW3D_OT_raypick,
    VIEW3D_OT_raypick_select,
    VIEW3D_OT_raypick_select_area,
    VIEW3D_OT_raypick_hover,
    VIEW3D_OT_raypick_step,
    VIEW3D_OT_raypick_freeze,
    VIEW3D_OT_raypick_release,
    VIEW3D_OT_raypick_copy,
    VIEW3D_OT_raypick_place_cursor,
    VIEW3D_OT_raypick_select_source,
    VIEW3D_PT_raypick_hit,
    VIEW3D_PT_raypick_inspector,
    RayPickPreferences,
)
SELECT_MENUS = ("VIEW3D_MT_select_object", "VIEW3D_MT_select_edit_mesh")


def draw_menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(VIEW3D_OT_raypick.bl_idname)


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    pending.register()
    tool.register()
    for name in SELECT_MENUS:
        getattr(bpy.types, name).append(draw_menu_entry)
    bpy.types.STATUSBAR_HT_header.prepend(status_bar.draw_keys)


def unregister() -> None:
    # Blender drops a running operator without calling its `cancel`.
    Activity.stop_all()
    bpy.types.STATUSBAR_HT_header.remove(status_bar.draw_keys)
    for name in SELECT_MENUS:
        getattr(bpy.types, name).remove(draw_menu_entry)
    tool.unregister()
    pending.unregister()
    LastPick.current = None
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
