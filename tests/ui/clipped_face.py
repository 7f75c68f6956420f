"""A selected face that an Alt+B region cuts in two. This runs inside Blender."""

from pathlib import Path

import bpy
from artist import Artist

import scenes


def main(folder):
    """Saves pictures, and gives the window's pixels in the kept and the cut half of the face."""
    scenes.empty_scene()
    yield
    artist = Artist()
    artist.spare_the_renderer()
    scenes.plane("Floor", scale=(2, 1, 1), rotation_euler=(0, 0, 3))
    yield from artist.take_tool()
    yield from artist.look()
    left_half = {"xmin": 0, "xmax": artist.middle[0], "ymin": 0, "ymax": artist.region.height}
    yield from artist.run(bpy.ops.view3d.clip_border, **left_half)
    yield from artist.look()  # from a script, the operator does not redraw
    yield Path(folder, "plain.png")
    yield from artist.click(artist.pixel_of((-1.6, 0.7, 0)))
    yield Path(folder, "lit.png")
    yield from artist.move(artist.empty_spot)
    yield Path(folder, "tinted.png")
    pixels = (artist.pixel_of((x, 0.6, 0)) for x in (-0.7, 0.7))
    return [(artist.region.x + x, artist.region.y + y) for x, y in pixels]
