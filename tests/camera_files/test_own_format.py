"""Ray Pick's own camera file."""

import json

import pytest

from raypick import View
from raypick.cli.inputs.camera_file import read_camera

ABOVE = {
    "K": [[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]],
    "world_to_camera": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 6]],
    "size": [640, 480],
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "above.json").write_text(json.dumps(content))
        return read_camera(tmp_path / "above.json")

    return read


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"model": "SIMPLE_RADIAL", "params": [500, 320, 240, 0.1]}, "params"),
        ({"radial_distortion": [0.1, 0]}, "radial_distortion"),
        ({"distortion_model": "equidistant", "D": [0, 0, 0, 0]}, "equidistant"),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 0}, "OPENCV_FISHEYE"),
        ({"is_fisheye": True}, "is_fisheye"),
        ({"distCoeffs": "0.1 0 0 0"}, "distCoeffs"),
        ({"lens": {"k1": 0.1}}, "k1"),
        ({"xi": 0.9}, "xi"),
    ],
)
def test_no_key_that_may_change_a_ray_is_ignored(read, more, named):
    """Case 51."""
    with pytest.raises(ValueError, match=f"above.json: .*{named}"):
        read(ABOVE | more)


def test_notes_and_zero_coefficients_change_nothing(read):
    notes = {"name": "Roof", "distance": 6, "reprojection_error": 0.3, "taken": {"iso": 100}}
    zeros = {"model": "PINHOLE", "distortion": [0, 0, 0], "D": {"rows": 1, "data": [0, 0]}}
    assert read(ABOVE | notes | zeros) == View.from_intrinsics(**ABOVE)
