"""Everything that the tool draws, in one picture. scripts/screenshot.py runs this in Blender."""

from pathlib import Path

import bpy
from artist import Artist

import scenes


def _build_scene():
    monkey = scenes.monkey(location=(0, 0, 1), rotation_euler=(0, 0, 0.1))
    scenes.modify(monkey, "SUBSURF", levels=2)
    material = bpy.data.materials.new("Slate")
    scenes.configure(material, diffuse_color=(0.36, 0.42, 0.6, 1), roughness=0.4)
    monkey.data.materials.append(material)
    monkey.data.shade_smooth()


def _dress(artist, scale, theme):
    bpy.context.preferences.view.ui_scale = scale
    with artist.context():
        bpy.ops.script.execute_preset(
            filepath=bpy.utils.preset_find(f"Blender_{theme}", "interface_theme", ext=".xml"),
            menu_idname="USERPREF_MT_interface_theme_presets",
        )
    for kind in ("DOPESHEET_EDITOR", "OUTLINER", "PROPERTIES"):
        area = next(each for each in artist.window.screen.areas if each.type == kind)
        with bpy.context.temp_override(window=artist.window, area=area):
            bpy.ops.screen.area_close()
        yield from artist.settle()
    scenes.configure(artist.space, show_region_ui=True, lens=70)
    scenes.configure(artist.space.overlay, show_cursor=False, show_text=False)
    scenes.configure(artist.space.shading, show_cavity=True, cavity_type="WORLD")
    yield from artist.settle()
    sidebar = next(each for each in artist.area.regions if each.type == "UI")
    sidebar.active_panel_category = "Ray Pick"


def main(picture, scale, theme):
    scenes.empty_scene()
    yield
    artist = Artist()
    _build_scene()
    yield from _dress(artist, scale, theme)
    yield from artist.take_tool()

    yield from artist.look((1.25, 0, -0.9), 1.35, (-0.12, -0.42, 1.7))
    yield from artist.click((artist.middle[0] + 30, artist.middle[1] + 20))
    yield from artist.press("F", "shift")
    assert artist.last_pick().hit

    yield from artist.look((1.38, 0, 0.3), 5.0, (0.27, 0, 1.08))
    yield from artist.move(artist.pixel_of((0.58, -0.25, 1.62)))
    yield 1.0  # for anti-aliasing to settle
    yield Path(picture)
