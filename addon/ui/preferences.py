"""The tool's keys, in the add-on's preferences as well as under Keymap."""

from bpy.types import AddonPreferences, Context

from .. import __package__ as ADDON
from . import keymap


class RayPickPreferences(AddonPreferences):
    bl_idname = ADDON

    def draw(self, context: Context) -> None:
        import rna_keymap_ui

        keys = context.window_manager.keyconfigs.user
        for name in keymap.NAMES.values():
            if own := keys.keymaps.get(name):
                rna_keymap_ui.draw_km([], keys, own, None, self.layout, 0)
