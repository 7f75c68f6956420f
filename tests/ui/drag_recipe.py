"""Uses the modal operator of docs/recipes.md. This runs inside Blender."""

import sys

import bpy
from artist import Artist, addon

import scenes


def main(code):
    sys.modules["raypick"], recipe = addon(), {"__name__": "drag_on_surfaces"}
    exec(code, recipe)
    bpy.utils.register_class(recipe["OBJECT_OT_drag_on_surfaces"])
    artist, places = Artist(), {}
    artist.spare_the_renderer()
    dragged = scenes.sphere(location=(5, 0, 0), scale=(0.3,) * 3)
    bpy.context.view_layer.objects.active = dragged
    yield from artist.move((0, 0))
    yield from artist.look()
    yield from artist.move(artist.middle)
    yield from artist.run(bpy.ops.object.drag_on_surfaces, "INVOKE_DEFAULT")
    for name, point, *held in [
        ("on the face", (0.6, 0.5, 1)),
        ("over itself", (0.7, 0.6, 1)),
        ("snapped", (0.6, 0.7, 1), "ctrl"),
    ]:
        yield from artist.move(artist.pixel_of(point), *held)
        places[name] = dragged.location[:]
    yield from artist.press("ESC")
    return places | {"cancelled": dragged.location[:]}
