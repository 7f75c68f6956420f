"""Ray Pick's camera file: the arguments of `View.from_intrinsics`, as JSON."""

import re
from typing import Any

from ..core.cameras.view import View
from .errors import located

REQUIRED = ("K", "world_to_camera", "size")
OPTIONAL = ("distortion", "fisheye", "near", "far")
# How calibration and photogrammetry programs name what bends or moves a ray.
CHANGES_RAYS = re.compile(
    r"""
    .*(dist(?!ance) | radial | tangential | prism | fisheye | coef | skew | rolling.?shutter).*
    | ((cam(era)? | lens | intrinsics? | projection).?)? (model.?(name|id|type)? | param(eter)?s)
    | (cam(era)? | lens | projection).?type | projection | .*convention | axes | pixel.?cent(er|re)
    | d | kc? | [kpsb]\d | xi | omega | tau.?[xy] | near | far
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Under a key as vague as "type" or "lens", only these say that the camera is no pinhole.
OTHER_LENSES = re.compile(r".*(fish.?eye|equi|ortho|pano|spher).*", re.IGNORECASE)
# Their names for the two models that `from_intrinsics` has.
PINHOLE_NAMES = re.compile(
    r"|none|(simple_)?(pinhole|radial)|perspective|(full_)?opencv|plumb_bob|rational_polynomial"
    r"|radtan|radial.tangential|brown(.conrady)?|opencv\W(?!.*fish).*",
    re.IGNORECASE,
)
FISHEYE_NAMES = re.compile(r"|opencv|(opencv_)?fisheye|equidistant|kannala.brandt", re.IGNORECASE)


def read(content: Any, default_name: str) -> dict[str, View]:
    """One camera, or several under "cameras", which share the keys beside it."""
    if not isinstance(content, dict) or "cameras" not in content or content.keys() >= {*REQUIRED}:
        return {default_name: _view(content)}
    cameras = content.pop("cameras")
    if not isinstance(cameras, dict):
        raise ValueError('"cameras" must be a JSON object, like {"left": {...}, "right": {...}}')
    views = {}
    for name, camera in cameras.items():
        with located(f"camera {name!r}"):
            views[name] = _view(content | camera if isinstance(camera, dict) else camera)
    return views


def _view(camera: Any) -> View:
    if not isinstance(camera, dict) or not camera.keys() >= {*REQUIRED}:
        raise ValueError(f"a camera is a JSON object with {', '.join(REQUIRED)}")
    if isinstance(camera.get("cameras"), dict):
        raise ValueError('"cameras" stands beside a whole camera; move world_to_camera into it')
    names = FISHEYE_NAMES if camera.get("fisheye") else PINHOLE_NAMES
    arguments = {key: camera.pop(key) for key in REQUIRED}
    arguments |= {key: value for key in OPTIONAL if (value := camera.pop(key, None)) is not None}
    if _is_neutral(arguments.get("distortion"), names):
        arguments["distortion"] = None
    _refuse_ignored_keys(camera, names)
    return View.from_intrinsics(**arguments)


def _refuse_ignored_keys(notes: object, names: re.Pattern[str]) -> None:
    """Notes may stand beside a camera, at any depth, but nothing that may change its rays."""
    for each in notes if isinstance(notes, list) else ():
        _refuse_ignored_keys(each, names)
    for key, value in notes.items() if isinstance(notes, dict) else ():
        is_vague = key.lower() in ("type", "lens") and isinstance(value, str)
        names_a_lens = is_vague and OTHER_LENSES.fullmatch(value)
        if (names_a_lens or CHANGES_RAYS.fullmatch(key)) and not _is_neutral(value, names):
            raise ValueError(
                f"{key} ({value!r:.40}) cannot be applied; remove it, and give OpenCV's model as "
                '"distortion" and "fisheye", or undistort the pixels'
            )
        _refuse_ignored_keys(value, names)


def _is_neutral(value: object, names: re.Pattern[str]) -> bool:
    """Zeros, however they are nested, or a name for the model that the camera has anyway."""
    if isinstance(value, dict):
        return _is_neutral(value.get("data", [*value.values()]), names)  # OpenCV's has a shape too
    if isinstance(value, list):
        return all(_is_neutral(each, names) for each in value)
    return bool(names.fullmatch(value)) if isinstance(value, str) else not value
