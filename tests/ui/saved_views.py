"""Picks in files saved from a window. This runs inside Blender."""

import itertools
from pathlib import Path

import bpy
from artist import Artist, addon
from scenarios.picker_in_window import each_view

import scenes


def answers():
    """The faces and distances on a grid of pixels in the screen's largest viewport."""
    picker = addon().Picker.from_viewport()
    width, height = picker.view.size
    hits = picker.pick_many(list(itertools.product(range(5, width, 40), range(5, height, 40))))
    return hits.face.tolist(), hits.distance.tolist()


def save_views(folder):
    scenes.empty_scene()
    yield
    artist, saved = Artist(), {}
    for name in each_view(artist):
        if name is None:
            yield
        elif not name.startswith("quad") or name.endswith("3"):
            path = str(Path(folder) / f"{name}.blend")
            with bpy.context.temp_override(window=artist.window):
                saved[path] = answers()
                bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    return saved


def answers_in_files(paths):
    found = {}
    for path in paths:
        bpy.ops.wm.open_mainfile(filepath=path)
        found[path] = answers()
    return found
