"""Whatever ends the tool, nothing of it stays behind. Any traceback fails the whole run."""

import gc
import tempfile
from contextlib import contextmanager
from pathlib import Path

import addon_utils
import bpy
from artist import ADDON, Artist, addon, selected_faces, until

import scenes


@contextmanager
def _nothing_left_behind(picks_may_wait=True):
    """Blender's handlers, timers and draw callbacks all keep their activity alive."""
    activity = addon("ui.state.activity").Activity
    yield
    gc.collect()
    left = [each for each in gc.get_objects() if issubclass(type(each), activity)]
    # Picks wait for Tab until the file is closed, and are tinted while the tool is in hand.
    lasting = {"PendingPicks"} if picks_may_wait else set()
    if addon("ui.tool").is_active(bpy.context):
        lasting.add("Tint")
    left = [each for each in left if type(each).__name__ not in lasting]
    assert not left, left
    for window in bpy.context.window_manager.windows:
        assert not window.modal_operators


def _get_busy(artist, dragging=False):
    scenes.enter("OBJECT", scenes.cube())
    yield from artist.take_tool("builtin.move")
    yield from artist.start_modal()
    yield from artist.click(artist.middle)
    assert artist.readout()
    if dragging:
        yield from artist.begin_drag([artist.empty_spot, artist.middle])
        assert addon("ui.operators.area").Marquee.current


def _wiggle(artist):
    artist.send("MOUSEMOVE", "NOTHING")
    artist.send("LEFTMOUSE", "RELEASE")
    yield from artist.settle()
    yield from artist.settle()


def check_leaving_the_viewport(artist):
    scenes.plane(size=100)
    yield from artist.take_tool()
    others = [each for each in artist.area.regions if each.type in ("HEADER", "TOOLS")]
    others += [area.regions[-1] for area in artist.window.screen.areas if area != artist.area]
    for region in others:
        with _nothing_left_behind():
            yield from artist.move(artist.middle)
            assert artist.readout()
            yield from artist.move((25, max(region.height - 15, 12)), region=region)
            yield from until(lambda: artist.readout() is None)


def check_taking_another_tool(artist):
    with _nothing_left_behind():
        yield from _get_busy(artist)
        yield from artist.take_tool("builtin.rotate")
        yield from _wiggle(artist)
    assert artist.tool().idname == "builtin.rotate"


def check_changing_mode(artist):
    for mode, dragging in (("EDIT", False), ("SCULPT", False), ("EDIT", True)):
        with _nothing_left_behind():
            yield from _get_busy(artist, dragging)
            yield from artist.run(bpy.ops.object.mode_set, mode=mode)
            yield from _wiggle(artist)
        yield from artist.run(bpy.ops.object.mode_set, mode="OBJECT")
        assert artist.tool().idname == "builtin.move"
        with _nothing_left_behind():
            yield from artist.move(artist.middle)  # the old tool's keys are back too


def check_changing_workspace(artist):
    layout = artist.window.workspace
    with _nothing_left_behind():
        yield from _get_busy(artist)
        artist.window.workspace = bpy.data.workspaces["Compositing"]
        yield from artist.settle()
        yield from _wiggle(artist)
    artist.window.workspace = layout
    yield from artist.settle()
    assert artist.tool().idname == "builtin.move"


def check_closing_the_area(artist):
    for dragging in (False, True):
        yield from artist.run(bpy.ops.screen.area_split, direction="VERTICAL")
        with _nothing_left_behind():
            yield from _get_busy(artist, dragging)
            with artist.context():
                bpy.ops.screen.area_close()
            artist.position = (5, artist.window.height - 5)
            yield from _wiggle(artist)
        artist = Artist()


def check_turning_the_area_into_another_editor(artist):
    for dragging in (False, True):
        with _nothing_left_behind():
            yield from _get_busy(artist, dragging)
            artist.area.type = "CONSOLE"
            yield from _wiggle(artist)
        artist.area.type = "VIEW_3D"
        yield from artist.settle()


def check_closing_a_second_window(artist):
    yield from artist.run(bpy.ops.wm.window_new)
    main_window, artist.window = bpy.context.window_manager.windows
    [artist.area] = artist.viewports()
    artist.region = artist.area.regions[-1]
    yield from artist.settle()
    with _nothing_left_behind():
        yield from _get_busy(artist)
        with bpy.context.temp_override(window=artist.window):
            bpy.ops.wm.window_close()
        artist.window, artist.position = main_window, (5, 5)
        yield from _wiggle(artist)


def check_loading_a_file(artist):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "empty.blend")
        yield from artist.run(bpy.ops.wm.save_as_mainfile, filepath=path, copy=True)
        for load_ui, dragging in ((True, False), (False, False), (True, True)):
            calls = []
            with _nothing_left_behind(picks_may_wait=False):
                yield from _get_busy(artist, dragging)
                yield from artist.run(bpy.ops.view3d.raypick_freeze)
                bpy.app.handlers.load_pre.append(lambda *_, calls=calls: calls.append(1))
                with bpy.context.temp_override(window=artist.window):
                    bpy.ops.wm.open_mainfile(filepath=path, load_ui=load_ui)
                yield
                artist = Artist()
                yield from _wiggle(artist)
            assert calls == [1]
            assert not artist.last_pick()
            assert artist.tool().idname != "raypick.pick"


def check_disabling_the_add_on(artist):
    for dragging in (False, True):
        with _nothing_left_behind(picks_may_wait=False):
            yield from _get_busy(artist, dragging)
            yield from artist.run(bpy.ops.view3d.raypick_freeze)
            addon_utils.disable(ADDON, default_set=True)
            yield from _wiggle(artist)
            yield from artist.click(artist.middle)
        assert artist.tool().idname == "builtin.move"
        addon_utils.enable(ADDON, default_set=True)
        assert not artist.last_pick()


def check_disabling_it_with_the_tool_in_hand(artist):
    cube = scenes.cube()
    with _nothing_left_behind(picks_may_wait=False):
        for mode in ("EDIT", "OBJECT"):
            scenes.enter(mode, cube)
            yield from artist.take_tool()
            yield from artist.click(artist.middle)
        addon_utils.disable(ADDON, default_set=True)
        yield from artist.move(artist.empty_spot)
    assert artist.tool("OBJECT").idname == artist.tool("EDIT_MESH").idname == "builtin.select_box"
    addon_utils.enable(ADDON, default_set=True)
    yield from artist.look((3.14, 0, 0))
    yield from artist.take_tool()
    yield from artist.click(artist.middle)
    assert selected_faces(cube) == {scenes.BOTTOM}
