"""A file that holds one calibrated camera."""

from pathlib import Path

from ...camera_files import read_cameras
from ...core.cameras.view import View


def read_camera(path: Path) -> View:
    view, *others = read_cameras(path).values()
    if others:
        raise ValueError(f"{path} holds several cameras")
    return view
