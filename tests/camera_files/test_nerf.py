"""NeRF's and nerfstudio's transforms.json."""

import json

import bpy
import cv2
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from raypick.camera_files import read_cameras

AT_ORIGIN = {"file_path": "images/a.png", "transform_matrix": np.eye(4).tolist()}
STUDIO = {"fl_x": 500, "fl_y": 510, "cx": 330, "cy": 235, "w": 640.0, "h": 480.0}
K = np.array([[500, 0, 329.5], [0, 510, 234.5], [0, 0, 1]])


@pytest.fixture
def read(tmp_path):
    def read(keys, frames=(AT_ORIGIN,)):
        (tmp_path / "transforms.json").write_text(json.dumps(keys | {"frames": frames}))
        return read_cameras(tmp_path)

    return read


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_synthetic_scene_is_what_blender_rendered(read, tmp_path, suffix):
    scenes.monkey()
    camera, reference = scenes.camera(), cycles.render()
    cv2.imwrite(str(tmp_path / f"r_0{suffix}"), reference.hit.astype(np.uint8))
    frame = {"file_path": "./r_0", "transform_matrix": np.array(camera.matrix_world).tolist()}
    view = read({"camera_angle_x": camera.data.angle_x}, [frame])["./r_0"]
    assert view.size == scenes.SIZE == (bpy.context.scene.render.resolution_x, len(reference.hit))
    cycles.assert_matches(Picker(view).pick_image(), reference)


@pytest.mark.parametrize(
    ("keys", "project", "terms"),
    [
        ({}, cv2.projectPoints, [0, 0, 0, 0]),
        ({"k1": 0.1, "k3": 0.2, "p2": 0.01}, cv2.projectPoints, [0.1, 0, 0, 0.01, 0.2]),
        ({"distortion_params": [0.1, 0, 0, 0, 0.01, 0]}, cv2.projectPoints, [0.1, 0, 0.01, 0]),
        ({"camera_model": "OPENCV_FISHEYE", "k4": 0.1}, cv2.fisheye.projectPoints, [0, 0, 0, 0.1]),
        ({"is_fisheye": True}, cv2.fisheye.projectPoints, [0, 0, 0, 0]),
    ],
)
def test_lenses_of_the_file_or_of_a_frame(read, keys, project, terms):
    points = np.random.default_rng(0).uniform((-1, -1, 2), (1, 1, 3), (1, 50, 3))
    expected = project(points, np.zeros(3), np.zeros(3), K, np.array(terms, float))[0]
    for views in read(STUDIO | keys), read({"fl_x": 1, "w": 9}, [AT_ORIGIN | STUDIO | keys]):
        pixels = views["images/a.png"].camera.world_to_pixel(points[0] * (1, -1, -1))
        assert pixels == pytest.approx(expected.reshape(-1, 2), abs=1e-6)


def test_equirectangular(read):
    (view,) = read({"camera_model": "EQUIRECTANGULAR", "fl_x": 50, "w": 100, "h": 50}).values()
    pixels = view.camera.world_to_pixel(np.array([[1.0, 0, 0], [0, 1, -1]]))
    assert pixels == pytest.approx(np.array([[74.5, 24.5], [49.5, 12]]))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (STUDIO | {"camera_model": "FISHEYE624"}, "FISHEYE624 is unknown"),
        (STUDIO | {"rolling_shutter": [0, 0, 0.1]}, "rolling_shutter"),
        (STUDIO | {"k1": "0,1"}, "k1"),
        ({"camera_angle_x": 0.7}, '"w" and "h" are missing'),
        ({"camera_angle_x": 40, "w": 8, "h": 8}, "camera_angle_x must be between"),
        ({"w": 8, "h": 8}, "no focal length"),
    ],
)
def test_bad_files(read, keys, cause):
    with pytest.raises(ValueError, match=f"transforms.json: frame 'images/a.png': .*{cause}"):
        read(keys)
