"""Scenes that trip pickers up, most of them from public bug reports."""

import math

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import BOTTOM, CENTRE, TOP, configure, down, modify


@pytest.fixture
def cube():
    bpy.ops.mesh.primitive_cube_add()
    return bpy.context.object


@pytest.fixture
def plane():
    """A plane over a floor, with a camera above them."""
    scenes.plane("Floor", size=3)
    scenes.camera_above()
    return scenes.plane(location=(0, 0, 2))


def seen_in_viewport():
    _, middle = scenes.viewport_above()
    return Picker.from_viewport().pick(middle).object_name


def seen_by_camera():
    return Picker.from_camera().pick(CENTRE).object_name


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_subdivided_cube_reports_its_base_face(cube, mode):
    modify(cube, "SUBSURF", levels=2)
    smooth = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(), (0.1, 0.2, 10), (0, 0, -1)
    )[1]
    bpy.ops.object.mode_set(mode=mode)
    hit = down(Picker())
    assert (hit.face, hit.evaluated_face) == (TOP, 80)
    assert hit.location.z == pytest.approx(smooth.z, abs=1e-5)
    assert smooth.z < 0.9


def test_array_copy_reports_its_base_face(cube):
    modify(cube, "ARRAY", count=2)
    hit = down(Picker(), x=2.1)
    assert (hit.face, hit.evaluated_face) == (TOP, 11)


def test_floor_of_a_boolean_pocket_has_no_face(cube):
    cutter = scenes.cube("Cutter", location=(0, 0, 1), scale=(0.5, 0.5, 0.5))
    modify(cube, "BOOLEAN", object=cutter)
    cutter.hide_set(True)
    floor, rim = down(Picker()), down(Picker(), x=0.8)
    assert (floor.object, floor.face, floor.location.z) == (cube, None, pytest.approx(0.5))
    assert rim.face == TOP


def test_remeshed_cube_has_no_face(cube):
    modify(cube, "REMESH", voxel_size=0.3)
    hit = down(Picker())
    assert (hit.object, hit.face) == (cube, None)


def test_curves_object_whose_nodes_output_a_cube():
    curves = scenes.add("Curves", bpy.data.hair_curves.new("Curves"))
    nodes = scenes.Nodes(curves)
    nodes.output(nodes("MeshCube"))
    hit = down(Picker())
    assert (hit.object, hit.face, hit.location.z) == (curves, None, pytest.approx(0.5))


def test_text_object():
    text = scenes.text()
    text.data.body = "I"
    hit = down(Picker(), x=0, y=0)
    assert (hit.object, hit.face, hit.instancer) == (text, None, None)


def test_collection_instance():
    source = scenes.collection(linked=False)
    cube, empty = scenes.cube(into=source), scenes.instance(source)
    hit = down(Picker())
    assert (hit.object, hit.instancer, hit.face) == (cube, empty, TOP)


def test_node_instances_without_a_source_object():
    plane = scenes.plane(size=2)
    nodes = scenes.Nodes(plane)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=nodes("MeshCube")))
    hit = down(Picker(), x=2.1, y=2.2)
    assert (hit.object, hit.instancer, hit.face) == (plane, plane, None)


def test_plane_outside_local_view(plane):
    scenes.enter("OBJECT", bpy.data.objects["Floor"])
    with bpy.context.temp_override(**scenes.viewport()):
        bpy.ops.view3d.localview(frame_selected=False)
    assert seen_in_viewport() == "Floor"


@pytest.mark.parametrize("display", ["WIRE", "BOUNDS"])
def test_plane_drawn_without_faces(plane, display):
    plane.display_type = display
    assert (seen_in_viewport(), seen_by_camera()) == ("Floor", "Plane")


def test_unselectable_plane_is_reported(plane):
    plane.hide_select = True
    assert seen_in_viewport() == "Plane"


def test_flipped_plane_under_backface_culling(plane):
    plane.data.flip_normals()
    assert seen_in_viewport() == "Plane"
    scenes.viewport_above()[0].shading.show_backface_culling = True
    assert seen_in_viewport() == "Floor"


def test_plane_nearer_than_the_clip_start(plane):
    scenes.viewport_above()[0].clip_start = 9
    assert seen_in_viewport() == "Floor"


def test_plane_outside_the_clipping_region(plane):
    scenes.clip_viewport((-5, -5, -1), (5, 5, 1))
    assert seen_in_viewport() == "Floor"


@pytest.mark.parametrize("setting", [{"hide_render": True}, {"visible_camera": False}], ids=str)
def test_plane_that_is_not_rendered(plane, setting):
    configure(plane, **setting)
    assert (seen_by_camera(), seen_in_viewport()) == ("Floor", "Plane")


def test_plane_hidden_by_its_eye_is_rendered(plane):
    plane.hide_set(True)
    assert (seen_by_camera(), seen_in_viewport()) == ("Plane", "Floor")


def test_camera_sees_the_render_level(cube):
    modify(cube, "SUBSURF", levels=1, render_levels=2)
    scenes.camera()
    rendered, drawn = (Picker.from_camera(render=each).pick_image() for each in (True, False))
    assert drawn.evaluated_face.max() < 24 < rendered.evaluated_face.max()
    cycles.assert_matches(rendered)


@pytest.mark.parametrize("subdivided", [False, True])
def test_face_hidden_in_edit_mode(cube, subdivided):
    if subdivided:
        modify(cube, "SUBSURF", levels=2)
    bpy.ops.object.mode_set(mode="EDIT")
    scenes.edit_faces(cube)[TOP].hide_set(True)
    bmesh.update_edit_mesh(cube.data)
    _, middle = scenes.viewport_above()
    for hit in down(Picker()), Picker.from_viewport().pick(middle):
        assert (hit.face, hit.front_facing) == (BOTTOM, False)


def test_orthographic_camera_view(cube):
    scenes.camera_above(type="ORTHO")
    space, middle = scenes.viewport_above()
    space.region_3d.view_perspective = "CAMERA"
    for hit in Picker.from_viewport().pick(middle), Picker.from_camera().pick(CENTRE):
        assert (hit.face, hit.distance) == (TOP, pytest.approx(9))


def test_shifted_portrait_half_size_scaled_camera(cube):
    scenes.camera(shift_x=0.15, shift_y=-0.1).scale = (2, 3, 0.5)
    render = bpy.context.scene.render
    configure(render, resolution_x=129, resolution_y=193, resolution_percentage=50)
    render.pixel_aspect_x = 1.4
    cycles.assert_matches(Picker.from_camera().pick_image())


def test_coplanar_planes():
    planes = {scenes.plane("A"), scenes.plane("B")}
    scenes.camera_above()
    picker = Picker.from_camera()
    both = picker.pick_all(CENTRE)
    assert len(both) == 2
    assert {hit.object for hit in both} == planes
    assert scenes.names(picker.pick_image()) == {both[0].object_name}
    for each in planes:
        each.data.update()
        assert picker.pick(CENTRE).object == both[0].object


@pytest.mark.parametrize(
    ("point", "faces"),
    [((0.5, 0.5), 1), ((0.25, 0.25), 1), ((0.25, 0.75), 1), ((0, 0.5), 2), ((0, 0), 4)],
)
def test_ray_through_a_diagonal_an_edge_or_a_vertex(point, faces):
    scenes.grid(cuts=2)
    scenes.camera((*point, 10), (*point, 0), type="ORTHO")
    picker = Picker.from_camera(size=(1, 1))
    assert picker.pick((0, 0)).distance == 10
    for hits in picker.pick_all((0, 0)), picker.cast_all((*point, 10), (0, 0, -1)):
        assert len(hits) == len({hit.face for hit in hits}) == faces


def test_cube_without_height(cube):
    cube.scale.z = 0
    hit = down(Picker())
    assert (hit.location.z, hit.distance) == (pytest.approx(0), pytest.approx(10))
    assert tuple(abs(np.array(hit.normal))) == pytest.approx((0, 0, 1))


def test_grid_far_from_the_origin():
    grid = scenes.grid(cuts=30, location=(1e6, 1e6, 0))
    origins = np.add([face.center for face in grid.data.polygons], (1e6, 1e6, 10), dtype=float)
    picker = Picker()
    assert picker.cast_many(origins, (0, 0, -1)).face.tolist() == list(range(900))
    assert [picker.cast(each, (0, 0, -1)).face for each in origins] == list(range(900))


def test_tiny_triangle():
    scenes.mesh([(0, 0, 0), (1e-4, 0, 0), (0, 1e-4, 0)], [(0, 1, 2)])
    hit = down(Picker(), x=2e-5, y=3e-5)
    assert (hit.distance, tuple(hit.normal)) == (pytest.approx(10), pytest.approx((0, 0, 1)))


@pytest.mark.parametrize("scale", [(1e-5,) * 3, (-1, 2, 3), (1, 2, -3), (-2, -1, 0.5)], ids=str)
def test_scaled_cube_has_a_unit_outward_normal(cube, scale):
    cube.scale = scale
    hit = down(Picker(), x=0.1 * scale[0], y=0.2 * scale[1])
    assert hit.face == (TOP if scale[2] > 0 else BOTTOM)
    assert tuple(hit.normal) == pytest.approx((0, 0, 1))
    assert hit.front_facing
    assert hit.distance == pytest.approx(10 - abs(scale[2]), abs=1e-9)


@pytest.mark.parametrize("render", [False, True])
def test_kept_picker_follows_a_deforming_mesh(cube, render):
    cube.shape_key_add()
    raised = cube.shape_key_add()
    for point in raised.data:
        point.co.z += 4
    scenes.keyframe(raised, "value", {1: 0, 2: 0.25, 3: 0.5, 4: 1})
    scenes.camera_above()
    picker = Picker.from_camera(render=render)
    for frame, height in [(1, 1), (3, 3), (2, 2), (4, 5), (1, 1)]:
        bpy.context.scene.frame_set(frame)
        assert picker.pick(CENTRE).location.z == pytest.approx(height)
        assert picker.pick_image().location[32, 48, 2] == pytest.approx(height)


def test_project_sees_a_convex_mesh_s_own_vertices():
    sphere = scenes.sphere(subdivisions=3)
    eye = scenes.camera().location
    facing = [face for face in sphere.data.polygons if face.normal.dot(eye - face.center) > 0]
    front = {vertex for face in facing for vertex in face.vertices}
    points = [vertex.co[:] for vertex in sphere.data.vertices]
    _, visible = Picker.from_camera().project([*points, (2 * eye)[:]])
    assert set(np.flatnonzero(visible).tolist()) == front


def test_uv_is_that_of_cycles():
    scenes.monkey()
    scenes.camera((1, -4, 1))
    picker = Picker.from_camera()
    hits, reference = picker.pick_image(), cycles.render()
    cycles.assert_matches(hits, reference, allowed=0)
    assert abs(hits.uv - reference.uv)[reference.hit].max() < 1e-4
    assert tuple(picker.pick(CENTRE).uv) == pytest.approx(reference.uv[32, 48], abs=1e-4)


def test_floor_with_a_hidden_centre_is_visible(plane):
    floor = bpy.data.objects["Floor"]
    assert Picker.from_camera().visible_faces()[floor].tolist() == [0]


@pytest.mark.parametrize(
    ("name", "origin", "direction"),
    [("origin", (math.nan, 0, 10), (0, 0, -1)), ("direction", (0, 0, 10), (0, 0, 0))],
)
def test_nan_origin_and_zero_direction(cube, name, origin, direction):
    with pytest.raises(ValueError, match=name):
        Picker().cast(origin, direction)
    origins, directions = [(0, 0, 10)] * 17 + [origin], [(0, 0, -1)] * 17 + [direction]
    with pytest.raises(ValueError, match=rf"(?=.*{name})(?=.*\b17\b)"):
        Picker().cast_many(origins, directions)


def test_unkeyed_position_survives_a_camera_pick(cube):
    cube.keyframe_insert("location")
    scenes.camera_above()
    bpy.context.view_layer.update()
    cube.location.z = 3
    assert Picker.from_camera().pick(CENTRE).object == cube
    bpy.context.view_layer.update()
    assert cube.location.z == cube.matrix_world.translation.z == 3
