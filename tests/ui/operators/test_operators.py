"""The operators as a script uses them, with no window."""

import bpy
import pytest

import raypick
import scenes

pytestmark = pytest.mark.usefixtures("registered")


def selected_names():
    return {each.name for each in bpy.context.selected_objects}


def selected_faces(target):
    target.update_from_editmode()
    return [face.index for face in target.data.polygons if face.select]


def path(*pixels):
    return [{"name": "", "loc": pixel, "time": 0} for pixel in pixels]


def test_a_click_selects_and_reports(middle, capfd):
    cube = scenes.cube()
    assert bpy.ops.view3d.raypick_select(location=middle) == {"FINISHED"}
    assert selected_faces(cube) == [scenes.TOP]
    assert bpy.context.object == cube
    report = "Cube, face 5, point (0.100, 0.200, 1.000) m, distance 9.000 m"
    assert report in capfd.readouterr().out


def test_a_click_that_changes_nothing_is_cancelled(middle):
    scenes.cube()
    bpy.ops.view3d.raypick_select(location=middle)
    assert bpy.ops.view3d.raypick_select(location=middle) == {"CANCELLED"}


def test_the_mode_is_not_remembered(middle):
    cube = scenes.cube()
    bpy.ops.view3d.raypick_select(location=middle, mode="SUB")
    bpy.ops.view3d.raypick_select(location=middle)
    assert selected_faces(cube) == [scenes.TOP]


def test_clicks_and_boxes_pass_through_an_unselectable_plane(middle):
    scenes.plane("Floor")
    scenes.plane("Glass", location=(0, 0, 1), hide_select=True)
    assert raypick.Picker.from_viewport().pick(middle).object_name == "Glass"
    bpy.ops.view3d.raypick_select(location=middle)
    assert selected_names() == {"Floor"}
    bpy.ops.view3d.raypick_select(location=(0, 0))
    assert not selected_names()
    bpy.ops.view3d.raypick_select_area(path=path(middle, (middle[0] + 5, middle[1] + 5)))
    assert selected_names() == {"Floor"}


def test_in_edit_mode_clicks_pass_through_other_objects(middle):
    floor = scenes.plane("Floor")
    scenes.plane("Cover", location=(0, 0, 1))
    scenes.enter("EDIT", floor)
    bpy.ops.view3d.raypick_select(location=middle)
    assert selected_faces(floor) == [0]


def test_skip_picks_through(middle):
    cube = scenes.cube()
    bpy.ops.view3d.raypick_select(location=middle, skip=1)
    assert selected_faces(cube) == [scenes.BOTTOM]


def test_with_no_base_face_it_selects_the_object_and_says_why(middle, capfd):
    scenes.modify(scenes.cube(), "REMESH", voxel_size=0.5)
    bpy.ops.view3d.raypick_select(location=middle)
    assert selected_names() == {"Cube"}
    assert raypick.Picker.from_viewport().pick(middle).no_face_reason in capfd.readouterr().out


@pytest.mark.parametrize("shape", ["BOX", "LASSO"])
@pytest.mark.parametrize("pixels", [[], [(3, 3)], [(3, 3), (9, 3), (20, 3)], [(-90, -9), (-5, -5)]])
def test_an_area_around_nothing_deselects(middle, shape, pixels):
    scenes.enter("OBJECT", scenes.cube())
    bpy.ops.view3d.raypick_select_area(path=path(*pixels), shape=shape)
    assert not selected_names()


def test_without_a_viewport_the_error_says_so():
    scenes.viewport()["area"].type = "CONSOLE"
    with pytest.raises(RuntimeError, match="viewport"):
        bpy.ops.view3d.raypick_select(location=(5, 5))


def test_other_modes_and_the_modal_operator_are_refused_with_a_reason():
    with pytest.raises(RuntimeError, match="raypick_select"):
        bpy.ops.view3d.raypick("INVOKE_DEFAULT")
    scenes.enter("SCULPT", scenes.cube())
    with pytest.raises(RuntimeError, match="Object Mode"):
        bpy.ops.view3d.raypick_select()


def test_an_idle_add_on_has_no_handlers(middle):
    def handlers():
        return [list(each) for each in bpy.app.handlers if isinstance(each, list)]

    raypick.unregister()
    before = handlers()
    raypick.register()
    assert handlers() == before
