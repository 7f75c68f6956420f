"""The two eyes of Blender's stereoscopy."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from bpy.types import Camera, Object, Scene

from ...core.cameras.camera import Floats
from ...core.cameras.spherical_stereo import SphericalStereo
from ..names import name_of

Eye: TypeAlias = Literal["left", "right"]
SIDES = {"left": -1, "right": 1}


class Stereo(NamedTuple):
    mode: str
    pivot: str
    separation: float
    convergence: float
    parallax: float  # the lens shift between the eyes
    spherical: bool
    merge: tuple[float, float] | None


def check_eye(eye: object) -> None:
    if eye not in (None, *SIDES):
        raise ValueError(f"eye must be 'left', 'right' or None, not {eye!r:.60}")


def read_stereo(data: Camera) -> Stereo:
    stereo = data.stereo
    mode, separation = stereo.convergence_mode, stereo.interocular_distance
    convergence = math.inf if mode == "PARALLEL" else stereo.convergence_distance
    shifts = mode == "OFFAXIS" and data.type != "PANO"
    parallax = separation / convergence * data.lens / data.sensor_width if shifts else 0.0
    spherical = stereo.use_spherical_stereo and data.type != "ORTHO"
    merge = stereo.pole_merge_angle_from, stereo.pole_merge_angle_to
    merges = stereo.use_pole_merge and merge[1] > 0
    return Stereo(
        mode, stereo.pivot, separation, convergence, parallax, spherical, merge if merges else None
    )


def eye_of_rig(scene: Scene, eye: Eye | None) -> Eye | None:
    """Which eye to derive from a camera. In Multi-View, each has a camera of its own instead."""
    if not scene.render.use_multiview:
        return eye
    return (eye or "left") if scene.render.views_format == "STEREO_3D" else None


def camera_of_eye(scene: Scene, camera: Object, eye: Eye | None) -> Object:
    """In Multi-View, the camera named like this one but for the eye's suffix, if there is one."""
    render = scene.render
    if not render.use_multiview or render.views_format == "STEREO_3D":
        return camera
    if (view := render.views.get(eye or "left")) is None:
        if eye:
            raise RuntimeError(f"the scene has no render view named {eye!r}")
        return camera
    name, suffixes = name_of(camera), (name_of(each, "camera_suffix") for each in render.views)
    stems = [name.removesuffix(each) for each in suffixes if name.endswith(each)]
    wanted = min(stems, key=len) + name_of(view, "camera_suffix") if stems else name
    others = (each for each in scene.objects if each.type == "CAMERA" and name_of(each) == wanted)
    return camera if wanted == name else next(others, camera)


def place_eye(stereo: Stereo, eye: Eye) -> tuple[Floats, float]:
    """The eye's pose in the camera's space, and its lens shift."""
    centred = stereo.pivot == "CENTER"
    if stereo.pivot == eye.upper():
        return np.eye(4), 0.0
    aside, move, turn = SIDES[eye] / (2 if centred else 1), np.eye(4), np.eye(4)
    move[0, 3] = aside * stereo.separation
    if stereo.mode == "TOE":
        angle = SIDES[eye] * math.atan(stereo.separation / 2 / stereo.convergence)
        sine, cosine = math.sin(angle), math.cos(angle)
        turn[::2, ::2] = (cosine, sine), (-sine, cosine)
    # Beside a pivot eye, the line between the eyes turns too, so that both are as far away.
    return (move @ turn if centred else turn @ move @ turn), -aside * stereo.parallax


def spherical_eye(stereo: Stereo, eye: Eye) -> SphericalStereo:
    return SphericalStereo(SIDES[eye] * stereo.separation / 2, stereo.convergence, stereo.merge)
