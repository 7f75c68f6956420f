"""The transforms.json of NeRF, Instant NGP and nerfstudio."""

import math
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.cameras.model import CameraModel, fisheye_model, pinhole_model
from ..core.cameras.view import OPENCV_TO_BLENDER_AXES, View, inverse_pose
from ..core.validation import as_array, as_size
from .colmap_models import SPHERE, Calibration
from .errors import located
from .image_size import image_size

PINHOLES = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")
FISHEYES = ("OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE")
TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # the order of `distortion_params`
# Instant NGP's other lenses and its moving cameras, and terms that nerfstudio has no use for.
UNSUPPORTED = ["latlong", "equirectangular", "orthographic", "ftheta_p0", "ftheta_p1"]
UNSUPPORTED += ["rolling_shutter", "transform_matrix_end", "k5", "k6", "sx1", "sy1"]


def read(content: dict[str, Any], folder: Path) -> dict[str, View]:
    """Named by `file_path`. A frame's own keys come before the file's."""
    frames, views = content["frames"], {}
    if not isinstance(frames, list):
        raise ValueError('"frames" must be a list')
    for index, frame in enumerate(frames):
        if not isinstance(frame, dict) or not isinstance(name := frame.get("file_path"), str):
            raise ValueError(f"frame {index} has no file_path")
        with located(f"frame {name!r}"):
            if name in views:
                raise ValueError("it is there twice")
            calibration = _calibration(ChainMap(frame, content), folder / name.replace("\\", "/"))
            to_view = inverse_pose(frame.get("transform_matrix", ()), "transform_matrix")
            views[name] = calibration.view(OPENCV_TO_BLENDER_AXES @ to_view)
    return views


def _number(keys: Mapping[str, Any], key: str, default: float = 0.0) -> float:
    with located(key):
        value = float(keys.get(key, default))  # nerfstudio takes a number in quotes too
    return as_array(value, key, ()).item()


def _calibration(keys: ChainMap[str, Any], image: Path) -> Calibration:
    model = _model(keys)
    if "w" in keys or "h" in keys:
        width, height = as_size((_number(keys, "w"), _number(keys, "h")))
    else:
        width, height = _size_of(image)
    focal = (*_focal(keys, "x", width), *_focal(keys, "y", height))
    if not focal:
        raise ValueError("it has no focal length: neither fl_x nor camera_angle_x")
    if model is SPHERE:  # nerfstudio's focal length spans half a turn
        focal = tuple(each / math.pi for each in focal)
    centre = _number(keys, "cx", width / 2), _number(keys, "cy", height / 2)
    return Calibration(focal, centre, (width, height), model)


def _size_of(image: Path) -> tuple[int, int]:
    """NeRF's synthetic scenes give no size, and leave out their pictures' suffix."""
    for path in (Path(f"{image}{suffix}") for suffix in ("", ".png", ".jpg", ".jpeg")):
        if path.is_file() and (size := image_size(path)):
            return size
    raise ValueError(f'"w" and "h" are missing, and there is no PNG or JPEG {image} to measure')


def _focal(keys: ChainMap[str, Any], axis: str, length: int) -> tuple[float, ...]:
    """In pixels; empty if the keys do not give it."""
    for source in keys.maps:
        if f"fl_{axis}" in source:
            return (_number(source, f"fl_{axis}"),)
        for key, half_turn in (f"camera_angle_{axis}", math.pi), (f"{axis}_fov", 180):
            if key in source:
                if not 0 < (angle := _number(source, key)) < half_turn:
                    raise ValueError(f"{key} must be between 0 and {half_turn:.4g}, not {angle}")
                return (length / 2 / math.tan(angle / half_turn * math.pi / 2),)
    return ()


def _model(keys: Mapping[str, Any]) -> CameraModel:
    name = keys.get("camera_model", "OPENCV")
    if name not in (*PINHOLES, *FISHEYES, "EQUIRECTANGULAR"):
        raise ValueError(f"the camera model {name} is unknown")
    for key in UNSUPPORTED:
        if np.any(keys.get(key, 0)):
            raise ValueError(f"{key} cannot be applied")
    given = keys.get("distortion_params", [_number(keys, key) for key in TERMS])
    terms = tuple(as_array(given, "distortion_params", (len(TERMS),)).tolist())
    if name == "EQUIRECTANGULAR":
        return SPHERE
    lens = fisheye_model if name in FISHEYES or keys.get("is_fisheye") else pinhole_model
    return lens(radial=terms[:4], tangential=terms[4:])
