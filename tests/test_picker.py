"""What a picker answers: each field, each way of asking, and that they agree."""

import dataclasses
import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

import cycles_reference as cycles
import depsgraph_reference as brute_force
import scenes
from raypick import Picker, View
from scenes import BOTTOM, CENTRE, TOP, down, modify

INDICES = ["face", "evaluated_face", "triangle", "material_index"]
MEASURES = ["barycentric", "location", "local_location", "normal", "uv", "matrix_world"]


@pytest.fixture(params=["PERSP", "ORTHO"])
def picker(request):
    """Sees a skewed, mirrored, subdivided Suzanne, a text and an instance."""
    scenes.camera((1.3, -5, 1.5), type=request.param, ortho_scale=4)
    parent = scenes.add("Parent", scale=(1.2, 1, 0.8))
    monkey = scenes.monkey(parent=parent, scale=(-1, 0.7, 1.1), rotation_euler=(0.2, 0.3, 0.1))
    modify(monkey, "SUBSURF", render_levels=1)
    for _ in range(3):
        monkey.data.materials.append(None)
    monkey.data.polygons.foreach_set("material_index", [index % 3 for index in range(500)])
    scenes.text(location=(0, 0, -1))
    source = scenes.cube(into=scenes.collection(linked=False), scale=(0.3,) * 3)
    scenes.instance(source.users_collection[0], location=(-1.5, 0, 0.7))
    return Picker.from_camera()


def every_pixel(step):
    return [(x, y) for y in range(0, 64, step) for x in range(0, 96, step)]


def test_fields_describe_one_point_of_the_evaluated_mesh(picker):
    monkey, camera = bpy.data.objects["Suzanne"], bpy.context.scene.camera
    hits = [hit for pixel in every_pixel(4) for hit in picker.pick_all(pixel)]
    hits = [hit for hit in hits if hit.object == monkey]
    mesh = monkey.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert {hit.front_facing for hit in hits} == {False, True}
    for hit in hits:
        triangle, (u, v) = mesh.loop_triangles[hit.triangle], hit.barycentric
        a, b, c = (mesh.vertices[index].co for index in triangle.vertices)
        uv_a, uv_b, uv_c = (mesh.uv_layers[0].uv[index].vector for index in triangle.loops)
        normal = (
            monkey.matrix_world.to_3x3().inverted().transposed() @ triangle.normal
        ).normalized()
        in_view = camera.matrix_world.inverted() @ hit.location
        ray = in_view if camera.data.type == "PERSP" else Vector((0, 0, in_view.z))
        assert (hit.object_name, hit.instancer, hit.instancer_name) == ("Suzanne", None, None)
        assert (hit.instance_id, hit.matrix_world) == (None, monkey.matrix_world)
        assert hit.evaluated_face == triangle.polygon_index
        assert hit.material_index == hit.face % 3
        assert (hit.local_location - (a + u * (b - a) + v * (c - a))).length < 1e-5
        assert (hit.location - monkey.matrix_world @ hit.local_location).length < 1e-5
        assert (hit.uv - (uv_a + u * (uv_b - uv_a) + v * (uv_c - uv_a))).length < 1e-5
        assert (hit.normal - normal).length < 1e-3
        assert hit.front_facing == (normal.dot(camera.matrix_world.to_3x3() @ ray) < 0)
        assert (hit.distance, hit.depth) == pytest.approx((ray.length, -in_view.z), abs=1e-5)


def test_image_fields_are_those_of_cycles(picker):
    hits, reference = picker.pick_image(), cycles.render()
    cycles.assert_matches(hits, reference, allowed=0)
    towards_camera = np.where(hits.front_facing[..., None], hits.normal, -hits.normal)
    assert abs(towards_camera - reference.normal)[hits.hit].max() < 1e-3
    assert abs(hits.depth - reference.depth)[hits.hit].max() < 1e-3


def test_hit_equals_its_row_in_every_batch(picker):
    pixels = every_pixel(3)
    image, many = picker.pick_image(), picker.pick_many(pixels)
    assert scenes.names(many) == {"Suzanne", "Text", "Cube"}
    assert len(many) == len(pixels)
    for row, (x, y) in enumerate(pixels):
        hit = picker.pick((x, y))
        assert hit == image[y, x] == many[row] == [*picker.pick_all((x, y)), None][0]
        assert many.hit[row] == (hit is not None)
        if hit is not None:
            assert many.objects[many.object_index[row]] == hit.object
            assert many.has_face[row] == (hit.face is not None)
            assert many.face[row] == (-1 if hit.face is None else hit.face)
            for name in [*INDICES[1:], *MEASURES, "distance", "depth", "front_facing"]:
                value = math.nan if getattr(hit, name) is None else np.array(getattr(hit, name))
                np.testing.assert_allclose(getattr(many, name)[row], value, atol=1e-6, err_msg=name)
    xs, ys = np.transpose(pixels)
    for name in [*INDICES, *MEASURES, "distance", "depth", "front_facing", "hit", "has_face"]:
        np.testing.assert_array_equal(getattr(image, name)[ys, xs], getattr(many, name), name)


def test_misses_have_their_markers(picker):
    hits = picker.pick_image()
    missed = ~hits.hit
    assert missed.any()
    assert not (hits.has_face | hits.front_facing)[missed].any()
    assert all((getattr(hits, name)[missed] == -1).all() for name in [*INDICES, "object_index"])
    assert all(np.isnan(getattr(hits, name)[missed]).all() for name in MEASURES)
    assert (hits.distance[missed] == math.inf).all()
    assert (hits.depth[missed] == math.inf).all()
    assert hits.location.dtype == hits.distance.dtype == np.float64


@pytest.mark.parametrize("count", [0, 1, 40, 400])
def test_cast_rays_against_brute_force(picker, count):
    origins, directions = brute_force.scattered_rays(count, reach=1.5)
    directions *= np.logspace(-200, 200, count)[:, None]
    picker, given = Picker(), (origins.copy(), directions.copy())
    hits = picker.cast_many(origins, directions)
    np.testing.assert_array_equal((origins, directions), given)
    assert hits.distance == pytest.approx(
        brute_force.distances(*brute_force.scattered_rays(count, 0, 1.5))
    )
    assert np.isnan(hits.depth[hits.hit]).all()
    assert hits.location.shape == (count, 3)
    for row in range(0, count, 9):
        hit = picker.cast(origins[row], directions[row])
        assert hits[row] == hit == [*picker.cast_all(origins[row], directions[row]), None][0]


def test_results_do_not_follow_the_caller_s_arrays():
    scenes.cube(), scenes.camera_above()
    origins, pixels = np.array([[0.1, 0.2, 10]]), np.array([[47.5, 31.5]])
    batches = Picker().cast_many(origins, (0, 0, -1)), Picker.from_camera().pick_many(pixels)
    origins[:], pixels[:] = 0, 0
    for hits in batches:
        assert hits.location[0] == pytest.approx((0.1, 0.2, 1))


def test_hit_is_frozen_and_holds_mathutils_values():
    scenes.cube()
    picker = Picker()
    hit = down(picker)
    assert {type(getattr(hit, name)) for name in ("location", "normal", "uv")} == {Vector}
    assert {type(getattr(hit, name)) for name in INDICES} == {int}
    assert (type(hit.matrix_world), type(hit.front_facing)) == (Matrix, bool)
    with pytest.raises((dataclasses.FrozenInstanceError, AttributeError)):
        hit.face = 0
    with pytest.raises(TypeError):
        hit.location.x = 5


def test_mesh_without_a_uv_map():
    scenes.mesh([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], [(0, 1, 2)])
    assert down(Picker()).uv is None
    assert np.isnan(Picker().cast_many([(0, 0, 1)], [(0, 0, -1)]).uv).all()


def test_pixel_outside_the_view_is_a_miss():
    scenes.plane(size=99), scenes.camera_above()
    picker = Picker.from_camera()
    inside = [(-0.5, -0.5), (95.49, 63.49), (0, 63)]
    outside = [(-0.51, 0), (0, -0.51), (95.5, 0), (0, 63.5), (1e300, 0), (-(10**12), 3)]
    assert [bool(picker.pick(each)) for each in inside + outside] == [True] * 3 + [False] * 6
    assert picker.pick_many(inside + outside).hit.tolist() == [True] * 3 + [False] * 6
    assert picker.pick_all(outside[0]) == []


def test_range_of_a_cast_is_in_world_units():
    scenes.cube(scale=(1, 1, 3))
    picker, ray = Picker(), ((0.1, 0.2, 10), (0, 0, -50))
    for limits, faces in [
        ({}, [TOP, BOTTOM]),
        ({"near": 7.1}, [BOTTOM]),
        ({"far": 12.9}, [TOP]),
        ({"near": 7.1, "far": 12.9}, []),
    ]:
        assert [hit.face for hit in picker.cast_all(*ray, **limits)] == faces
        assert picker.cast_many([ray[0]], [ray[1]], **limits).face[0] == [*faces, -1][0]
    assert picker.cast((0.1, 0.2, 10), (0, 0, 1)) is None


def test_concave_n_gon():
    outline = [(-2, -2), (2, -2), (2, 2), (1, 2), (1, -1), (-1, -1), (-1, 2), (-2, 2)]
    scenes.mesh([(x, y, 0) for x, y in outline], [range(8)]), scenes.camera()
    picker = Picker.from_camera()
    assert down(picker) is None
    assert [down(picker, x, y).face for x, y in [(-1.5, 1.9), (1.5, 1.9), (0, -1.5)]] == [0] * 3
    cycles.assert_matches(picker.pick_image())


def test_meshes_without_a_surface_are_misses():
    scenes.camera_above()
    scenes.mesh([], [], "Empty"), scenes.mesh([(0.1, 0.2, 0)], [], "Point")
    scenes.mesh([(0.1, y, 0) for y in (-1, 0, 1)], [(0, 1, 2)], "Line")
    modify(scenes.mesh([(0.1, 0.2, 1)] * 3, [(0, 1, 2)], "Dot"), "SUBSURF")
    for render in False, True:
        picker = Picker.from_camera(render=render)
        assert down(picker) is None
        assert picker.visible_faces() == {}
        assert not picker.pick_image().hit.any()


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("hidden_by", ["", "eye", "hide_viewport", "hide_render", "exclude"])
def test_objects_are_picked_hidden_or_not(hidden_by, render):
    scenes.camera_above(), scenes.plane("Lid", location=(0, 0, 5))
    outer = scenes.collection("Outer")
    cube = scenes.cube(into=scenes.collection("Inner", parent=outer), location=(0, 0, 2))
    modify(cube, "SUBSURF", subdivision_type="SIMPLE")
    if hidden_by == "eye":
        cube.hide_set(True)
    elif hidden_by:
        setattr(scenes.layer_collection(outer) if hidden_by == "exclude" else cube, hidden_by, True)
    for objects in [cube], outer, (each for each in [cube]):
        hits = Picker.from_camera(render=render, objects=objects).pick_all(CENTRE)
        assert [(hit.object, hit.face, hit.location.z) for hit in hits] == [
            (cube, TOP, pytest.approx(3)),
            (cube, BOTTOM, pytest.approx(1)),
        ]
    assert down(Picker(render=render, objects=[])) is None


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("make", [scenes.cube, scenes.tube, scenes.metaball])
def test_objects_hidden_by_keyframes_still_move(make, render):
    shape = make()
    picker = Picker(render=render, objects=[shape])
    height = down(picker).location.z
    scenes.keyframe(shape, "location", {1: (0, 0, 0), 5: (0, 0, 2)})
    for path in "hide_viewport", "hide_render":
        scenes.keyframe(shape, path, {1: False, 5: True})
    bpy.context.scene.frame_set(5)
    hit = down(picker)
    assert (hit.object, hit.instancer, hit.location.z) == (shape, None, pytest.approx(height + 2))


def test_context_override_chooses_the_scene():
    scenes.cube()
    other, picker = bpy.data.scenes.new("Other"), Picker(render=True)
    modify(scenes.sphere(into=other.collection), "SUBSURF")
    assert down(picker).object_name == "Cube"
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        for hit in down(picker), down(Picker()):
            assert (hit.object_name, hit.face is None) == ("Sphere", False)
    assert down(picker).object_name == "Cube"


def test_objects_bring_their_instances():
    source = scenes.cube(into=scenes.collection(), location=(0, 0, -5))
    empty = scenes.instance(source.users_collection[0], location=(0, 0, 5))
    assert down(Picker(objects=[empty])).instancer == empty
    assert down(Picker(objects=[source])).instancer is None


def test_objects_are_followed_through_renaming_undo_and_deletion():
    scenes.plane("Lid", location=(0, 0, 5))
    props = scenes.collection()
    cube = scenes.cube(into=props)
    pickers = Picker(objects=[cube]), Picker(objects=props)
    cube.name = "Renamed"
    bpy.ops.ed.undo_push(), bpy.ops.ed.undo_push(), bpy.ops.ed.undo()
    assert [down(each).object_name for each in pickers] == ["Renamed"] * 2
    bpy.data.objects.remove(bpy.data.objects["Renamed"])
    scenes.plane("Added", into=bpy.data.collections[0])
    assert down(pickers[0]) is None
    assert down(pickers[1]).object_name == "Added"


def test_view_of_one_s_own():
    scenes.monkey(), scenes.camera()
    camera = Picker.from_camera()
    view, expected = camera.view, camera.pick_image().face
    for origin, rows in ("top-left", expected), ("bottom-left", expected[::-1]):
        own = View(view.view_matrix, view.projection_matrix, view.size, origin=origin)
        np.testing.assert_array_equal(Picker(own).pick_image().face, rows)


def test_explain_shows_the_ray_in_each_space():
    scenes.cube(scale=(2, 4, 3)), scenes.camera_above()
    picker = Picker.from_camera()
    table = str(picker.explain((47.5, 31.5))).lower()
    lines = table.splitlines()
    spaces = ["pixel", "ndc", "view", "world", "local", "hit"]
    rows = [next(line for line in lines if line.lstrip().startswith(each)) for each in spaces]
    assert rows == sorted(rows, key=lines.index)
    assert "47.5" in rows[0]
    assert "10" in rows[3]
    assert "0.05" in rows[4]
    assert "cube" in table
    assert "world" in str(picker.explain((0, 0))).lower()
