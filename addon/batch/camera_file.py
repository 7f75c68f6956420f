"""A calibrated camera in a JSON file, in OpenCV's conventions."""

import json
from pathlib import Path

import numpy as np

from ..core.view import View

REQUIRED = ("K", "world_to_camera", "size")
OPTIONAL = ("near", "far")


def read_camera(path: Path) -> View:
    try:
        camera = json.loads(path.read_bytes())
        if not isinstance(camera, dict) or not camera.keys() >= set(REQUIRED):
            raise ValueError(f"a camera file is a JSON object with {', '.join(REQUIRED)}")
        for key, value in camera.items():
            if key.lower().startswith("dist") and isinstance(value, list) and np.any(value):
                raise ValueError(f"{key} cannot be applied; undistort the pixels and remove it")
        limits = {key: camera[key] for key in OPTIONAL if key in camera}
        return View.from_intrinsics(*(camera[key] for key in REQUIRED), **limits)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
