"""Point clouds and hair, against Cycles and through every query."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest

import cycles_reference
import hair_scenes
import scenes
from raypick import Picker
from raypick.scene.snapshot import particle_hair

DOWN = (0, 0, -1)
ACROSS = [[(-2, 0.2, 1), (0, 0.2, 1), (0.5, 0.2, 1), (2, 0.2, 1)]]


def assert_points_match():
    hits = Picker.from_camera().pick_image()
    assert (hits.kind == 1).sum() > 100
    reference = cycles_reference.render()
    cycles_reference.assert_matches(hits, reference, allowed=6)
    return hits, reference


def assert_hair_matches(radius):
    """A ribbon lies in the middle of the round hair, where Cycles also draws the nearest."""
    hits, reference = Picker.from_camera().pick_image(), cycles_reference.render()
    covered = (hits.kind == 2).sum()
    apart = np.linalg.norm(hits.location - reference.location, axis=-1) > 3 * radius
    wrong = (hits.hit != reference.hit) | (reference.hit & apart)
    assert covered > 100
    assert wrong.sum() <= 0.15 * covered, f"{wrong.sum()} of {covered}"


def node_points(target, radius=0.2, as_instances=False):
    nodes = scenes.Nodes(target)
    points = nodes("MeshToPoints", nodes.input, Radius=radius)
    if as_instances:
        points = nodes("InstanceOnPoints", nodes("MeshLine", 3), Instance=points, Scale=(1, 0.6, 1))
    nodes.output(points)
    return target


def instanced(*objects):
    group = scenes.collection(linked=False)
    for each in objects:
        bpy.context.scene.collection.objects.unlink(each)
        group.objects.link(each)
    scenes.instance(group, location=(1, 1, 0), scale=(0.5, 0.5, 0.5))
    scenes.instance(group, location=(-1, -1, 0), rotation_euler=(0.3, 0, 1), scale=(-0.7, 0.7, 0.7))


def odd_radii():
    cloud = hair_scenes.random_cloud()
    radii = cloud.data.attributes["radius"].data
    radii[0].value, radii[1].value, radii[2].value = -0.5, 0.0, 30.0  # the camera is in the last


POINTS = {
    "cloud": hair_scenes.random_cloud,
    "uneven scale": lambda: hair_scenes.random_cloud(scale=(2, 0.5, 1), rotation_euler=(1, 2, 3)),
    "no radii": lambda: hair_scenes.point_cloud(
        np.indices((4, 4, 2)).reshape(3, -1).T / 40, scale=(20,) * 3
    ),
    "odd radii": odd_radii,
    "nodes": lambda: node_points(scenes.sphere()),
    "node instances": lambda: node_points(scenes.sphere(), 0.1, as_instances=True),
    "collection instances": lambda: instanced(hair_scenes.random_cloud()),
}


@pytest.mark.parametrize("make", POINTS.values(), ids=POINTS)
def test_points_are_where_cycles_has_them(make):
    make()
    scenes.plane(size=3, location=(0, 0, -0.5))
    scenes.camera()
    assert_points_match()


def test_normals_are_those_of_cycles():
    hair_scenes.random_cloud()
    scenes.camera()
    hits, reference = assert_points_match()
    both = hits.hit & ~cycles_reference.differing(hits, reference)
    assert np.median(abs(hits.normal - reference.normal)[both]) < 1e-3


def curves_of_type(kind, cyclic=False):
    data = hair_scenes.random_curves().data
    data.set_types(type=kind)
    data.attributes.new("cyclic", "BOOLEAN", "CURVE").data.foreach_set("value", [cyclic] * 40)


def curves_in_shape(**settings):
    hair_scenes.random_curves()
    scenes.configure(bpy.context.scene.cycles_curves, **settings)


def emitter(hidden=False, **settings):
    made = scenes.plane("Emitter", size=2, rotation_euler=(0.2, 0, 0.5), location=(0.3, 0, 0))
    made.show_instancer_for_render = made.show_instancer_for_viewport = not hidden
    hair_scenes.particle_hair(made, **settings)
    return made


CHILDREN = {"count": 8, "rendered_child_count": 6, "child_percent": 2, "child_radius": 0.6}
HAIR = {
    "curves": hair_scenes.random_curves,
    "thin": lambda: hair_scenes.random_curves(100, root=0.003, tip=0.003),
    "uneven scale": lambda: hair_scenes.random_curves(scale=(0.6, 1, 1.4)),
    "poly, cyclic": lambda: curves_of_type("POLY", cyclic=True),
    "bezier": lambda: curves_of_type("BEZIER"),
    "3D curves": lambda: curves_in_shape(shape="THICK"),
    "not subdivided": lambda: curves_in_shape(subdivisions=0),
    "instanced": lambda: instanced(hair_scenes.random_curves()),
    "particles": emitter,
    "hidden emitter": lambda: emitter(True, shape=0.6, tip_radius=0.3, use_close_tip=False),
    "children": lambda: emitter(child_type="SIMPLE", shape=-0.7, **CHILDREN),
    "cut, kinked children": lambda: emitter(
        child_type="INTERPOLATED", kink="SPIRAL", kink_amplitude=0.3, child_length=0.6, **CHILDREN
    ),
    "instanced emitter": lambda: instanced(emitter(radius_scale=0.15)),
}


@pytest.mark.parametrize("make", HAIR.values(), ids=HAIR)
def test_hair_is_where_cycles_has_it(make):
    make()
    scenes.camera()
    assert_hair_matches(0.06)


@pytest.mark.parametrize("render", [False, True])
def test_case_59_points_and_hair_hide_the_floor(render):
    floor = scenes.plane("Floor", size=5)
    cloud = hair_scenes.point_cloud([(3, 3, 1), (1, 2, 1)], 0.5)
    hair = hair_scenes.curves([[(-3, -3, 1), (-3, -2, 1)], *ACROSS], 0.25)
    picker = Picker(render=render)
    for place, target, kind, height in (
        ((1, 2), cloud, "POINT", 1.5),
        ((0, 0.2), hair, "CURVE", 1.25),
    ):
        hit, behind = picker.cast_all((*place, 10), DOWN)
        assert (hit.object, hit.kind, hit.element, hit.instancer) == (target, kind, 1, None)
        assert hit.face is hit.evaluated_face is hit.triangle is hit.barycentric is hit.uv is None
        np.testing.assert_allclose([hit.location, hit.local_location], [(*place, height)] * 2)
        np.testing.assert_allclose(hit.normal, (0, 0, 1), atol=1e-6)
        assert hit.vertex is hit.edge is hit.vertex_location is None
        assert hit.smooth_normal == hit.normal
        assert np.isnan(hit.attribute("UVMap")).all()
        assert f"{kind.lower()} 1" in repr(hit)
        assert (behind.object, behind.kind, behind.element, behind.face) == (floor, "FACE", None, 0)
        assert picker.occluded([(*place, 0.1), (4, -4, 0.1)], (0, 0, 1)).tolist() == [True, False]
        assert picker.cast(hit.location, DOWN).object == floor
        assert scenes.down(Picker(render=render, exclude=[target]), *place).object == floor


def test_a_click_and_a_batch_agree_layer_by_layer(each_search):
    hair_scenes.random_cloud(60, scale=(1, 1, 0.5))
    hair_scenes.random_curves(root=0.2, tip=0.1)
    emitter()
    scenes.camera()
    picker = Picker.from_camera()
    layers = [picker.pick_image()]
    layers += [layers[0].behind(), layers[0].behind().behind()]
    assert set(layers[1].kind.ravel()) == {-1, 0, 1, 2}
    first, swept = layers[0], layers[0].kind > 0
    np.testing.assert_array_equal(first.smooth_normal[swept], first.normal[swept])
    np.testing.assert_array_equal(first.vertex >= 0, first.kind == 0)
    np.testing.assert_array_equal(np.isfinite(first.attribute("UVMap")[..., 0]), first.kind == 0)
    for y, x in np.argwhere(layers[0].hit)[::23].tolist():
        clicked = picker.pick_all((x, y))
        assert picker.pick((x, y)) == clicked[0]
        assert len({(hit.object, hit.face, hit.element) for hit in clicked}) == len(clicked)
        for hits, hit in zip(layers, [*clicked, None, None], strict=False):
            assert hits[y, x] == hit
            for name in (
                ("element", "triangle", "face", "distance", "normal", "local_location")
                if hit
                else ()
            ):
                value = getattr(hit, name)
                np.testing.assert_array_equal(
                    getattr(hits, name)[y, x], -1 if value is None else value
                )


def test_what_is_visible():
    floor = scenes.plane("Floor", size=1)
    cloud = hair_scenes.point_cloud([(0, 0, 3)], 2)
    hair_scenes.curves([[(0, 0, -1), (0.2, 0, -1)]], name="Buried")
    fine = hair_scenes.curves([[(3, 0, 0), (3, 0.1, 0)]], 1e-4, name="Fine")
    scenes.camera_above()
    picker = Picker.from_camera()
    assert picker.visible_objects() == [cloud, fine]
    assert {each: faces.tolist() for each, faces in picker.visible_faces().items()} == {
        cloud: [],
        fine: [],
    }
    assert picker.project([(0, 0, 0), (0, 0, 5)])[1].tolist() == [False, True]
    assert "point 0" in repr(picker.explain(scenes.CENTRE))
    bpy.context.view_layer.use_strand, cloud.hide_render = False, True
    assert picker.visible_objects() == [floor]


def test_what_has_no_surface_is_not_hit():
    scenes.add("No curves", bpy.data.hair_curves.new("None"))
    scenes.add("No points", bpy.data.pointclouds.new("None"))
    hair_scenes.curves([[(0, 0, 0)]], 1)
    hair_scenes.curves([[(0, 0, 0), (np.nan, 0, 0)]], 1)
    hair_scenes.point_cloud([(0, 0, 0)], 1, scale=(1, 1, 0))
    emitter().scale = (0, 0, 0)
    scenes.tube().data.bevel_depth = 0
    scenes.camera()
    assert Picker.from_camera().visible_objects() == []


def test_hair_shares_its_emitters_instance_and_has_its_own_material():
    made = emitter(count=5)
    for name in "Skin", "Fur":
        made.data.materials.append(scenes.material(name))
    hair_scenes.particle_hair(made, count=7, material=2)
    scenes.camera()
    hits = Picker.from_camera().pick_image()
    assert [each.pixels for each in hits.instances] == [hits.hit.sum()]
    names = {(hit.element, hit.material_name) for hit in hits[hits.kind == 2]}
    assert names == {(index, "Skin" if index < 5 else "Fur") for index in range(12)}


def test_the_points_of_nodes_belong_to_their_object():
    target = node_points(scenes.mesh([(0.1, 0.2, 0)], []))
    hit = scenes.down(Picker())
    assert (hit.object, hit.instancer, hit.kind, hit.element) == (target, None, "POINT", 0)


@pytest.mark.parametrize("hidden", [False, True])
def test_viewports_and_renders_have_their_own_children(hidden):
    made = emitter(hidden, child_type="SIMPLE", **CHILDREN)
    settings = made.particle_systems[0].settings
    scenes.camera()
    shown, rendered = (Picker.from_camera(render=each) for each in (False, True))

    def counts():
        return [picker.pick_image().element.max() + 1 for picker in (shown, rendered)]

    assert counts() == [16, 48]
    settings.use_parent_particles, settings.rendered_child_count = True, 3
    assert counts() == [24, 24]
    settings.display_method = "NONE"
    assert counts() == [0, 24]
    made.modifiers[0].show_render = False
    assert counts() == [0, 0]


@pytest.mark.parametrize("render", [False, True])
def test_a_kept_picker_follows_edits(render, monkeypatch):
    cloud, hair = hair_scenes.point_cloud([(0, 0, 3)], 0.3), hair_scenes.random_curves()
    made, other = emitter(), scenes.cube(location=(0, 0, -3))
    settings, scene = made.particle_systems[0].settings, bpy.context.scene
    scenes.camera()
    picker = Picker.from_camera(render=render)
    edits = [
        (cloud, "location", (0, 0, -2)),
        (cloud.data.attributes["radius"].data[0], "value", 0.6),
        (hair.data.points[1], "radius", 0.5),
        (hair, "scale", (1, 1, 2)),
        (made, "location", (0, 1, 0)),
        (settings, "root_radius", 2),
        (settings, "shape", 0.5),
        (settings, "render_step" if render else "display_step", 0),
        *[(scene.cycles_curves, "subdivisions", 0)] * render,
    ]
    before = picker.pick_image().distance
    for owner, name, value in edits:
        setattr(owner, name, value)
        after = picker.pick_image().distance
        assert not np.array_equal(before, after), name
        before = after

    monkeypatch.delattr(particle_hair, "_read_paths")  # which is slow, and not needed
    other.location.z = -2
    assert not np.array_equal(before, picker.pick_image().distance)


def test_a_viewport_that_draws_lines_is_picked_along_them():
    scenes.plane("Floor", size=5)
    hair = hair_scenes.curves(ACROSS, 0.5)
    space, (x, y) = scenes.viewport_above()
    picker, render = Picker.from_viewport(), bpy.context.scene.render

    def names():
        pixels = [(x, y + offset) for offset in (0, 0.7, 3)]
        assert list(picker.pick_many(pixels * 4))[:3] == list(map(picker.pick, pixels))
        return [picker.pick(pixel).object_name for pixel in pixels]

    for space.region_3d.view_perspective in "PERSP", "ORTHO":
        assert names() == ["Hair", "Hair", "Floor"]
    assert scenes.down(picker, y=0.6).object == hair
    render.hair_type = "STRIP"
    assert names() == ["Hair"] * 3
    render.hair_type, render.engine, space.shading.type = "STRAND", "CYCLES", "RENDERED"
    assert names() == ["Hair"] * 3


CLICKS = """
import sys, bpy, hair_scenes, raypick, scenes
raypick.register()
scenes.empty_scene()
_, pixel = scenes.viewport_above()
hair = hair_scenes.curves([[(-2, 0.2, 1), (2, 0.2, 1)]], 0.1)
cloud = hair_scenes.point_cloud([(0.1, 0.2, 3)] * 5000, 0.1)
for top in cloud, hair:
    for _ in range(20):
        bpy.ops.view3d.raypick_select(location=[round(each) for each in pixel])
    assert bpy.context.selected_objects == [top]
    top.hide_set(True)
assert "numba" not in sys.modules
raypick.unregister()
"""


def test_a_click_selects_the_object_and_never_imports_numba():
    subprocess.run(
        [sys.executable, "-c", CLICKS], cwd=Path(__file__).parent, check=True, timeout=120
    )
