"""A calibrated camera in a JSON file, in OpenCV's conventions."""

import json
import re
from pathlib import Path

from ...core.cameras.view import View

REQUIRED = ("K", "world_to_camera", "size")
OPTIONAL = ("near", "far")
# How calibration and photogrammetry programs name what bends or moves a ray.
CHANGES_RAYS = re.compile(
    r".*(dist(?!ance)|radial|tangential|prism|fisheye|coef|param|model|(?<!re)projection|rectif|skew"
    r"|rolling|(camera|lens).?type|convention|pixel.?cent).*|d|kc|[kpsb]\d|xi|omega|tau.?[xy]",
    re.IGNORECASE | re.DOTALL,
)
PLAIN_MODELS = re.compile(
    r"|none|(simple_)?(pinhole|radial)|perspective|(full_)?opencv|plumb_bob|rational_polynomial"
    r"|radtan|radial.tangential|brown(.conrady)?",
    re.IGNORECASE,
)


def read_camera(path: Path) -> View:
    try:
        camera = json.loads(path.read_bytes())
        if not isinstance(camera, dict) or not camera.keys() >= set(REQUIRED):
            raise ValueError(f"a camera file is a JSON object with {', '.join(REQUIRED)}")
        _refuse_ignored_keys(camera)
        limits = {key: camera[key] for key in OPTIONAL if key in camera}
        return View.from_intrinsics(*(camera[key] for key in REQUIRED), **limits)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _refuse_ignored_keys(value: object) -> None:
    """Notes may stand beside a camera, at any depth, but nothing that may change its rays."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if CHANGES_RAYS.fullmatch(key) and not _is_neutral(inner):
            raise ValueError(
                f"{key} ({inner!r:.40}) cannot be applied; undistort the pixels and remove it"
            )
        _refuse_ignored_keys(inner)


def _is_neutral(value: object) -> bool:
    """Zeros, however they are nested, or the name of a model that zeros make a pinhole."""
    if isinstance(value, dict):
        return _is_neutral(value.get("data", [*value.values()]))  # OpenCV's has a shape too
    if isinstance(value, list):
        return all(map(_is_neutral, value))
    return bool(PLAIN_MODELS.fullmatch(value)) if isinstance(value, str) else not value
