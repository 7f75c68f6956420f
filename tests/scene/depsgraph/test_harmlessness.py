"""Picking leaves the user's data as it was."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import CENTRE, configure, modify
from snapshot import changes, record_handlers, snapshot


def pick_in_every_way():
    _, middle = scenes.viewport_above()
    everything = list(bpy.context.scene.objects)
    for picker, pixel in [
        (Picker.from_viewport(), middle),
        (Picker.from_camera(), CENTRE),
        (Picker.from_camera(render=False, objects=everything), CENTRE),
        (Picker.from_camera(objects=everything), CENTRE),
    ]:
        assert any(hit.face is not None for hit in picker.pick_all(pixel))
    assert Picker.from_camera().visible_faces()


def artist_s_scene():
    """Keyed things moved since their keys, hidden things, and a mesh shared by two objects."""
    scenes.camera_above()
    body = scenes.sphere()
    bone = scenes.rig(body)
    modify(body, "SUBSURF")
    body.data.attributes.new("mine", "INT", "FACE")
    scenes.add("Twin", body.data, location=(1, 0, -3))
    modify(scenes.cube("Off", hide_viewport=True, location=(0, 0, -6)), "BEVEL")
    scenes.cube("Unrendered", hide_render=True, location=(0, 0, -9)).hide_set(True)
    scenes.instance(scenes.text(into=scenes.collection()).users_collection[0])
    bone.keyframe_insert("rotation_euler"), body.keyframe_insert("location")
    bpy.context.scene.camera.data.keyframe_insert("lens")
    bpy.context.scene.keyframe_insert("gravity")
    bpy.context.scene.frame_set(3)
    bone.rotation_euler.x, body.location.z, bpy.context.scene.gravity.x = 0.1, 0.3, 2
    bpy.context.scene.camera.data.lens = 45
    return body


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "POSE", "SCULPT", "WEIGHT_PAINT"])
def test_snapshot_is_equal_and_no_handler_fires(mode):
    body = artist_s_scene()
    scenes.enter(mode, bpy.data.objects["Rig"] if mode == "POSE" else body)
    before = snapshot()
    with record_handlers() as fired:
        pick_in_every_way()
        assert changes(before) == []
    assert fired == []


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_tracing_faces_leaves_no_update_pending(mode):
    modify(cube := scenes.cube(), "SUBSURF")
    scenes.enter(mode, cube)
    with record_handlers() as fired:
        assert scenes.down(Picker()).face == scenes.TOP
        bpy.context.view_layer.update()
    assert fired == []


def test_edit_mode_references_and_pending_edits_survive():
    cube = scenes.cube()
    modify(cube, "SUBSURF")
    scenes.camera_above(), scenes.enter("EDIT", cube)
    face = scenes.edit_faces(cube)[scenes.TOP]
    face.verts[0].co.z = 1.5
    pick_in_every_way()
    assert face.is_valid
    assert face.verts[0].co.z == 1.5


def test_handler_lists_keep_their_order_and_still_fire():
    artist_s_scene()
    with record_handlers() as fired, record_handlers():
        before = list(bpy.app.handlers.frame_change_post)
        pick_in_every_way()
        assert bpy.app.handlers.frame_change_post[: len(before)] == before
        bpy.context.scene.frame_set(2)
    assert fired.count("frame_change_post") == 1


def test_user_s_depsgraph_handler_still_hears_of_an_edit_before_a_pick():
    cube, _ = scenes.cube(), scenes.camera_above()
    bpy.context.view_layer.update()
    with record_handlers(["depsgraph_update_post"]) as fired:
        cube.location.z = 1
        Picker.from_camera().pick(CENTRE)
        bpy.context.view_layer.update()
    assert len(fired) == 1


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_snapshot_is_equal_when_picking_is_interrupted(mode):
    """Ctrl-C arrives in turn in each library call that picking makes while reading the scene."""
    scenes.enter(mode, body := artist_s_scene())
    real, interrupted = np.empty, 0
    for fatal in range(0, 60, 3):
        body.data.update_tag()
        before, calls = snapshot(), iter(range(10**6))

        def empty(*arguments, calls=calls, fatal=fatal, **keywords):
            if next(calls) == fatal:
                raise KeyboardInterrupt
            return real(*arguments, **keywords)

        with record_handlers(), pytest.MonkeyPatch.context() as patch:
            patch.setattr(np, "empty", empty)
            try:
                [hit.face for hit in Picker.from_camera(render=fatal % 2 == 0).pick_all(CENTRE)]
            except KeyboardInterrupt:
                interrupted += 1
        assert changes(before) == []
    assert interrupted > 2
    pick_in_every_way()


def test_no_undo_step_is_left_or_lost():
    scenes.camera_above()
    modify(scenes.cube(), "SUBSURF")
    for height in 1, 2:
        bpy.data.objects["Cube"].location.z = height
        bpy.ops.ed.undo_push()
    for step, height in (bpy.ops.ed.undo, 1), (bpy.ops.ed.redo, 2):
        pick_in_every_way()
        step()
        assert bpy.data.objects["Cube"].location.z == height


def test_saved_file_stays_unchanged(tmp_path):
    artist_s_scene()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    was_dirty = bpy.data.is_dirty
    pick_in_every_way()
    assert bpy.data.is_dirty == was_dirty
    assert [path.name for path in tmp_path.iterdir()] == ["scene.blend"]


def test_compositor_writes_no_file(tmp_path):
    scenes.cube(), scenes.camera_above()
    scene = bpy.context.scene
    if bpy.app.version >= (5, 0):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("C", "CompositorNodeTree")
        writer = configure(tree.nodes.new("CompositorNodeOutputFile"), directory=f"{tmp_path}/")
        writer.file_output_items.new("RGBA", "Image")
    else:
        tree = configure(scene, use_nodes=True).node_tree
        writer = configure(tree.nodes.new("CompositorNodeOutputFile"), base_path=f"{tmp_path}/")
    tree.links.new(tree.nodes.new("CompositorNodeRLayers").outputs[0], writer.inputs[0])
    before = snapshot()
    pick_in_every_way()
    assert changes(before) == []
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("switched_slot", [False, True])
def test_render_result_is_kept(switched_slot, tmp_path):
    def saved():
        bpy.data.images["Render Result"].save_render(str(tmp_path / "result.bmp"))
        return (tmp_path / "result.bmp").read_bytes()

    cube, _ = scenes.cube(), scenes.camera_above()
    cycles.render()
    bpy.context.scene.render.image_settings.file_format = "BMP"
    slots, before = bpy.data.images["Render Result"].render_slots, saved()
    slots.active_index = int(switched_slot)
    cube.location.z = 1
    pick_in_every_way()
    assert slots.active_index == switched_slot
    slots.active_index = 0
    assert saved() == before


def test_window_keeps_its_render_result_and_unkeyed_pose(blender, tmp_path):
    script = Path(__file__).parents[1] / "in_a_window.py"
    found = blender.call(script, "pick_after_a_render", window=(800, 600), folder=str(tmp_path))
    assert found == ["Cube", [], [], True]


def cloth(target):
    modify(target, "CLOTH"), modify(target, "SUBSURF")


def rigid_body(target):
    scenes.enter("OBJECT", target)
    bpy.ops.rigidbody.object_add()
    modify(target, "BEVEL")


def simulation_zone(target):
    nodes = scenes.Nodes(target)
    sink = {"Translation": (0, 0, -0.1)}
    nodes.output(nodes.simulation(nodes.input, lambda mesh: nodes("Transform", mesh, **sink)))


def soft_body(target):
    modify(target, "SOFT_BODY").settings.use_goal = False
    modify(target, "SUBSURF")


def falling_particles(target):
    modify(target, "SUBSURF"), modify(bpy.data.objects["Floor"], "COLLISION")
    scenes.particles(target, scenes.sphere(into=scenes.collection(), location=(9, 0, 0)), count=3)
    modify(target, "BEVEL")


def hidden(build):
    return lambda target: (
        build(target),
        target.hide_set(True),
        configure(target, hide_render=True),
    )


def edited(build):
    def build_and_edit(target):
        build(target)
        modify(floor := bpy.data.objects["Floor"], "SUBSURF")
        scenes.enter("EDIT", floor)

    return build_and_edit


SIMULATIONS = [cloth, rigid_body, simulation_zone, soft_body, falling_particles]


@pytest.mark.parametrize(
    "build",
    [pytest.param(each, id=each.__name__) for each in SIMULATIONS]
    + [
        pytest.param(state(each), id=f"{state.__name__} {each.__name__}")
        for each in SIMULATIONS[:3]
        for state in (hidden, edited)
    ],
)
def test_simulation_runs_as_if_nobody_picked(build):
    def heights(pick):
        scenes.empty_scene()
        scenes.camera_above(), scenes.plane("Floor", location=(0, 0, -20), size=9)
        build(cube := scenes.cube())
        found = []
        for frame in [1, 2, 3, 4, 2, 4, 5]:
            bpy.context.scene.frame_set(frame)
            if pick:
                before = snapshot()
                pick_in_every_way()
                assert changes(before) == []
            shown = cube.evaluated_get(bpy.context.evaluated_depsgraph_get())
            points = [
                each.location for system in shown.particle_systems for each in system.particles
            ]
            found.append([*points, shown.matrix_world @ shown.data.vertices[0].co][0].z)
        return found

    undisturbed = heights(pick=False)
    assert len(set(undisturbed)) > 3
    assert heights(pick=True) == undisturbed


def test_picking_prints_nothing(capfd):
    artist_s_scene()
    capfd.readouterr()
    assert Picker.from_camera().pick(CENTRE).face is not None
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("mode", "modifier"), [("OBJECT", "SUBSURF"), ("EDIT", "CAST")])
def test_a_script_keeps_the_mesh_that_it_got_from_to_mesh(mode, modifier):
    modify(cube := scenes.cube(), modifier)
    scenes.enter(mode, cube)
    mesh = cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    count = len(mesh.vertices)
    with record_handlers() as fired:
        assert scenes.down(Picker()).face == scenes.TOP
        bpy.context.view_layer.update()
    assert (len(mesh.vertices), fired) == (count, [])
