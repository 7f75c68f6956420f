"""A camera picker sees what a render shows."""

import bpy
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import configure, layer_collection, modify


def set_on(find, **values):
    return lambda cube: configure(find(cube), **values)


def itself(cube):
    return cube


def inner(cube):
    return bpy.data.collections["Inner"]


def outer(cube):
    return bpy.data.collections["Outer"]


def outer_layer(cube):
    return layer_collection(outer(cube))


def also_in_scene(change):
    return lambda cube: (change(cube), bpy.context.scene.collection.objects.link(cube))


def instanced(change, **on_empty):
    def build(cube):
        scenes.instance(inner(cube), location=(1, 1, 0.5), **on_empty)
        change(cube)

    return build


def hidden_on_this_frame(cube):
    scenes.keyframe(cube, "hide_render", {1: False, 5: True})
    bpy.context.scene.frame_set(6)


def in_background_scene(cube):
    backdrop = bpy.context.scene.background_set = bpy.data.scenes.new("Backdrop")
    backdrop.collection.objects.link(cube)
    inner(cube).objects.unlink(cube)


def in_another_view_layer(cube):
    outer_layer(cube).exclude = True
    bpy.context.window.view_layer = bpy.context.scene.view_layers.new("Second")


def faces_hidden(cube):
    cube.data.polygons.foreach_set("hide", [True] * 6)
    cube.data.update()


def culling_material(cube):
    bpy.context.scene.render.engine = "CYCLES"
    cube.data.flip_normals()
    cube.data.materials.append(configure(bpy.data.materials.new("M"), use_backface_culling=True))


SHOWN = {
    "eye": lambda cube: cube.hide_set(True),
    "monitor": set_on(itself, hide_viewport=True),
    "wire": set_on(itself, display_type="WIRE"),
    "bounds": set_on(itself, display_type="BOUNDS"),
    "no shadow": set_on(itself, visible_shadow=False, visible_diffuse=False),
    "collection monitor": set_on(outer, hide_viewport=True),
    "collection eye": set_on(outer_layer, hide_viewport=True),
    "also in a rendered collection": also_in_scene(set_on(outer, hide_render=True)),
    "also in a direct collection": also_in_scene(set_on(outer_layer, indirect_only=True)),
    "instance of an excluded collection": instanced(set_on(outer_layer, exclude=True)),
    "instancer off in viewports": instanced(set_on(outer_layer, exclude=True), hide_viewport=True),
    "instance of an indirect collection": instanced(set_on(outer_layer, indirect_only=True)),
    "indirect parent collection": set_on(outer_layer, indirect_only=True),
    "background scene": in_background_scene,
    "another view layer": in_another_view_layer,
    "hidden faces": faces_hidden,
    "culling material": culling_material,
}
HIDDEN = {
    "hide_render": set_on(itself, hide_render=True),
    "camera rays": set_on(itself, visible_camera=False),
    "collection": set_on(inner, hide_render=True),
    "parent collection": set_on(outer, hide_render=True),
    "excluded": set_on(outer_layer, exclude=True),
    "indirect only": set_on(lambda cube: layer_collection(inner(cube)), indirect_only=True),
    "animated": hidden_on_this_frame,
    "instance source": instanced(set_on(itself, hide_render=True)),
    "instance source to camera rays": instanced(set_on(itself, visible_camera=False)),
    "instancer": instanced(set_on(outer_layer, exclude=True), hide_render=True),
    "instancer to camera rays": instanced(set_on(outer_layer, exclude=True), visible_camera=False),
}


@pytest.mark.parametrize("name", SHOWN | HIDDEN)
def test_visibility(name):
    scenes.plane("Floor", size=3)
    cube = scenes.cube(into=scenes.collection("Inner", parent=scenes.collection("Outer")))
    scenes.camera()
    picker = Picker.from_camera()
    assert "Cube" in scenes.names(picker.pick_image())
    (SHOWN | HIDDEN)[name](cube)
    hits = picker.pick_image()
    cycles.assert_matches(hits)
    assert ("Cube" in scenes.names(hits)) == (name in SHOWN)


def simplified(target):
    modify(target, "SUBSURF", levels=2, render_levels=3)
    configure(bpy.context.scene.render, use_simplify=True, simplify_subdivision_render=1)


def is_viewport(target):
    nodes = scenes.Nodes(target)
    switch = nodes(
        "Switch",
        nodes("IsViewport"),
        input_type="GEOMETRY",
        **{"False": nodes("MeshCone"), "True": nodes.input},
    )
    nodes.output(switch)


def particle_children(target):
    source = scenes.sphere(into=scenes.collection(linked=False))
    settings = scenes.particles(target, source, display_percentage=30, child_type="SIMPLE")
    configure(settings, child_percent=1, rendered_child_count=3, child_radius=0.8)
    scenes.play(3)


def hair_of_objects(target):
    source = scenes.sphere(into=scenes.collection(linked=False))
    scenes.particles(target, source, type="HAIR", particle_size=0.1)


def emitter_hidden(target):
    particle_children(target)
    target.show_instancer_for_render = False


def curve_resolution(target):
    configure(scenes.tube(location=(0, 0, 1.2)).data, resolution_u=1, render_resolution_u=8)


def driven_by_resolution(target):
    driver = target.driver_add("location", 2).driver
    source = driver.variables.new().targets[0]
    configure(source, id_type="SCENE", id=bpy.context.scene, data_path="render.resolution_x")
    driver.expression = "var / 96"


def on_a_subframe(target):
    scenes.keyframe(target, "location", {1: (0, 0, 0), 2: (0, 0, 2)})
    bpy.context.scene.frame_set(1, subframe=0.5)


def time_stretched(target):
    scenes.keyframe(target, "location", {1: (0, 0, 0), 10: (0, 0, 2)})
    bpy.context.scene.render.frame_map_new = 200
    bpy.context.scene.frame_set(8)


def on_a_negative_frame(target):
    scenes.keyframe(target, "location", {-9: (0, 0, 2), 1: (0, 0, 0)})
    bpy.context.scene.frame_set(-4)


def nodes_read_time_and_camera(target):
    nodes = scenes.Nodes(target)
    turn = nodes("ObjectInfo", nodes("InputActiveCamera")).node.outputs["Rotation"]
    nodes.output(
        nodes("Transform", nodes.input, Rotation=turn, Translation=nodes("InputSceneTime"))
    )
    bpy.context.scene.frame_set(12)


def metaball_family(target):
    scenes.metaball(location=(0, 0, 1)), scenes.metaball(location=(1.5, -1, 0))


def exploded(target):
    scenes.enter("OBJECT", target)
    bpy.ops.object.quick_explode(fade=False)
    scenes.play(8)


def volume_turned_into_a_mesh(target):
    volume = scenes.add("Volume", bpy.data.volumes.new("Volume"), hide_render=True)
    modify(volume, "MESH_TO_VOLUME", object=configure(target, hide_render=True))
    modify(scenes.plane(), "VOLUME_TO_MESH", object=volume)


def text_being_typed(target):
    scenes.enter("EDIT", scenes.text(location=(0, 0, 1.2)))
    bpy.ops.font.text_insert(text="X")


def falling_body(target):
    scenes.enter("OBJECT", target)
    bpy.ops.rigidbody.object_add()
    scenes.play(12)


def falling_cloth(target):
    modify(target, "CLOTH")
    scenes.play(10)


@pytest.mark.parametrize(
    "build",
    [
        lambda target: modify(target, "ARRAY", show_viewport=False),
        lambda target: modify(target, "ARRAY", show_render=False),
        lambda target: modify(target, "SUBSURF", levels=0, render_levels=2),
        simplified,
        is_viewport,
        particle_children,
        hair_of_objects,
        emitter_hidden,
        curve_resolution,
        driven_by_resolution,
        on_a_subframe,
        time_stretched,
        on_a_negative_frame,
        nodes_read_time_and_camera,
        metaball_family,
        exploded,
        volume_turned_into_a_mesh,
        text_being_typed,
        falling_body,
        falling_cloth,
    ],
)
def test_render_geometry(build):
    scenes.camera()
    build(scenes.cube())
    cycles.assert_matches(Picker.from_camera().pick_image())


@pytest.mark.parametrize(
    "build", [on_a_subframe, time_stretched, on_a_negative_frame, falling_body, falling_cloth]
)
def test_time_and_simulations_of_an_object_that_is_evaluated_apart(build):
    scenes.camera()
    build(cube := scenes.cube())
    modify(cube, "SUBSURF")
    if build in (falling_body, falling_cloth):
        scenes.play(10)
    cycles.assert_matches(Picker.from_camera().pick_image())


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize(
    ("lens", "output"),
    [
        ({"shift_x": 0.2, "shift_y": -0.1}, {}),
        ({"shift_x": 0.2}, {"resolution_x": 50, "resolution_y": 90}),
        ({"sensor_fit": "VERTICAL", "shift_y": 0.1}, {}),
        ({"sensor_fit": "HORIZONTAL", "sensor_width": 50}, {"resolution_x": 41}),
        ({"shift_x": 0.1}, {"pixel_aspect_y": 2}),
        ({"sensor_fit": "VERTICAL"}, {"pixel_aspect_x": 1.5}),
        ({}, {"resolution_x": 301, "resolution_y": 203, "resolution_percentage": 33}),
        ({"clip_start": 7.5, "clip_end": 9}, {}),
    ],
    ids=str,
)
def test_lens_and_output_settings(kind, lens, output):
    scenes.cube(), scenes.plane(size=3)
    camera = scenes.camera(type=kind)
    picker = Picker.from_camera()
    picker.pick_image()
    configure(camera.data, **lens)
    configure(bpy.context.scene.render, **output)
    hits, reference = picker.pick_image(), cycles.render()
    cycles.assert_matches(hits, reference)
    assert (abs(hits.depth - reference.depth)[reference.hit] > 1e-3).sum() <= 2


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("setting", ["", "hide_viewport", "hide_render", "unlinked", "mirrored"])
def test_animated_constrained_camera(setting, render):
    cube, camera = scenes.cube(location=(0.5, 0, 0)), scenes.camera()
    camera.parent = scenes.add("Dolly", scale=(1, 1.2, 0.8))
    camera.constraints.new("TRACK_TO").target = cube
    scenes.keyframe(camera, "location", {1: (4, -6, 3), 9: (-5, -4, 5)})
    scenes.keyframe(camera.data, "lens", {1: 50, 9: 30})
    if setting == "unlinked":
        bpy.context.scene.collection.objects.unlink(camera)
    elif setting == "mirrored":
        camera.scale.x = -1
    elif setting:
        setattr(camera, setting, True)
    picker = Picker.from_camera(render=render)
    for frame in 1, 6:
        bpy.context.scene.frame_set(frame)
        cycles.assert_matches(picker.pick_image())


def test_cameras_bound_to_markers():
    scene, _ = bpy.context.scene, scenes.monkey()
    first, second = scenes.camera(), scenes.camera((-3, -4, -1), name="Second")
    for frame, camera in (1, first), (5, second):
        scene.timeline_markers.new(camera.name, frame=frame).camera = camera
    following, fixed = Picker.from_camera(), Picker.from_camera(first)
    scene.frame_set(1)
    from_first = cycles.render()
    for frame in 6, 2, 5:
        scene.frame_set(frame)
        cycles.assert_matches(following.pick_image())
        cycles.assert_matches(fixed.pick_image(), from_first)


def test_named_camera_in_a_scene_without_one():
    scenes.cube()
    camera, reference = scenes.camera(), cycles.render()
    bpy.context.scene.camera = None
    hits = Picker.from_camera(camera).pick_image()
    assert bpy.context.scene.camera is None
    bpy.context.scene.camera = camera
    cycles.assert_matches(hits, reference)


def test_size_stands_in_for_the_resolution():
    scenes.cube(), scenes.camera(shift_x=0.1)
    hits = Picker.from_camera(size=(50, 70)).pick_image()
    configure(bpy.context.scene.render, resolution_x=50, resolution_y=70)
    cycles.assert_matches(hits)


@pytest.mark.parametrize(
    "output",
    [
        {"use_multiview": True},
        {"use_freestyle": True},
        {"use_persistent_data": True},
        {"use_motion_blur": True},
        {"engine": "BLENDER_WORKBENCH"},
    ],
    ids=str,
)
def test_output_options_leave_the_picture_alone(output):
    scenes.cube(), scenes.camera()
    reference = cycles.render()
    configure(bpy.context.scene.render, **output)
    scenes.add("Something new")
    cycles.assert_matches(Picker.from_camera().pick_image(), reference)


def test_view_layer_that_is_not_used_for_rendering():
    scenes.cube(), scenes.camera()
    bpy.context.view_layer.use = False
    cycles.assert_matches(Picker.from_camera().pick_image())


def test_scene_with_a_sequencer_strip():
    scenes.cube(), scenes.camera()
    strips = bpy.context.scene.sequence_editor_create().strips
    length = {"length": 9} if bpy.app.version >= (5, 0) else {"frame_end": 10}
    strips.new_effect("Colour", "COLOR", 1, 1, **length)
    cycles.assert_matches(Picker.from_camera().pick_image())


def test_fog_is_no_surface():
    scenes.monkey(), scenes.camera()
    reference, picker = cycles.render(), Picker.from_camera()
    fog = scenes.material("Fog")
    scenes.cube("Fog", scale=(3, 3, 3)).data.materials.append(fog)
    assert scenes.names(picker.pick_image()) == {"Fog"}
    nodes, links = fog.node_tree.nodes, fog.node_tree.links
    output = next(each for each in nodes if each.type == "OUTPUT_MATERIAL")
    links.remove(output.inputs["Surface"].links[0])
    links.new(nodes.new("ShaderNodeVolumeScatter").outputs[0], output.inputs["Volume"])
    cycles.assert_matches(picker.pick_image(), reference)


def test_render_geometry_needs_no_camera_for_cast_rays():
    scenes.cube(hide_viewport=True)
    assert scenes.down(Picker(render=True)).face == scenes.TOP
    assert scenes.down(Picker()) is None


@pytest.mark.skipif(bpy.app.version >= (5, 0), reason="materials always use their nodes")
def test_volume_material_with_its_nodes_off_is_a_surface():
    cube, _ = scenes.cube(), scenes.camera_above()
    material = bpy.data.materials.new("Fog")
    material.use_nodes = True
    cube.data.materials.append(material)
    tree = material.node_tree
    output = tree.get_output_node("ALL")
    tree.links.remove(output.inputs["Surface"].links[0])
    tree.links.new(tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], output.inputs["Volume"])
    picker = Picker.from_camera()
    assert picker.pick(scenes.CENTRE) is None
    material.use_nodes = False
    assert picker.pick(scenes.CENTRE).object == cube


def instancer_with_child(kind="VERTS"):
    parent = scenes.plane(instance_type=kind)
    props = scenes.collection("Props")
    return parent, scenes.cube(parent=parent, scale=(0.3,) * 3, location=(0, 0, 0.5), into=props)


@pytest.mark.parametrize("kind", ["VERTS", "FACES"])
def test_instanced_children_are_not_evaluated_apart_and_show_only_as_instances(kind, monkeypatch):
    (parent, _), _ = instancer_with_child(kind), scenes.camera()
    scenes.keyframe(parent, "location", {1: (0, 0, 0), 5: (1, 0, 0)})
    bpy.context.scene.frame_set(2)
    picker = Picker.from_camera()
    picker.pick(scenes.CENTRE)
    monkeypatch.setattr("raypick.scene.snapshot.read.evaluate_privately", None)
    bpy.context.scene.frame_set(3)
    cycles.assert_matches(picker.pick_image())


def hidden_but_read_by_another(_, child):
    modify(child, "SUBSURF")
    scenes.keyframe(child, "hide_render", {1: True})
    modify(bpy.data.objects["Suzanne"], "SHRINKWRAP", target=child)


def hidden_with_a_shape_key(_, child):
    child.shape_key_add()
    configure(child.shape_key_add(), value=1).data[7].co = (4, 4, 4)
    scenes.keyframe(child, "hide_render", {1: True})


def keyed_in_a_background_scene(parent, child):
    scenes.keyframe(child, "hide_render", {1: True})
    backdrop = bpy.context.scene.background_set = bpy.data.scenes.new("Backdrop")
    for each in parent, child:
        each.users_collection[0].objects.unlink(each)
        backdrop.collection.objects.link(each)


def keyed_in_a_disabled_collection(_, child):
    scenes.keyframe(child, "hide_render", {1: False})
    child.users_collection[0].hide_render = True


@pytest.mark.parametrize(
    "edit",
    [
        lambda _, child: configure(child, hide_render=True),
        lambda _, child: scenes.keyframe(child, "hide_render", {1: True}),
        lambda _, child: scenes.keyframe(
            configure(child, hide_render=True), "scale", {1: (1, 1, 1)}
        ),
        keyed_in_a_disabled_collection,
        keyed_in_a_background_scene,
        hidden_but_read_by_another,
        hidden_with_a_shape_key,
        lambda _, child: (
            modify(child, "SUBSURF"),
            scenes.keyframe(child, "hide_render", {1: True}),
        ),
        lambda _, child: (modify(child, "SUBSURF"), keyed_in_a_disabled_collection(_, child)),
        lambda _, child: configure(child, hide_viewport=True),
        lambda _, child: child.hide_set(True),
        lambda _, child: configure(child.users_collection[0], hide_render=True),
        lambda _, child: configure(child.users_collection[0], hide_viewport=True),
        lambda _, child: modify(child, "SUBSURF", levels=0, render_levels=2),
        lambda _, child: configure(child, parent=None),
        lambda _, child: scenes.sphere(parent=child, location=(0, 0, 3)),
        lambda parent, _: scenes.sphere(parent=parent, hide_viewport=True),
        lambda parent, _: configure(parent, instance_type="NONE"),
        lambda parent, _: configure(parent, show_instancer_for_render=False),
        lambda parent, _: configure(parent, hide_render=True),
        lambda parent, _: parent.hide_set(True),
    ],
)
def test_instanced_children_that_a_render_shows_otherwise(edit):
    (parent, child), _ = instancer_with_child(), scenes.camera()
    scenes.monkey(location=(0, 0, -2))
    picker = Picker.from_camera()
    picker.pick_image()
    edit(parent, child)
    cycles.assert_matches(picker.pick_image())
