import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import scenes
from raypick import Picker, select
from scenes import BOTTOM, TOP

BOTH_MODES = pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])


def hit_at(x=0.1, y=0.2):
    return scenes.down(Picker(), x, y)


def flags(target):
    target.update_from_editmode()
    mesh = target.data
    return [
        {each.index for each in elements if each.select}
        for elements in (mesh.vertices, mesh.edges, mesh.polygons)
    ]


def faces(target):
    return flags(target)[2]


def selected_names():
    return {each.name for each in bpy.context.selected_objects}


def test_tab_shows_exactly_the_face_selected_in_object_mode():
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    assert select(hit_at())
    bpy.ops.object.mode_set(mode="EDIT")
    assert [len(each) for each in flags(cube)] == [4, 4, 1]
    assert faces(cube) == {TOP}
    assert scenes.edit_faces(cube).active.index == TOP


@BOTH_MODES
def test_random_selections_follow_set_arithmetic_and_blenders_flush(mode):
    grid = scenes.grid(cuts=5)
    scenes.enter(mode, grid)
    random, expected = np.random.default_rng(1), {0}
    select({grid: [0]})
    for how in random.choice(["SET", "ADD", "SUB", "XOR"], 60):
        chosen = set(random.integers(0, 25, random.integers(1, 9)).tolist())
        before = expected
        expected = {
            "SET": chosen,
            "ADD": before | chosen,
            "SUB": before - chosen,
            "XOR": before ^ chosen,
        }[how]
        assert select({grid: list(chosen)}, how) == (expected != before)

        reference = bmesh.new()
        bmesh.ops.create_grid(reference, x_segments=5, y_segments=5, size=1)
        for face in reference.faces:
            if face.index in expected:
                face.select_set(True)
        elements = (reference.verts, reference.edges, reference.faces)
        assert flags(grid) == [{each.index for each in kind if each.select} for kind in elements]


@BOTH_MODES
def test_faces_between_selected_ones_stay_unselected(mode):
    grid = scenes.grid(cuts=3)
    scenes.enter(mode, grid)
    select({grid: [0, 1, 2, 3, 5, 6, 7, 8]})
    bpy.ops.object.mode_set(mode="EDIT")
    assert 4 not in faces(grid)
    assert tuple(bpy.context.tool_settings.mesh_select_mode) == (False, False, True)


@BOTH_MODES
def test_selecting_again_changes_nothing(mode):
    scenes.enter(mode, scenes.cube())
    assert [select(hit_at()), select(hit_at()), select(hit_at(), "ADD")] == [True, False, False]
    assert [select(None, "XOR"), select(None), select(None)] == [False, True, False]


@BOTH_MODES
def test_hidden_faces_are_never_selected(mode):
    cube = scenes.cube()
    cube.data.polygons[TOP].hide = True
    scenes.enter(mode, cube)
    select({cube: [TOP, BOTTOM]})
    assert faces(cube) == {BOTTOM}


@BOTH_MODES
def test_loose_vertices_are_deselected(mode):
    target = scenes.mesh([(-1, -1, 0), (2, -1, 0), (0, 2, 0), (5, 5, 5)], [(0, 1, 2)])
    scenes.enter("EDIT", target)
    bpy.ops.mesh.select_all(action="SELECT")
    scenes.enter(mode, target)
    assert select(hit_at())
    assert flags(target)[0] == {0, 1, 2}


def test_a_click_replaces_the_objects_but_keeps_their_stored_faces():
    near, far = scenes.cube("Near"), scenes.cube("Far", location=(5, 0, 0))
    select(hit_at(5))
    select(hit_at())
    assert (selected_names(), bpy.context.object) == ({"Near"}, near)
    assert faces(far) == {TOP}


def test_toggling_starts_afresh_on_an_unselected_object_and_ends_with_its_last_face():
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    select(None)
    select(hit_at(), "XOR")
    assert (selected_names(), faces(cube)) == ({"Cube"}, {TOP})
    select(hit_at(), "XOR")
    assert (selected_names(), faces(cube)) == (set(), set())


def test_toggling_a_faceless_object_first_makes_it_active():
    cube, remeshed = scenes.cube(location=(5, 0, 0)), scenes.cube("Remeshed")
    scenes.modify(remeshed, "REMESH", voxel_size=0.5)
    scenes.enter("OBJECT", cube, remeshed)
    select(hit_at(), "XOR")
    assert (selected_names(), bpy.context.object) == ({"Cube", "Remeshed"}, remeshed)
    select(hit_at(), "XOR")
    assert selected_names() == {"Cube"}


@BOTH_MODES
def test_linked_duplicates_share_one_selection(mode):
    first = scenes.cube()
    second = scenes.add("Second", first.data, location=(5, 0, 0))
    scenes.enter(mode, first, second)
    select({first: [0, 1], second: [1, 2]}, "XOR")
    assert faces(first) == {0, 1, 2}
    select(hit_at(5))
    # Blender puts only one user of a mesh in Edit Mode, and that one must stay active.
    assert (faces(first), bpy.context.object) == ({TOP}, first if mode == "EDIT" else second)


def test_multi_object_edit_mode():
    first, second = scenes.cube(), scenes.cube("Second", location=(5, 0, 0))
    for name in "AB":
        second.data.materials.append(bpy.data.materials.new(name))
    second.data.polygons[TOP].material_index = 1
    scenes.enter("EDIT", first, second)
    bpy.ops.mesh.select_all(action="SELECT")
    select(hit_at(5))
    assert (faces(first), faces(second)) == (set(), {TOP})
    assert (bpy.context.object, second.active_material_index) == (second, 1)
    assert bmesh.from_edit_mesh(second.data).select_history.active.index == TOP
    assert bmesh.from_edit_mesh(first.data).select_mode == {"FACE"}
    select(hit_at(5), "XOR")
    assert not bmesh.from_edit_mesh(second.data).select_history


def test_edit_mode_leaves_other_objects_alone():
    edited, other = scenes.cube(), scenes.cube("Other", location=(5, 0, 0))
    scenes.enter("EDIT", edited)
    assert not select(hit_at(5))
    assert (selected_names(), faces(other), bpy.context.mode) == ({"Cube"}, set(), "EDIT_MESH")


def test_hits_select_faces_by_object_and_instancers_for_instances():
    grid, cube = scenes.grid(cuts=2), scenes.cube(location=(5, 0, 0))
    source = scenes.collection(linked=False)
    instanced = scenes.cube("Source", into=source)
    scenes.instance(source, location=(10, 0, 0))
    scenes.modify(scenes.cube("Remeshed", location=(15, 0, 0)), "REMESH", voxel_size=0.5)
    origins = [(x, 0.5, 9) for x in (-0.5, 0.5, 0.6, 5, 10, 15, 99)]
    select(Picker().cast_many(origins, [(0, 0, -1)] * len(origins)))
    assert selected_names() == {"Grid", "Cube", "Empty", "Remeshed"}
    assert (faces(grid), faces(cube), faces(instanced)) == ({2, 3}, {TOP}, set())
    select(hit_at(10))
    assert (selected_names(), faces(instanced)) == ({"Empty"}, set())
    select(Picker().cast_many([(99, 0, 0)], [(0, 0, 1)]))
    assert not selected_names()


def test_faces_of_hidden_objects_and_those_outside_the_view_layer():
    hidden, outside = scenes.cube(), scenes.cube("Outside", into=scenes.collection(linked=False))
    hidden.hide_set(True)
    select({hidden: [1], outside: [2]})
    select({hidden: [3], outside: [4]}, "ADD")
    assert (faces(hidden), faces(outside), selected_names()) == ({1, 3}, {2, 4}, set())


@pytest.mark.parametrize("overridden", [False, True])
def test_a_library_mesh_is_left_as_it_is(tmp_path, overridden):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {scenes.cube().data})
    scenes.empty_scene()
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.meshes = ["Cube"]
    cube = scenes.add("Cube", linked.meshes[0])
    if overridden:
        assert cube.data.override_create(remap_local_usages=True) == cube.data
    assert select(hit_at())
    assert (selected_names(), faces(cube)) == ({"Cube"}, set())


def test_the_active_attribute_stays():
    cube = scenes.cube()
    attributes = cube.data.attributes
    attributes.new("Mine", "FLOAT", "CORNER")
    attributes.active = attributes["Mine"]
    select(hit_at())
    assert attributes.active.name == "Mine"


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="Blender 5 added this state")
@BOTH_MODES
def test_a_synchronised_uv_selection_follows(mode):
    cube = scenes.cube()
    bpy.context.tool_settings.use_uv_select_sync = True
    scenes.enter("EDIT", cube)
    select({cube: [0]})
    bmesh.from_edit_mesh(cube.data).uv_select_sync_from_mesh()
    scenes.enter(mode, cube)
    select(hit_at(), "ADD")
    bpy.ops.object.mode_set(mode="EDIT")
    assert not bmesh.from_edit_mesh(cube.data).uv_select_sync_valid
    assert faces(cube) == {0, TOP}


def test_paint_modes_change_only_the_face_mask():
    painted, other = scenes.cube(), scenes.cube("Other", location=(5, 0, 0))
    scenes.enter("WEIGHT_PAINT", painted)
    select({painted: [TOP], other: [TOP]})
    assert (faces(painted), faces(other), selected_names()) == ({TOP}, set(), {"Cube"})
    assert bpy.context.mode == "PAINT_WEIGHT"


@pytest.mark.parametrize("mode", ["SCULPT", "POSE"])
def test_modes_without_a_face_selection_are_refused(mode):
    cube = scenes.cube()
    scenes.rig(cube)
    scenes.enter(mode, bpy.data.objects["Rig"] if mode == "POSE" else cube)
    with pytest.raises(RuntimeError, match=f"{mode.title()} Mode"):
        select({cube: [TOP]})
    assert (bpy.context.mode, faces(cube)) == (mode, set())


@BOTH_MODES
def test_bad_input_changes_nothing(mode):
    cube, removed = scenes.cube(), scenes.cube("Removed", location=(5, 0, 0))
    expired = hit_at(5)
    bpy.data.objects.remove(removed)
    scenes.enter(mode, cube)
    select(hit_at())
    for picked, how, error, words in (
        (None, "set", ValueError, "mode"),
        (3, "SET", TypeError, "picked"),
        ({"Cube": [0]}, "SET", TypeError, "objects"),
        ({cube: [0.5]}, "SET", TypeError, "whole numbers"),
        ({cube: [0, 6]}, "SET", ValueError, "face 6"),
        ({cube: [-1]}, "SET", ValueError, "face -1"),
        (expired, "SET", ValueError, "no longer exists"),
    ):
        with pytest.raises(error, match=words):
            select(picked, how)
    assert (selected_names(), faces(cube)) == ({"Cube"}, {TOP})
