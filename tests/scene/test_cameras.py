"""Blender's cameras, against what Cycles renders through them."""

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker, View
from scenes import configure

PANORAMAS = [
    {"panorama_type": "EQUIRECTANGULAR"},
    {
        "panorama_type": "EQUIRECTANGULAR",
        "longitude_min": 2.5,
        "longitude_max": -1,
        "latitude_min": -0.4,
        "shift_x": 0.3,
    },
    {"panorama_type": "EQUIANGULAR_CUBEMAP_FACE", "shift_y": 0.1},
    {"panorama_type": "MIRRORBALL"},
    {"panorama_type": "FISHEYE_EQUIDISTANT", "fisheye_fov": 4.5, "shift_x": -0.1},
    {"panorama_type": "FISHEYE_EQUISOLID", "clip_start": 2.6, "clip_end": 5},
    {"panorama_type": "FISHEYE_EQUISOLID", "sensor_fit": "VERTICAL", "fisheye_fov": 5},
    {"panorama_type": "FISHEYE_LENS_POLYNOMIAL"},
    {
        "panorama_type": "FISHEYE_LENS_POLYNOMIAL",
        "fisheye_polynomial_k1": 0.1,
        "fisheye_polynomial_k2": -0.001,
        "fisheye_fov": 3,
    },
    {
        "panorama_type": "CENTRAL_CYLINDRICAL",
        "central_cylindrical_range_u_min": -1,
        "central_cylindrical_range_v_max": 3,
        "central_cylindrical_radius": 2,
    },
]
each_panorama = pytest.mark.parametrize("lens", PANORAMAS, ids=lambda lens: lens["panorama_type"])


def in_a_room(**lens):
    """A tilted camera with something to see on every side."""
    scenes.monkey(), scenes.cube("Room", scale=(5, 6, 4))
    camera = scenes.camera((1.3, -2.9, 1.1), **lens)
    camera.rotation_euler.rotate_axis("Z", 0.3)
    return camera


def in_stereo(camera, **settings):
    bpy.context.scene.render.use_multiview = True
    configure(camera.data.stereo, interocular_distance=0.4, convergence_distance=3, **settings)


def render_eye(eye):
    views = bpy.context.scene.render.views
    for view in views:
        view.use = view.name == eye
    reference = cycles.render()
    for view in views:
        view.use = True
    return reference


def assert_shows(picker, reference):
    """The image is the render's, and its points lead back to their pixels."""
    hits = picker.pick_image()
    cycles.assert_matches(hits, reference)
    same = hits.hit & ~cycles.differing(hits, reference)
    assert hits.depth[same] == pytest.approx(reference.depth[same], rel=2e-3)
    pixels, visible = picker.project(hits.location[hits.hit])
    assert abs(pixels - np.argwhere(hits.hit)[:, ::-1]).max() < 1e-5
    assert visible.all()
    for y, x in np.argwhere(hits.hit)[::997].tolist():
        assert picker.pick((x, y)).distance == hits.distance[y, x]


def test_markers_follow_time_remapping():
    """Case 42."""
    scene, _ = bpy.context.scene, scenes.monkey()
    first, second = scenes.camera(), scenes.camera((-3, -4, -1), name="Second")
    for frame, camera in (1, first), (20, second):
        scene.timeline_markers.new(camera.name, frame=frame).camera = camera
    scene.render.frame_map_new = 200
    for frame, camera in (30, first), (39, first), (40, second):
        scene.frame_set(frame)
        assert Picker.from_camera().view == Picker.from_camera(camera).view
        cycles.assert_matches(Picker.from_camera().pick_image())


@each_panorama
def test_panoramas(lens):
    in_a_room(type="PANO", **lens)
    bpy.context.scene.render.pixel_aspect_y = 1.2
    assert_shows(Picker.from_camera(), cycles.render())


@each_panorama
def test_visible_faces_of_a_panorama_are_those_whose_centroids_project_into_the_area(lens):
    scenes.camera((0, 0, 0), (1, 2, 0.5), type="PANO", **lens)
    places = np.random.default_rng(0).normal((1, 2, 0.5), 1.5, (150, 3))
    places *= 3 / np.linalg.norm(places, axis=1)[:, None]
    corners = np.array([(2, 0, 0), (-1, 1, 1), (-1, -1, -1)]) / 1000
    specks = np.array([scenes.mesh(corners, [(0, 1, 2)], location=each) for each in places])
    picker = Picker.from_camera()
    pixels, visible = picker.project(places)
    assert set(picker.visible_faces()) == set(specks[visible])
    inside = visible & ((pixels > (30, 12)) & (pixels < (75, 50))).all(axis=1)
    assert inside.any()
    assert set(picker.visible_faces([(30, 12), (75, 12), (75, 50), (30, 50)])) == set(
        specks[inside]
    )


def test_a_panorama_sees_its_seam_and_its_poles():
    scenes.camera((0, 0, 0), (0, 0, -1), type="PANO", panorama_type="EQUIRECTANGULAR")
    camera = configure(bpy.context.scene.camera, rotation_euler=(0, 0, 0))
    picker = Picker.from_camera(camera)
    pixels, visible = picker.project([(0, 0, 2), (0, 2, 0), (0, -2, 0), (0, 0, 0)])
    assert visible.tolist() == [True, True, True, False]
    assert np.isnan(pixels[3]).all()


def test_explain_shows_the_ray_through_the_lens():
    camera = in_a_room(type="PANO", panorama_type="EQUIRECTANGULAR")
    steps = Picker.from_camera().explain((3, 40))
    assert steps.view.direction[2] > 0
    turned = np.array(camera.matrix_world.to_3x3()) @ steps.view.direction
    assert turned == pytest.approx(steps.world.direction, abs=1e-6)
    assert steps.hit.object_name == "Room"


@pytest.mark.parametrize("pivot", ["LEFT", "RIGHT", "CENTER"])
@pytest.mark.parametrize("mode", ["OFFAXIS", "PARALLEL", "TOE"])
def test_eyes(mode, pivot):
    camera = in_a_room(sensor_fit="VERTICAL", shift_x=0.1)
    camera.scale = (2, 2, 2)
    pickers = {"left": Picker.from_camera(), "right": Picker.from_camera(eye="right")}
    pickers["left"].pick((0, 0))
    in_stereo(camera, convergence_mode=mode, pivot=pivot)
    for eye, picker in pickers.items():
        assert_shows(picker, render_eye(eye))


@pytest.mark.parametrize(
    ("lens", "settings"),
    [
        (PANORAMAS[0], {"use_spherical_stereo": False, "pivot": "CENTER"}),
        (PANORAMAS[0], {"convergence_mode": "PARALLEL"}),
        (PANORAMAS[0], {"use_pole_merge": True, "pole_merge_angle_from": 0.3}),
        (PANORAMAS[3], {}),
        (PANORAMAS[4], {"convergence_mode": "TOE"}),
        (PANORAMAS[-1], {"use_pole_merge": True, "pole_merge_angle_from": 0.1}),
        ({"type": "PERSP"}, {}),
        ({"type": "ORTHO"}, {}),
    ],
)
def test_spherical_stereo(lens, settings):
    in_stereo(in_a_room(**{"type": "PANO"} | lens), **{"use_spherical_stereo": True} | settings)
    for eye in "left", "right":
        picker = Picker.from_camera(eye=eye)
        hits, reference = picker.pick_image(), render_eye(eye)
        if lens is PANORAMAS[-1]:  # where the eyes merge abruptly, some points are seen twice
            cycles.assert_matches(hits, reference)
        else:
            assert_shows(picker, reference)


def test_multi_view_takes_the_camera_with_the_eyes_suffix():
    left, scene = in_a_room(name="Rig_L"), bpy.context.scene
    right = scenes.camera((-2, -3, 1), name="Rig_R")
    configure(scene.render, use_multiview=True, views_format="MULTIVIEW")
    assert scene.camera == right
    assert_shows(Picker.from_camera(), render_eye("left"))
    assert_shows(Picker.from_camera(left, eye="right"), render_eye("right"))
    assert Picker.from_camera(right).view == Picker.from_camera(eye="right").view


def test_an_eye_can_be_asked_for_outside_stereo():
    camera, picker = in_a_room(), Picker.from_camera(eye="right")
    view = picker.view
    bpy.context.scene.render.use_multiview = True
    assert picker.view == view != Picker.from_camera().view
    camera.data.stereo.interocular_distance = 1
    assert picker.view != view
    with pytest.raises(ValueError, match="eye must be"):
        Picker.from_camera(eye="LEFT")


@pytest.mark.parametrize("lens", [{}, {"type": "ORTHO"}, {"type": "PANO"}])
def test_a_border_crops_if_the_render_does(lens):
    in_a_room(**lens)
    render, picker = bpy.context.scene.render, Picker.from_camera()
    configure(render, resolution_x=200, resolution_y=140, resolution_percentage=50, use_border=True)
    configure(render, border_min_x=0.29, border_max_x=0.837, border_min_y=0.11, border_max_y=0.7)
    assert picker.view.size == (100, 70)
    render.use_crop_to_border = True
    assert_shows(picker, cycles.render())
    assert Picker.from_camera(size=(100, 70)).view.size == (100, 70)


def test_a_blender_camera_goes_out_to_opencv():
    camera = in_a_room(shift_x=0.1, shift_y=-0.2)
    bpy.context.scene.render.pixel_aspect_x = 1.5
    view = Picker.from_camera().view
    cycles.assert_matches(Picker(View.from_intrinsics(*view.intrinsics(), view.size)).pick_image())
    for camera.data.type in "ORTHO", "PANO":
        with pytest.raises(ValueError, match="no intrinsics"):
            Picker.from_camera().view.intrinsics()


def test_a_custom_camera_is_refused_even_by_a_kept_picker():
    camera, picker = scenes.camera(), Picker.from_camera()
    camera.data.type = "CUSTOM"
    for call in lambda: picker.pick((0, 0)), Picker.from_camera:
        with pytest.raises(RuntimeError, match="custom"):
            call()


def test_a_rendered_camera_view_shows_the_panorama_in_the_cameras_frame():
    camera = in_a_room(type="PANO", panorama_type="EQUIRECTANGULAR", shift_x=0.1, shift_y=-0.05)
    scene, (space, _) = bpy.context.scene, scenes.viewport_above()
    scene.render.pixel_aspect_x = 1.3
    configure(space.region_3d, view_perspective="CAMERA", view_camera_zoom=8)
    space.region_3d.view_camera_offset = 0.05, -0.03
    picker, reference = Picker.from_viewport(), cycles.render()
    corners = [camera.matrix_world @ each for each in camera.data.view_frame(scene=scene)]
    (right, top), _, (left, bottom), _ = picker.project(corners)[0]

    scene.render.engine, space.shading.type = "CYCLES", "RENDERED"
    across, down = np.meshgrid(*((np.arange(length) + 0.5) / length for length in scenes.SIZE))
    pixels = np.stack([left + across * (right - left), top + down * (bottom - top)], axis=-1)
    found = picker.pick_many(pixels.reshape(-1, 2)).location.reshape(reference.location.shape)
    assert (np.linalg.norm(found - reference.location, axis=-1) > 0.005).sum() <= 5


def test_a_camera_view_looks_from_the_eye_that_it_shows():
    in_stereo(in_a_room(), pivot="CENTER", convergence_mode="TOE")
    space, _ = scenes.viewport_above()
    space.region_3d.view_perspective = "CAMERA"
    for space.stereo_3d_camera, eye in ("LEFT", "left"), ("RIGHT", "right"), ("S3D", "left"):
        expected = Picker.from_camera(eye=eye).view.view_matrix
        assert Picker.from_viewport().view.view_matrix == pytest.approx(expected)


def test_a_camera_whose_name_is_not_utf_8(tmp_path):
    in_a_room(name="RigXX_L"), scenes.camera((-2, -3, 1), name="RigXX_R")
    configure(bpy.context.scene.render, use_multiview=True, views_format="MULTIVIEW")
    scenes.viewport_above()[0].region_3d.view_perspective = "CAMERA"
    left, path = Picker.from_camera().view, tmp_path / "old.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    path.write_bytes(path.read_bytes().replace(b"RigXX", b"Rig\xe9\xe8"))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert Picker.from_viewport().view.view_matrix == pytest.approx(left.view_matrix)
