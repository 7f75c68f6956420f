"""The tool's keys, in the add-on's preferences as well as under Keymap."""

from bpy.types import AddonPreferences, Context

from .. import __package__ as ADDON
from . import keymap


class RayPickPreferences(AddonPreferences):
    bl_idname = ADDON

    def draw(self, context: Context) -> None:
        import rna_keymap_ui

        keys = context.window_manager.keyconfigs.user
        for mode in keymap.NAMES:
            if own := keymap.user_keymap(context, mode):
                rna_keymap_ui.draw_km([], keys, own, None, self.layout, 0)
