"""Ray Pick's own camera file."""

import json

import pytest

from raypick import View
from raypick.camera_files import read_cameras

ABOVE = {
    "K": [[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]],
    "world_to_camera": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 6]],
    "size": [640, 480],
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "above.json").write_text(json.dumps(content))
        return read_cameras(tmp_path / "above.json")

    return read


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"model": "SIMPLE_RADIAL", "params": [500, 320, 240, 0.1]}, "params"),
        ({"distortion": "0.1 0 0 0"}, "distortion"),
        ({"distortion": {"k1": 0.1}}, "distortion"),
        ({"fisheye": True, "model": "plumb_bob"}, "plumb_bob"),
        ({"radial_distortion": [0.1, 0]}, "radial_distortion"),
        ({"distortion_model": "equidistant", "D": [0, 0, 0, 0]}, "equidistant"),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 0}, "OPENCV_FISHEYE"),
        ({"is_fisheye": True}, "is_fisheye"),
        ({"distCoeffs": "0.1 0 0 0"}, "distCoeffs"),
        ({"lens": {"k1": 0.1}}, "k1"),
        ({"xi": 0.9}, "xi"),
        ({"type": "equirectangular"}, "equirectangular"),
        ({"sensors": [{"camera_params": [1]}]}, "camera_params"),
        ({"Far": 2}, "Far"),
    ],
)
def test_no_key_that_may_change_a_ray_is_ignored(read, more, named):
    """Case 51."""
    with pytest.raises(ValueError, match=f"above.json: .*{named}"):
        read(ABOVE | more)


def test_notes_and_zero_coefficients_change_nothing(read):
    notes = {"name": "Roof", "distance": 6, "reprojection_error": 0.3, "taken": {"iso": 100}}
    notes |= {"lens": "50 mm", "model_file": "a.obj", "render_params": [1], "fisheye": None}
    notes |= {"convention": "OpenCV (x right, y down)"}
    zeros = {"model": "PINHOLE", "distortion": [0, 0, 0], "D": {"rows": 1, "data": [0, 0]}}
    assert read(ABOVE | notes | zeros) == {"above": View.from_intrinsics(**ABOVE)}


def test_several_cameras_share_the_keys_beside_them(read):
    shared = {"K": ABOVE["K"], "size": ABOVE["size"], "distortion": [0.1, 0, 0, 0]}
    own = {
        "z": {"world_to_camera": ABOVE["world_to_camera"]},
        "a": ABOVE | {"size": [64, 48], "fisheye": True, "far": 9},
    }
    views = read(shared | {"cameras": own})
    assert list(views.items()) == [
        (name, View.from_intrinsics(**shared | each)) for name, each in own.items()
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"cameras": {}}', "no cameras"),
        ('{"cameras": [1]}', "must be a JSON object"),
        ('{"cameras": {"a": {"K": 1}}}', "camera 'a': .* with K, world_to_camera, size"),
        ('{"cameras": {"a": {"K": 1}, "a": {"K": 2}}}', "'a' is there twice"),
        ("<camera/>", "neither"),
    ],
)
def test_bad_files(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json: .*{cause}"):
        read_cameras(tmp_path / "bad.json")
