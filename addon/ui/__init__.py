"""The viewport tool, its operators and its panels.

Registering must stay light, so the picker and NumPy are imported where they are first needed.
"""

import bpy

from . import panels, preferences, status_bar, tool
from .operators import area, click, hover, inspector, last_hit, modal
from .state import pending
from .state.activity import Activity
from .state.last_pick import LastPick

CLASSES = [
    each
    for module in (modal, click, area, hover, inspector, last_hit, panels, preferences)
    for each in vars(module).values()
    if isinstance(each, type)
    and each.__module__ == module.__name__
    and issubclass(each, bpy.types.bpy_struct)
]
register_classes, unregister_classes = bpy.utils.register_classes_factory(CLASSES)
SELECT_MENUS = ("VIEW3D_MT_select_object", "VIEW3D_MT_select_edit_mesh")


def draw_menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(modal.VIEW3D_OT_raypick.bl_idname)


def register() -> None:
    register_classes()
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
    unregister_classes()
