"""Clicks, with the modal operator and with the tool."""

import itertools

import bmesh
import bpy
from artist import keymap, selected_faces, selected_names

import scenes


def _agrees_with_blender(artist, target):
    """Click a grid of pixels with Blender's select and with ours."""
    scenes.enter("EDIT", target)
    yield from artist.run(bpy.ops.mesh.select_mode, type="FACE")
    x, y = artist.middle
    pixels = [(x + i * 53, y + j * 47) for i, j in itertools.product(range(-2, 3), range(-2, 2))]

    def blenders_choice(pixel):
        with artist.context():
            bpy.ops.view3d.select(location=pixel, deselect_all=True)
        return selected_faces(target)

    for projection in ("PERSP", "ORTHO"):
        yield from artist.look((1.2, 0, 0.3), 6, projection=projection)
        # Blender reads a rasterised image, so it is a reference only away from edges.
        expected = {}
        for x, y in pixels:
            around = [blenders_choice((x + i, y + j)) for i in (-2, 2) for j in (-2, 2)]
            if all(each == around[0] for each in around):
                expected[x, y] = blenders_choice((x, y))
        assert len({frozenset(each) for each in expected.values()}) >= 6

        yield from artist.start_modal()
        for pixel, faces in expected.items():
            yield from artist.click(pixel)
            assert selected_faces(target) == faces, (projection, pixel)
        assert artist.is_modal_running()
        yield from artist.press("ESC")


def check_clicks_match_blenders_on_a_mirrored_stretched_object(artist):
    target = scenes.sphere(rotation_euler=(0.3, 0.5, 0.2), scale=(-1.9, 1.1, 1.4))
    yield from _agrees_with_blender(artist, target)


def check_clicks_match_blenders_with_subdivision_on_the_cage(artist):
    target = scenes.monkey(scale=(1.8, 1.8, 1.8))
    scenes.modify(target, "SUBSURF", levels=2, show_on_cage=True)
    yield from _agrees_with_blender(artist, target)


def check_tab_shows_exactly_the_clicked_face(artist):
    yield from artist.run(bpy.ops.mesh.primitive_cube_add)
    cube = bpy.data.objects["Cube"]
    yield from artist.start_modal()
    yield from artist.click(artist.middle)
    yield from artist.press("TAB")
    assert cube.mode == "EDIT"
    assert selected_faces(cube) == {scenes.TOP}
    assert bmesh.from_edit_mesh(cube.data).faces.active.index == scenes.TOP


def check_shift_toggles_and_nothing_deselects(artist):
    grid = scenes.grid(cuts=2)
    first, second = (artist.pixel_of(grid.data.polygons[face].center) for face in (0, 3))
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, grid)
        yield from artist.take_tool()
        yield from artist.click(first)
        yield from artist.click(second, "shift")
        assert selected_faces(grid) == {0, 3}
        yield from artist.click(first, "shift")
        assert selected_faces(grid) == {3}
        yield from artist.click(artist.empty_spot, "shift")
        assert selected_faces(grid) == {3}
        yield from artist.click(artist.empty_spot)
        assert not (selected_faces(grid) if mode == "EDIT" else selected_names())


def check_quick_clicks_on_one_spot_all_count(artist):
    grid = scenes.grid(cuts=1)
    scenes.enter("EDIT", grid)
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    for expected in ({0}, set(), {0}, set()):
        yield from artist.press("LEFTMOUSE", "shift")
        assert selected_faces(grid) == expected


def check_each_change_is_one_undo_step(artist):
    def selection():
        return selected_faces(bpy.data.objects["Grid"])

    pixels = [artist.pixel_of(face.center) for face in scenes.grid(cuts=2).data.polygons]
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, bpy.data.objects["Grid"])
        yield from artist.run(bpy.ops.ed.undo_push)
        yield from artist.start_modal()
        for face in (0, 1, 1, 1, 2):
            yield from artist.click(pixels[face])
        yield from artist.drag([artist.pixel_of((-2, -2, 0)), artist.pixel_of((2, 2, 0))])
        assert selection() == {0, 1, 2, 3}
        for face in (2, 1, 0):
            yield from artist.press("Z", "ctrl")
            assert selection() == {face}, mode
        yield from artist.press("Z", "ctrl", "shift")
        assert selection() == {1}
        assert artist.is_modal_running()
        yield from artist.click(pixels[3])
        assert selection() == {3}
        yield from artist.press("ESC")


def check_escape_and_right_click_give_the_old_tool_back(artist):
    scenes.cube()
    yield from artist.take_tool("builtin.move")
    for key in ("ESC", "RIGHTMOUSE"):
        yield from artist.move(artist.middle)
        yield from artist.start_modal()
        yield from artist.press(key)
        assert not artist.is_modal_running()
        assert artist.tool().idname == "builtin.move"
        assert artist.readout() is None


def check_navigation_passes_through(artist):
    scenes.cube()
    view, (x, y) = artist.region.data, artist.middle
    yield from artist.start_modal()
    yield from artist.move((x, y))
    yield from artist.press("WHEELUPMOUSE")
    assert view.view_distance < 8
    yield from artist.drag([(x, y), (x + 20, y), (x + 60, y + 40)], button="MIDDLEMOUSE")
    assert view.view_rotation.angle > 0.1
    assert artist.is_modal_running()
    assert not selected_names()


def check_the_navigation_gizmo_takes_its_clicks(artist):
    scenes.plane(size=100)
    yield from artist.start_modal()
    x, y = artist.region.width - 60, artist.region.height - 115
    yield from artist.move((x + 1, y))
    yield from artist.drag([(x, y), (x - 10, y), (x - 40, y - 30)])
    assert artist.region.data.view_rotation.angle > 0.1
    assert not selected_names()


def check_it_starts_from_search(artist):
    scenes.cube()
    yield from artist.move(artist.middle)
    yield from artist.press("F3")
    for letter in "ray pick":
        x, y = artist.position
        key = "SPACE" if letter == " " else letter.upper()
        artist.window.event_simulate(key, "PRESS", unicode=letter, x=x, y=y)
        artist.send(key, "RELEASE")
    yield from artist.settle()
    yield from artist.press("RET")
    assert artist.is_modal_running()
    yield from artist.click(artist.middle)
    assert selected_names() == {"Cube"}


def check_other_keymaps_navigate_and_pick(artist):
    scenes.cube()
    view, (x, y) = artist.region.data, artist.middle
    path = [(x, y), (x + 20, y), (x + 60, y + 40)]
    with keymap("Industry_Compatible"):
        yield from artist.start_modal()
        yield from artist.drag(path, "alt")
        assert view.view_rotation.angle > 0.1
        yield from artist.drag(path, "alt", button="RIGHTMOUSE")
        assert view.view_distance != 8
        assert artist.is_modal_running()
        assert not selected_names()
        yield from artist.click((x, y))
        assert artist.last_pick().hit
        yield from artist.press("ESC")

    with keymap("Blender_27x"):
        yield from artist.start_modal()
        yield from artist.click((x, y), "shift", button="RIGHTMOUSE")
        assert not selected_names()
        yield from artist.click((x, y), button="RIGHTMOUSE")
        assert selected_names() == {"Cube"}
        assert artist.is_modal_running()
        assert bpy.context.scene.cursor.location.length == 0


def check_clicks_on_the_toolbar_go_to_it(artist):
    scenes.plane(size=100)
    toolbar = next(each for each in artist.area.regions if each.type == "TOOLS")
    yield from artist.start_modal()
    yield from artist.click((toolbar.width // 2, toolbar.height - 25), region=toolbar)
    assert artist.tool().idname == "builtin.select_box"
    assert not artist.last_pick()


def check_quad_view_uses_the_region_under_the_mouse(artist):
    cube = scenes.cube()
    yield from artist.run(bpy.ops.screen.region_quadview)
    yield from artist.start_modal()
    regions = [each for each in artist.area.regions if each.type == "WINDOW"]
    assert len(regions) == 4
    for artist.region in regions:
        yield from artist.click(artist.middle)
        [face] = selected_faces(cube)
        towards_viewer = artist.region.data.view_matrix[2].xyz
        assert cube.data.polygons[face].normal.dot(towards_viewer) > 0.99


def check_a_second_viewport_picks_from_its_own_view(artist):
    cube = scenes.cube()
    yield from artist.run(bpy.ops.screen.area_split, direction="VERTICAL")
    yield from artist.start_modal()
    [artist.area] = [each for each in artist.viewports() if each != artist.area]
    artist.region = artist.area.regions[-1]
    yield from artist.look((3.14, 0, 0))
    yield from artist.click(artist.middle)
    assert selected_faces(cube) == {scenes.BOTTOM}


def check_changed_keys_are_obeyed(artist):
    scenes.cube()
    with artist.context():
        ours = bpy.context.window_manager.keyconfigs.user.keymaps["3D View Tool: Object, Ray Pick"]
    next(item for item in ours.keymap_items if item.type == "D").type = "K"
    try:
        yield from artist.start_modal()
        yield from artist.move(artist.middle)
        yield from artist.press("D")
        assert "Pick Through" not in artist.readout()
        yield from artist.press("K")
        assert artist.readout()["Pick Through"] == "2 of 2"
    finally:
        bpy.context.window_manager.keyconfigs.user.keymaps[ours.name].restore_to_default()
