"""`visible_faces` and `project`."""

import bpy
import cv2
import numpy as np
import pytest

import cycles_reference as cycles
import depsgraph_reference as brute_force
import scenes
from raypick import Picker, View
from scenes import TOP, modify


def by_name(visible):
    return {each.name: faces.tolist() for each, faces in visible.items()}


def inside(polygon, pixels, margin):
    outline = np.float32(polygon)
    return np.array(
        [cv2.pointPolygonTest(outline, each, True) > margin for each in pixels.tolist()]
    )


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_every_face_that_cycles_shows_and_none_that_is_hidden(kind):
    monkey, ball = scenes.monkey(pass_index=1), scenes.sphere(location=(0.9, -1, 0.4), pass_index=2)
    modify(monkey, "SUBSURF", render_levels=1)
    scenes.cube("Inside", scale=(0.3,) * 3, location=ball.location)
    scenes.cube("Behind the eye", location=(2, -12, 2)), scenes.cube("Aside", location=(20, 0, 0))
    cycles.paint_faces(monkey, ball)
    scenes.camera((1, -6, 1), type=kind)
    visible, same_size = Picker.from_camera().visible_faces(), cycles.render()
    bpy.context.scene.render.resolution_percentage = 800
    fine = cycles.render()
    assert set(visible) == {monkey, ball}
    for each, faces in visible.items():
        least, most = (set(r.face[r.pass_index == each.pass_index]) for r in (same_size, fine))
        assert least <= set(faces)
        assert len(set(faces) - most) <= 2
        assert (np.diff(faces) > 0).all()


def test_dense_convex_mesh_shows_exactly_its_front():
    sphere, eye = scenes.sphere(subdivisions=6), scenes.camera().location
    facing = np.array([face.normal.dot(eye - face.center) for face in sphere.data.polygons])
    seen = np.isin(np.arange(len(facing)), Picker.from_camera().visible_faces()[sphere])
    assert seen[facing > 1e-3].all()
    assert not seen[facing < -1e-3].any()


@pytest.mark.parametrize(
    "area",
    [
        [(30, 20), (60, 20), (60, 41), (30, 41)],
        [(25.3, 10), (48, 30.2), (70, 9), (66, 55), (30, 50.7)],
        [(-500, -500), (45, -500), (45, 30), (-500, 30)],
        [(47.1, 31.1), (47.9, 31.1), (47.9, 31.9), (47.1, 31.9)],
    ],
    ids=["box", "concave", "past the edge", "between pixels"],
)
@pytest.mark.parametrize("winding", [1, -1])
def test_area_holds_faces_smaller_than_a_pixel_without_speckles(area, winding):
    grid = scenes.grid(cuts=150, size=1.5, rotation_euler=(0.2, 0.1, 0.3))
    scenes.camera_above()
    picker = Picker.from_camera()
    seen = np.isin(np.arange(150**2), picker.visible_faces(area[::winding])[grid])
    pixels, _ = picker.project([grid.matrix_world @ face.center for face in grid.data.polygons])
    assert seen[inside(area, pixels, 0.1)].all()
    assert not seen[~inside(area, pixels, -0.3)].any()


def test_area_within_one_large_face_or_beside_everything():
    scenes.cube(), scenes.camera_above()
    picker = Picker.from_camera()
    assert by_name(picker.visible_faces([(45, 30), (49, 30), (47, 34)])) == {"Cube": [TOP]}
    assert picker.visible_faces([(0, 0), (9, 0), (0, 9)]) == {}
    assert picker.visible_faces([(200, 0), (300, 0), (200, 90)]) == {}


def test_instances_add_to_their_source_and_faceless_surfaces_only_hide():
    source = scenes.cube(into=scenes.collection(linked=False), scale=(0.5,) * 3)
    for x, height in (-2, 1), (2, -1):
        scenes.instance(source.users_collection[0], location=(x, 0, 0), scale=(1, 1, height))
    modify(scenes.cube("Remeshed", scale=(0.5,) * 3), "REMESH")
    scenes.plane("Covered", size=0.2, location=(0, 0, -1))
    scenes.camera_above(type="ORTHO")
    picker = Picker.from_camera()
    assert [each.name for each in picker.visible_objects()] == ["Empty", "Empty.001", "Remeshed"]
    visible = by_name(picker.visible_faces())
    assert {name: faces for name, faces in visible.items() if faces} == {"Cube": [4, 5]}


def test_object_seen_only_between_pixel_centres_is_visible():
    speck = scenes.cube("Speck", scale=(1e-4,) * 3, location=(0.1, 0.2, 1))
    floor, _ = scenes.plane("Floor"), scenes.camera_above()
    scenes.add("Covered", speck.data, scale=speck.scale, location=(0.1, 0.2, -1))
    picker = Picker.from_camera()
    assert scenes.names(picker.pick_image()) == {"Floor"}
    assert picker.visible_objects() == list(picker.visible_faces()) == [floor, speck]


def test_viewport_s_culling_and_clipping_apply_to_small_faces():
    scenes.grid("Lid", cuts=9, size=1e-3, location=(0, 0, 1), rotation_euler=(np.pi, 0, 0))
    scenes.grid("Clipped", cuts=9, size=1e-3, location=(0, 0, 3))
    scenes.grid("Floor", cuts=9, size=1e-3)
    space, (x, y) = scenes.viewport_above()
    space.shading.show_backface_culling = True
    scenes.clip_viewport((-5, -5, -1), (5, 5, 2))
    area = [(x - 60, y - 60), (x + 60, y - 60), (x + 60, y + 60), (x - 60, y + 60)]
    assert by_name(Picker.from_viewport().visible_faces(area)) == {"Floor": list(range(81))}


@pytest.mark.parametrize("source", ["PERSP", "ORTHO", "viewport"])
@pytest.mark.parametrize("offset", [0, 100])
def test_project_undoes_pick(source, offset):
    scenes.monkey(location=(offset, 0, 0), scale=(3, -2, 2))
    if source == "viewport":
        scenes.viewport()["area"].spaces.active.region_3d.view_location = (offset, 0, 0)
        picker = Picker.from_viewport()
    else:
        scenes.camera((offset + 2, -9, 2), (offset, 0, 0), type=source, shift_x=0.1)
        picker = Picker.from_camera()
    pixels = np.random.default_rng(0).uniform(0, np.subtract(picker.view.size, 1), (3000, 2))
    hits = picker.pick_many(pixels)
    projected, visible = picker.project(hits.location[hits.hit])
    assert len(projected) > 50
    assert visible.all()
    assert abs(projected - pixels[hits.hit]).max() < 1e-6
    projected, visible = picker.project([picker.pick(p).location for p in pixels[hits.hit][:50]])
    assert visible.all()
    assert abs(projected - pixels[hits.hit][:50]).max() < 1e-3


def test_project_says_which_points_are_seen():
    scenes.monkey(), scenes.plane(location=(0, 0, -0.5))
    eye = np.array(scenes.camera(clip_start=5, clip_end=10).location)
    points = np.random.default_rng(1).uniform(-4, 4, (600, 3))
    pixels, visible = Picker.from_camera().project(points)
    depths = (points - eye) @ -eye / np.linalg.norm(eye)
    in_view = (
        ((pixels >= -0.5) & (pixels < (95.5, 63.5))).all(axis=1) & (depths > 5) & (depths < 10)
    )
    blocked_at = brute_force.distances(np.tile(eye, (600, 1)), points - eye)
    clear = blocked_at > np.linalg.norm(points - eye, axis=1)
    assert (in_view & ~clear).any()
    assert visible.any()
    np.testing.assert_array_equal(visible, in_view & clear)


def test_point_just_behind_a_surface_is_hidden():
    scenes.plane(), scenes.camera_above()
    _, visible = Picker.from_camera().project([(0, 0, 1e-3), (0, 0, 0), (0, 0, -1e-3)])
    assert visible.tolist() == [True, True, False]


@pytest.mark.parametrize("seed", range(5))
def test_intrinsics_against_opencv(seed):
    random = np.random.default_rng(seed)
    scenes.monkey()
    (fx, fy), (cx, cy) = random.uniform(300, 700, 2), random.uniform(180, 330, 2)
    intrinsics = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    turn, shift = random.normal(size=3), random.normal((0, 0, 5), 0.3)
    pose = np.vstack([np.c_[cv2.Rodrigues(turn)[0], shift], (0, 0, 0, 1)])
    picker = Picker(View.from_intrinsics(intrinsics, pose, (640, 480)))

    pixels = random.integers(0, 480, (500, 2))
    hits = picker.pick_many(pixels)
    points = hits.location[hits.hit]
    by_opencv = cv2.projectPoints(points, turn, shift, intrinsics, None)[0][:, 0]
    assert by_opencv == pytest.approx(pixels[hits.hit], abs=1e-6)
    assert picker.project(points)[0] == pytest.approx(by_opencv, abs=1e-6)
    assert hits.depth[hits.hit] == pytest.approx(points @ pose[2, :3] + shift[2])
