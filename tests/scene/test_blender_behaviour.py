"""What the scene readers rely on, and Blender does not promise."""

import bpy
import numpy as np
import pytest

import scenes
from scenes import modify
from snapshot import changes, record_handlers, snapshot


def evaluated(block):
    return block.evaluated_get(bpy.context.evaluated_depsgraph_get())


def test_meshes_keep_their_arrays_in_these_attributes():
    mesh = scenes.monkey().data
    corners = [each.value for each in mesh.attributes[".corner_vert"].data]
    assert corners == [loop.vertex_index for loop in mesh.loops]
    faces = [each.value for each in mesh.loop_triangle_polygons]
    assert faces == [triangle.polygon_index for triangle in mesh.loop_triangles]
    assert mesh.attributes["position"].data[7].vector == mesh.vertices[7].co


def test_evaluated_mesh_is_shared_by_twins():
    cube = scenes.cube()
    twin = scenes.add("Twin", cube.data)
    assert evaluated(twin).data == evaluated(cube).data


def test_attribute_on_the_depsgraph_s_copy_passes_the_stack_and_leaves_no_trace():
    modify(cube := scenes.cube(), "ARRAY", count=2)
    before, copy = snapshot(), evaluated(cube.data)
    with record_handlers() as fired, bpy.data.temp_data() as data:
        copy.attributes.new("number", "INT", "FACE").data.foreach_set("value", range(1, 7))
        depsgraph = bpy.context.evaluated_depsgraph_get()
        result = data.meshes.new_from_object(
            evaluated(cube), preserve_all_data_layers=True, depsgraph=depsgraph
        )
        assert [each.value for each in result.attributes["number"].data] == [1, 2, 3, 4, 5, 6] * 2
        data.meshes.remove(result, do_unlink=False)
        copy.attributes.remove(copy.attributes["number"])
    assert not fired
    assert changes(before) == []


def test_instance_matrices_can_be_read_at_once_and_come_transposed():
    source = scenes.cube(into=scenes.collection(), location=(1, 2, 3))
    scenes.instance(source.users_collection[0], rotation_euler=(1, 2, 3))
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    matrices = np.empty((len(instances), 4, 4), np.float32)
    instances.foreach_get("matrix_world", matrices.ravel())
    one_by_one = [np.array(each.matrix_world) for each in instances]
    np.testing.assert_array_equal(matrices.transpose(0, 2, 1), one_by_one)


@pytest.mark.parametrize("make", [scenes.text, scenes.tube, scenes.metaball])
def test_other_surfaces_come_again_as_mesh_instances(make):
    shape = make()
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    meshes = [(e.object.original, e.is_instance) for e in instances if e.object.type == "MESH"]
    assert meshes == [(shape, True)]


def test_edits_and_frame_changes_fire_these_handlers():
    cube = scenes.cube()
    evaluated(cube)
    with record_handlers(["depsgraph_update_post", "frame_change_post"]) as fired:
        evaluated(cube)
        assert not fired
        cube.location.x = 1
        evaluated(cube)
        bpy.context.scene.frame_set(2)
    assert fired == ["depsgraph_update_post", "frame_change_post"]


def test_session_uid_survives_renaming_and_undo_but_not_loading(tmp_path):
    uid = scenes.cube().session_uid
    bpy.ops.ed.undo_push()
    bpy.data.objects[0].name = "Renamed"
    bpy.ops.ed.undo_push(), bpy.ops.ed.undo()
    assert bpy.data.objects["Cube"].session_uid == uid
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert bpy.data.objects["Cube"].session_uid != uid
