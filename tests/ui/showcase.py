"""Everything that the tool draws, in one picture. scripts/screenshot.py runs this in Blender."""

from pathlib import Path

import bpy
from artist import Artist

import scenes


def _paint(target, name, color):
    material = scenes.configure(bpy.data.materials.new(name), diffuse_color=(*color, 1))
    target.data.materials.append(scenes.configure(material, roughness=0.45))
    target.data.shade_smooth()


def _build_scene():
    monkey = scenes.monkey(location=(0, 0, 1))
    scenes.modify(monkey, "SUBSURF", levels=3)
    _paint(monkey, "Slate", (0.3, 0.34, 0.46))
    return monkey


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

    yield from artist.look((1.15, 0, -0.75), 3.5, (0, 0, 1))
    x, y = artist.pixel_of((-0.2, -0.5, 1.7))
    yield from artist.click((x, y))
    yield from artist.press("F", "shift")

    yield from artist.look((1.4, 0, 0.3), 5.2, (0.25, 0, 1))
    yield from artist.move(artist.pixel_of((0.5, -0.4, 1.62)))
    yield 1.0
    yield Path(picture)
