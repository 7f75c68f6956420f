"""Box and lasso."""

import bpy
from artist import selected_faces, selected_names

import scenes


def _path(artist, *points):
    return [artist.pixel_of((x, y, 0)) for x, y in points]


def _faces_at(grid, *points):
    return {
        face.index
        for face in grid.data.polygons
        if any(max(abs(face.center.x - x), abs(face.center.y - y)) < 0.5 for x, y in points)
    }


def check_a_box_sets_adds_and_subtracts(artist):
    grid = scenes.grid(cuts=4, size=2)
    row, column = [(-1.5, 0.5), (-0.5, 0.5), (0.5, 0.5)], [(0.5, -0.5), (0.5, -1.5)]
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, grid)
        yield from artist.take_tool()
        yield from artist.drag(_path(artist, (-1.5, 0.2), (0, 0.5), (0.5, 0.8)))
        assert selected_faces(grid) == _faces_at(grid, *row)
        yield from artist.drag(_path(artist, (0.8, 0.5), (0.2, -1.5)), "shift")
        assert selected_faces(grid) == _faces_at(grid, *row, *column)
        yield from artist.drag(_path(artist, (-1.5, 0.8), (0.5, 0.2)), "ctrl")
        assert selected_faces(grid) == _faces_at(grid, *column)


def check_a_lasso_follows_its_outline(artist):
    grid = scenes.grid(cuts=4, size=2)
    scenes.enter("EDIT", grid)
    yield from artist.take_tool()
    bend = _path(
        artist, (-1.8, -1.8), (0.8, -1.8), (0.8, -1.2), (-1.2, -1.2), (-1.2, 0.8), (-1.8, 0.8)
    )
    inside = _faces_at(grid, (0.5, -1.5), (-0.5, -1.5), (-1.5, -1.5), (-1.5, -0.5), (-1.5, 0.5))
    yield from artist.drag(bend, "ctrl", button="RIGHTMOUSE")
    assert selected_faces(grid) == inside
    yield from artist.drag(bend, "ctrl", "shift", button="RIGHTMOUSE")
    assert not selected_faces(grid)
    artist.tool().operator_properties("view3d.raypick_select_area").shape = "LASSO"
    yield from artist.drag(bend)
    assert selected_faces(grid) == inside


def check_a_box_takes_objects_as_blender_does_and_the_faces_seen(artist):
    cube = scenes.cube()
    covered = scenes.plane("Covered", size=0.3, location=(0, 0, -2))
    source = scenes.collection(linked=False)
    scenes.cube("Source", into=source)
    scenes.instance(source, "Instancer", location=(2, 0, 0), scale=(0.3, 0.3, 0.3))
    scenes.text(location=(-2, 0, 0), scale=(0.3, 0.3, 0.3))
    yield from artist.take_tool()
    yield from artist.drag(_path(artist, (-3, -2), (3, 2)))
    assert selected_names() == {"Cube", "Covered", "Instancer", "Text"}
    assert not selected_faces(covered)
    assert selected_faces(cube) == {scenes.TOP}
    assert not selected_faces(bpy.data.objects["Source"])


def check_faces_smaller_than_a_pixel_leave_no_speckles(artist):
    grid = scenes.grid(cuts=60, size=0.1)
    yield from artist.take_tool()
    yield from artist.drag(_path(artist, (-0.3, -0.3), (0.3, 0.3)))
    assert len(selected_faces(grid)) == 60 * 60


def check_escape_cancels_and_space_moves_the_box(artist):
    grid = scenes.grid(cuts=4, size=2)
    box = _path(artist, (-1.8, -1.8), (-1.2, -1.2))
    yield from artist.start_modal()
    yield from artist.begin_drag(box)
    yield from artist.press("ESC")
    artist.send("LEFTMOUSE", "RELEASE")
    yield from artist.settle()
    assert not selected_names()
    assert artist.is_modal_running()

    yield from artist.begin_drag(box)
    artist.send("SPACE", "PRESS")
    yield from artist.move(artist.pixel_of((1.8, 1.8, 0)))
    artist.send("SPACE", "RELEASE")
    artist.send("LEFTMOUSE", "RELEASE")
    yield from artist.settle()
    assert selected_faces(grid) == _faces_at(grid, (1.5, 1.5))
