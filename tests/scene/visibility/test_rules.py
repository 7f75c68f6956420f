"""Which objects and faces a picker takes, before any alpha."""

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
import shaders
from raypick import Picker
from scenes import CENTRE, configure, down
from shaders import Shader


def by_collections(chair):
    for x in -2, 2:
        scenes.instance(chair.users_collection[0], location=(x, 0, 0))


def by_nodes(chair):
    nodes = scenes.Nodes(scenes.mesh([(-2, 0, 0), (2, 0, 0)], []))
    source = nodes.object_info(chair, as_instance=True)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=source))


HIDE = {
    "unlinked": lambda chair: bpy.context.scene.collection.children.unlink(*chair.users_collection),
    "excluded": lambda chair: scenes.configure(
        scenes.layer_collection(*chair.users_collection), exclude=True
    ),
}


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("hidden", HIDE)
@pytest.mark.parametrize("instance", [by_collections, by_nodes])
def test_50_an_object_shown_only_by_instances_stands_for_them(instance, hidden, render):
    chair = scenes.cube("Chair", into=scenes.collection(), scale=(0.5,) * 3)
    instance(chair), HIDE[hidden](chair), scenes.camera_above()
    image = Picker.from_camera(render=render).pick_image()
    assert image.objects == (chair,)
    scenes.plane("Floor", size=9, location=(0, 0, -2))
    again = Picker.from_camera(render=render, objects=image.objects).pick_image()
    assert again[32, 48] is None
    np.testing.assert_array_equal(again.distance, image.distance)


def test_50_a_source_that_the_camera_does_not_see_is_no_phantom_either():
    chair = scenes.cube("Chair", into=scenes.collection(), scale=(0.5,) * 3)
    by_collections(chair), scenes.camera_above()
    scenes.layer_collection(*chair.users_collection).indirect_only = True
    hits = Picker.from_camera(objects=[chair]).pick_image()
    assert (hits[32, 48], len(hits.instancers)) == (None, 2)


def test_56_the_engine_decides_on_back_faces():
    ball, scene = scenes.sphere(subdivisions=3), bpy.context.scene
    ball.data.materials.append(scenes.material("Skin"))
    ball.data.materials.append(scenes.material("Outline", use_backface_culling=True))
    scenes.modify(
        ball, "SOLIDIFY", thickness=0.2, offset=1, use_flip_normals=True, material_offset=1
    )
    scenes.camera_above()
    picker = Picker.from_camera()
    scene.render.engine = "CYCLES"
    hull = picker.pick_image()
    cycles.assert_matches(hull)
    assert (hull.material_index[hull.hit] == 1).all()

    scene.render.engine = shaders.EEVEE
    toon = picker.pick_image()
    ball.modifiers.clear()
    bare = picker.pick_image()
    np.testing.assert_array_equal(toon.hit, hull.hit)
    np.testing.assert_array_equal(toon.material_index == 0, bare.hit)
    assert (toon.material_index == 1).sum() > 50


def test_workbench_culls_by_the_scene_s_switch():
    scenes.plane(rotation_euler=(np.pi, 0, 0))
    scene, picker = bpy.context.scene, Picker(render=True)
    scene.render.engine = "BLENDER_WORKBENCH"
    assert down(picker)
    scene.display.shading.show_backface_culling = True
    assert down(picker) is None


@pytest.mark.parametrize("alpha", [None, 0.8])
def test_57_of_two_faces_back_to_back_the_one_that_faces_the_ray_is_hit(alpha):
    corners = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
    card = scenes.mesh(corners * 2, [(0, 1, 2, 3), (7, 6, 5, 4)], rotation_euler=(0.3, 0.2, 0.1))
    if alpha:
        s = Shader(card)
        s.alpha(s.math("ADD", s("NewGeometry", out="Backfacing"), alpha))
    for face, height in (0, 6), (1, -6):
        scenes.camera((0.3, 0.5, height))
        picker = Picker.from_camera()
        image = picker.pick_image()
        assert set(image.face[image.hit]) == {face}
        assert [hit.face for hit in picker.pick_all(CENTRE)] == [face, 1 - face]


def by_set_material(cube, fog):
    nodes = scenes.Nodes(cube)
    nodes.output(nodes("SetMaterial", nodes.input, Material=fog))


def with_an_unused_slot(cube, fog):
    cube.data.materials.append(fog), cube.data.materials.append(None)


def but_for_the_bottom(cube, fog):
    with_an_unused_slot(cube, fog)
    cube.data.polygons[scenes.BOTTOM].material_index = 1


def overridden(cube, fog):
    cube.data.materials.append(fog)
    bpy.context.view_layer.material_override = scenes.material("Clay")


@pytest.mark.parametrize(
    ("assign", "height"),
    [(by_set_material, -3), (with_an_unused_slot, -3), (but_for_the_bottom, -1), (overridden, 1)],
)
def test_58_volumes_are_judged_face_by_face(assign, height):
    bpy.data.objects.remove(shaders.card())
    assign(scenes.cube(), Shader().fog().material)
    picker = Picker.from_camera()
    assert picker.pick(CENTRE).location.z == pytest.approx(height)
    bpy.context.scene.cycles.volume_bounces = 0
    cycles.assert_matches(picker.pick_image(), cycles.render_materials())
    space, middle = scenes.viewport_above()
    space.shading.type = "RENDERED"
    assert Picker.from_viewport().pick(middle).location.z == pytest.approx(height)


@pytest.mark.parametrize(("by_view", "by_distance"), [(False, True), (True, False), (True, True)])
def test_60_cycles_culling(by_view, by_distance):
    scene, picker = bpy.context.scene, Picker(render=True)
    scene.render.engine, scene.render.use_simplify = "CYCLES", True
    places = {"Near": (0, 0, 6), "Far": (1, 0, 0), "Beside": (4, 0, 8), "Lost": (30, 0, 0)}
    cubes = [scenes.cube(name, location=at, scale=(0.3,) * 3) for name, at in places.items()]
    scenes.cube("Exempt", location=(-2, 0, -5)), scenes.camera_above()

    def present():
        return {name for name, (x, y, _) in places.items() if down(picker, x, y)}

    assert present() == set(places)
    for each in scene, *cubes:
        configure(each.cycles, use_camera_cull=by_view, use_distance_cull=by_distance)
    scene.cycles.distance_cull_margin = 6
    assert present() == {"Near", *["Far"] * by_view, *["Beside"] * by_distance}
    cycles.assert_matches(Picker.from_camera().pick_image())
    scene.camera.location.z = 5
    assert "Far" in present()
    scene.render.engine = shaders.EEVEE
    assert present() == set(places)


def test_60_a_view_layer_without_surfaces():
    scenes.cube(), scenes.camera_above()
    picker = Picker.from_camera()
    assert picker.pick(CENTRE)
    bpy.context.view_layer.use_solid = False
    assert not cycles.render_materials().hit.any()
    assert (picker.pick(CENTRE), down(picker)) == (None, None)
    assert down(Picker())


def test_cast_rays_meet_what_is_hidden_only_from_the_camera():
    cube, _ = scenes.cube(visible_camera=False), scenes.camera_above()
    picker = Picker.from_camera()
    assert (picker.pick(CENTRE), down(picker).object) == (None, cube)
    for ray in "diffuse", "glossy", "transmission", "volume_scatter", "shadow":
        setattr(cube, f"visible_{ray}", False)
    assert down(picker) is None


@pytest.mark.parametrize("setting", ["is_holdout", "is_shadow_catcher"])
def test_holdouts_and_shadow_catchers_are_surfaces(setting):
    shaders.card(**{setting: True})
    assert Picker.from_camera().pick(CENTRE).object_name == "Card"
