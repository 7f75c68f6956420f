"""Picks that wait for Tab. Only the mouse makes them, so these tests take its last step."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import raypick
import scenes
from raypick.ui.operators.selecting import finish

pytestmark = pytest.mark.usefixtures("registered")


def click(target, index, mode="SET", element="FACE"):
    return finish(bpy.context, {target: np.array([index])}, mode, element, True, by_mouse=True)


def stored_faces(target):
    return {face.index for face in target.data.polygons if face.select}


def after_tab(target, kind="faces"):
    bpy.ops.object.mode_set(mode="EDIT")
    return {each.index for each in getattr(bmesh.from_edit_mesh(target.data), kind) if each.select}


def new_cube():
    bpy.ops.mesh.primitive_cube_add()
    return bpy.context.object


def cloth_played_to_20():
    cloth = scenes.grid(cuts=3)
    cache = scenes.modify(cloth, "CLOTH").point_cache
    scenes.play(20)
    bpy.context.scene.frame_set(5)
    return cloth, cache


def test_case_37_a_click_keeps_a_cloth_cache_and_evaluates_nothing(tmp_path):
    cloth, cache = cloth_played_to_20()
    reshaped = []
    bpy.app.handlers.depsgraph_update_post.append(
        lambda _, depsgraph: reshaped.extend(
            u.id for u in depsgraph.updates if u.is_updated_geometry
        )
    )
    assert [click(cloth, 4), click(cloth, 4)] == [{"FINISHED"}, {"CANCELLED"}]
    click(cloth, 7, "XOR")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cloth.blend"))
    bpy.context.scene.frame_set(6)
    assert not reshaped
    assert not cache.is_outdated
    assert cache.info.startswith("20 frames")
    assert after_tab(cloth) == {4, 7}
    assert scenes.edit_faces(cloth).active.index == 7


@pytest.mark.parametrize(("element", "kind"), [("VERT", "verts"), ("EDGE", "edges")])
def test_tab_shows_vertices_and_edges(element, kind):
    cube = new_cube()
    click(cube, 3, element=element)
    click(cube, 5, "ADD", element)
    assert after_tab(cube, kind) == {3, 5}
    assert bmesh.from_edit_mesh(cube.data).select_mode == {element}


def test_picks_are_shown_once():
    cube = new_cube()
    click(cube, 2)
    assert after_tab(cube) == {2}
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(after_tab(cube)) == 6


def renumber(cube):
    builder = bmesh.new()
    builder.from_mesh(cube.data)
    builder.faces.sort(key=lambda face: -face.index)
    builder.to_mesh(cube.data)


def select_another(cube):
    cube.data.polygons[1].select = True


def apply_subdivision(cube):
    bpy.ops.object.modifier_apply(modifier=scenes.modify(cube, "SUBSURF").name)


@pytest.mark.parametrize("change", [renumber, select_another, apply_subdivision])
def test_a_change_to_the_mesh_voids_them(change):
    cube = scenes.cube()
    click(cube, 2)
    change(cube)
    own = stored_faces(cube)
    assert after_tab(cube) == own
    assert 2 not in own


def test_moving_vertices_renaming_and_copying_keep_them():
    cube = new_cube()
    click(cube, 2)
    cube.data.vertices[0].co.x -= 1
    cube.data.name = "Renamed"
    bpy.ops.object.duplicate()
    assert bpy.context.object.data != cube.data
    assert after_tab(bpy.context.object) == {2}


def test_linked_duplicates_share_them_and_other_meshes_keep_their_selection():
    other, first = new_cube(), scenes.cube()
    second = scenes.add("Second", first.data)
    click(first, 1)
    click(second, 2, "ADD")
    other.select_set(True)
    assert after_tab(second) == {1, 2}
    assert other.data.total_face_sel == 6


def test_a_script_adds_to_them_and_finds_all_in_the_mesh():
    cube = new_cube()
    click(cube, 2)
    raypick.select({cube: [4]}, "ADD")
    assert stored_faces(cube) == {2, 4}
    assert after_tab(cube) == {2, 4}


def test_a_paint_mode_gets_them_as_its_mask():
    cube = new_cube()
    click(cube, 2)
    bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
    assert stored_faces(cube) == {2}


def test_undo_and_redo_across_tab():
    def shown():
        return {face.index for face in scenes.edit_faces(bpy.context.object) if face.select}

    cube = new_cube()
    for face in (1, 2):
        click(cube, face)
        bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    bpy.ops.object.editmode_toggle(True)  # with its undo step, as from the keyboard
    assert shown() == {1}
    bpy.ops.mesh.select_all(True, action="DESELECT")
    bpy.ops.ed.undo()
    assert shown() == {1}
    bpy.ops.ed.undo()
    assert bpy.context.mode == "OBJECT"
    bpy.ops.ed.redo()
    assert shown() == {1}
    bpy.ops.mesh.select_all(True, action="SELECT")
    bpy.ops.mesh.select_all(True, action="DESELECT")
    bpy.ops.ed.undo()
    assert len(shown()) == 6
    bpy.ops.ed.undo()
    assert shown() == {1}


def test_saving_writes_them_where_that_is_harmless(tmp_path):
    click(new_cube(), 2)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cube.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "cube.blend"))
    assert stored_faces(bpy.context.object) == {2}


def test_disabling_the_add_on_writes_them_where_that_is_harmless():
    cube = new_cube()
    click(cube, 2)
    raypick.unregister()
    raypick.register()
    assert stored_faces(cube) == {2}

    cloth, cache = cloth_played_to_20()
    click(cloth, 4)
    raypick.unregister()
    bpy.context.view_layer.update()
    assert not cache.is_outdated
    assert after_tab(cloth) == set()
    raypick.register()


def test_case_62_an_object_without_picks_is_deselected_whole():
    cube = new_cube()
    for mode in ("SUB", "XOR"):
        cube.select_set(True)
        click(cube, 2, mode)
        assert not cube.select_get()
    assert len(stored_faces(cube)) == 6
