"""The tool's keys, in the add-on's preferences as well as under Keymap."""

from bpy.types import AddonPreferences, Context

from .. import __package__ as ADDON
from . import tool


class RayPickPreferences(AddonPreferences):
    bl_idname = ADDON

    def draw(self, context: Context) -> None:
        import rna_keymap_ui

        keys = context.window_manager.keyconfigs.user
        for mode in tool.KEYMAP_NAMES:
            if keymap := tool.user_keymap(context, mode):
                rna_keymap_ui.draw_km([], keys, keymap, None, self.layout, 0)
