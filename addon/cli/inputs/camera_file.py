"""A calibrated camera in a JSON file, in OpenCV's conventions."""

import json
import re
from pathlib import Path

from ...core.cameras.view import View

REQUIRED = ("K", "world_to_camera", "size")
OPTIONAL = ("near", "far")
# As OpenCV, ROS and photogrammetry programs name their coefficients.
DISTORTION = re.compile(r"dist(?!ance).*|D|k[1-6]|p[12]", re.IGNORECASE)


def read_camera(path: Path) -> View:
    try:
        camera = json.loads(path.read_bytes())
        if not isinstance(camera, dict) or not camera.keys() >= set(REQUIRED):
            raise ValueError(f"a camera file is a JSON object with {', '.join(REQUIRED)}")
        for key, value in camera.items():
            if DISTORTION.fullmatch(key) and _has_nonzero(value):
                raise ValueError(f"{key} cannot be applied; undistort the pixels and remove it")
        limits = {key: camera[key] for key in OPTIONAL if key in camera}
        return View.from_intrinsics(*(camera[key] for key in REQUIRED), **limits)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _has_nonzero(value: object) -> bool:
    """Among numbers, however they are nested. A model's name is no coefficient."""
    if isinstance(value, dict):
        return _has_nonzero(value.get("data", [*value.values()]))  # OpenCV's has a shape too
    if isinstance(value, list):
        return any(map(_has_nonzero, value))
    return isinstance(value, int | float) and value != 0
