"""The hover reads a large scene a step at a time."""

from contextlib import contextmanager

import bpy
from artist import addon, selected_names, until

import scenes


@contextmanager
def smallest_steps():
    activity = addon("ui.state.activity")
    usual, activity.STEP = activity.STEP, 0
    try:
        yield
    finally:
        activity.STEP = usual


def stack():
    for height in range(-40, 4):
        scenes.plane(f"At {height}", location=(0, 0, height))


def check_hover_lights_nothing_until_it_has_read_the_scene(artist):
    yield from artist.take_tool()
    with smallest_steps():
        stack()
        yield from artist.run(bpy.ops.ed.undo_push)
        yield from artist.move(artist.middle)
        assert artist.readout() is None
        bpy.data.objects.remove(bpy.data.objects["At 3"])
        yield from until(artist.readout)
        assert artist.readout()["Object"] == "At 2"

        yield from artist.run(bpy.ops.ed.undo_push)
        for each in bpy.data.objects:
            each.location.z -= 1
        yield from artist.settle()
        assert artist.readout() is None
        yield from artist.press("Z", "ctrl")
        yield from until(artist.readout)
        assert artist.readout()["Object"] == "At 3"


def check_a_click_does_not_wait_for_the_hover(artist):
    yield from artist.take_tool()
    with smallest_steps():
        stack()
        yield from artist.move(artist.middle)
        assert artist.readout() is None
        yield from artist.press("LEFTMOUSE")
        assert selected_names() == {"At 3"}
