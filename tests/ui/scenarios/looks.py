"""The tint, the settings, and where the hover shows."""

import tempfile
from pathlib import Path

import bpy
from artist import Artist, addon, selected_faces, until

import scenes


def _tinted():
    shapes = addon("ui.state.tint").Tint.current.shapes
    return {
        each.name: len(shapes[each.session_uid].corners)
        for each in bpy.context.selected_objects
        if each.session_uid in shapes
    }


def check_only_what_was_picked_is_tinted(artist):
    for x in (-2, 2):
        yield from artist.run(bpy.ops.mesh.primitive_cube_add, location=(x, 0, 0))
    scenes.modify(bpy.data.objects["Cube"], "SUBSURF", levels=2)
    yield from artist.run(bpy.ops.object.select_all, action="SELECT")
    yield from artist.take_tool()
    yield from artist.move(artist.pixel_of((-2, 0, 1)))
    assert _tinted() == {}
    yield from artist.press("LEFTMOUSE", "shift")
    yield from until(lambda: _tinted() == {"Cube": 2 * 4**2})


def check_case_37_picks_outlast_saving_and_keep_a_cloth_cache(artist):
    cloth = scenes.grid(cuts=3)
    cache = scenes.modify(cloth, "CLOTH").point_cache
    scenes.play(20)
    bpy.context.scene.frame_set(5)
    yield from artist.take_tool()
    yield from artist.click(artist.middle)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "cloth.blend"))
        yield from artist.run(bpy.ops.wm.save_as_mainfile, filepath=path, copy=True)
        assert (cache.is_outdated, cache.info.split()[0]) == (False, "20")
        with bpy.context.temp_override(window=artist.window):
            bpy.ops.wm.open_mainfile(filepath=path)
    yield
    artist = Artist()
    yield from artist.move(artist.middle)
    yield from artist.press("TAB")
    assert bpy.context.object.mode == "EDIT"
    assert selected_faces(bpy.context.object) == {4}
    yield from artist.click(artist.empty_spot)
    yield from artist.press("Z", "ctrl")
    assert selected_faces(bpy.context.object) == {4}


def check_the_mode_buttons_and_the_circle(artist):
    grid = scenes.grid(cuts=4, size=2)
    yield from artist.take_tool()
    drag = scenes.configure(artist.setting("select_area"), shape="CIRCLE", radius=8)
    yield from artist.move(artist.middle)
    yield from artist.gesture([artist.pixel_of((x, -1.5, 0)) for x in (-1.5, 1.5)])
    assert selected_faces(grid) == {0, 1, 2, 3}
    drag.mode = "XOR"
    yield from artist.gesture([artist.pixel_of((-1, -1, 0))])
    assert selected_faces(grid) == {2, 3, 4, 5}


def check_the_circle_paints_as_it_moves_and_is_one_undo_step(artist):
    grid = scenes.grid(cuts=4, size=2)
    row = [artist.pixel_of((x, -1.5, 0)) for x in (-1.5, -0.5, 0.5)]
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, bpy.data.objects["Grid"])
        yield from artist.run(bpy.ops.ed.undo_push)
        yield from artist.take_tool()
        scenes.configure(artist.setting("select_area"), shape="CIRCLE", radius=8)
        yield from artist.move(artist.middle)
        yield from artist.gesture([artist.pixel_of((1.5, 1.5, 0))])
        yield from artist.begin_drag(row[:2])
        grid = bpy.data.objects["Grid"]
        assert selected_faces(grid) == {0, 1}
        if mode == "OBJECT":
            yield from until(lambda: _tinted() == {"Grid": 4})
        yield from artist.move(row[2])
        assert selected_faces(grid) == {0, 1, 2}
        yield from artist.press("ESC")
        artist.send("LEFTMOUSE", "RELEASE")
        yield from artist.drag(row[1:], "ctrl")
        assert selected_faces(grid) == {0}
        for faces in ({0, 1, 2}, {15}):
            yield from artist.press("Z", "ctrl")
            assert selected_faces(bpy.data.objects["Grid"]) == faces


def check_the_element_follows_the_select_mode(artist):
    scenes.enter("EDIT", scenes.cube())
    yield from artist.take_tool()
    yield from artist.move(artist.pixel_of((0.8, 0.8, 1)))
    assert "Vertex" not in artist.readout()
    yield from artist.press("TWO")
    yield from until(lambda: "Edge" in artist.readout())
    yield from artist.press("ONE")
    yield from until(lambda: "Vertex" in artist.readout())


def check_case_68_overlays_off_and_a_second_window(artist):
    scenes.cube()
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    artist.space.overlay.show_overlays = False
    yield from until(lambda: artist.readout() is None)
    artist.space.overlay.show_overlays = True
    yield from until(artist.readout)

    yield from artist.run(bpy.ops.wm.window_new)
    artist.window = bpy.context.window_manager.windows[1]
    [artist.area] = artist.viewports()
    artist.region = artist.area.regions[-1]
    yield from artist.click(artist.middle)
    yield from artist.settle()
    assert artist.readout()
    with bpy.context.temp_override(window=artist.window):
        bpy.ops.wm.window_close()
