"""Blender's cameras as Views."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from bpy.types import Object, RenderSettings, Scene

from ...core.cameras.camera import Floats
from ...core.cameras.model import CameraModel
from ...core.cameras.view import Origin, View, depth_rows
from ..names import name_of
from .panorama import Panorama, lens_of, read_panorama
from .stereo import Eye, Stereo, eye_of_rig, place_eye, read_stereo, spherical_eye


class Optics(NamedTuple):
    perspective: bool
    width: float  # of the view along the fitted side; if perspective, at depth 1
    near: float
    far: float
    fit: str = "AUTO"
    shift: tuple[float, float] = (0.0, 0.0)  # in units of `width`


class CameraCopy(NamedTuple):
    """An evaluated camera."""

    name: str
    matrix_world: tuple[tuple[float, ...], ...]
    optics: Optics
    type: str
    panorama: Panorama | None
    stereo: Stereo


class Frame(NamedTuple):
    """An image's size, and how a camera's picture is laid on it."""

    size: tuple[int, int]
    origin: Origin = "bottom-left"
    pixel_height: float = 1.0
    zoom: float = 1.0
    pan: tuple[float, float] = (0.0, 0.0)  # in NDC before the zoom


def read_camera(evaluated: Object, name: str) -> CameraCopy:
    data = evaluated.data
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    perspective = data.type != "ORTHO"
    width = sensor / data.lens if perspective else data.ortho_scale
    shift = data.shift_x, data.shift_y
    optics = Optics(perspective, width, data.clip_start, data.clip_end, data.sensor_fit, shift)
    matrix = tuple(map(tuple, evaluated.matrix_world))
    panorama = read_panorama(data, sensor) if data.type == "PANO" else None
    return CameraCopy(name, matrix, optics, data.type, panorama, read_stereo(data))


def scene_camera(scene: Scene) -> Object:
    """The camera that a render would use now, which markers decide if any have one."""
    camera = scene.camera
    if markers := scene.timeline_markers:
        bound = [each for each in markers if each.camera and not each.camera.hide_render]
        now = int(scene.frame_current_final)  # after time remapping
        passed = [each for each in bound if each.frame <= now]
        if passed:
            camera = max(passed, key=lambda marker: marker.frame).camera
        elif bound:
            camera = min(bound, key=lambda marker: marker.frame).camera
    if camera is None:
        raise RuntimeError(f"scene {name_of(scene)!r} has no camera")
    if camera.type != "CAMERA":
        raise RuntimeError(f"the scene's camera, {name_of(camera)!r}, is not a camera object")
    return camera


def check_projects(name: str, camera_type: str) -> None:
    if camera_type not in ("PERSP", "ORTHO", "PANO"):
        kind = camera_type.lower()
        raise RuntimeError(f"camera {name!r} is {kind}, not perspective, orthographic or panoramic")


def render_view(
    camera: CameraCopy, scene: Scene, size: tuple[int, int] | None, eye: Eye | None = None
) -> View:
    """A `size` is that of the whole frame, which then is not cropped."""
    check_projects(camera.name, camera.type)
    render = scene.render
    view = camera_view(camera, render_frame(render, size), eye_of_rig(scene, eye))
    if size is None and render.use_border and render.use_crop_to_border:
        low = render.border_min_x, render.border_min_y
        return _cropped(view, (low, (render.border_max_x, render.border_max_y)))
    return view


def render_frame(render: RenderSettings, size: tuple[int, int] | None = None) -> Frame:
    if size is None:
        percent = render.resolution_percentage
        width, height = render.resolution_x * percent // 100, render.resolution_y * percent // 100
        size = max(width, 1), max(height, 1)
    return Frame(size, "top-left", render.pixel_aspect_y / render.pixel_aspect_x)


@lru_cache(maxsize=16)
def _cropped(view: View, border: tuple[tuple[float, float], ...]) -> View:
    """Blender finds the border's pixels in float32, and rounds down."""
    low, high = (np.array(border, np.float32) * np.array(view.size, np.float32)).astype(int)
    if (high <= low).any():
        raise RuntimeError("the render region is empty")
    return view.reframed(2 * low / view.size - 1, 2 * high / view.size - 1, high - low, "top-left")


@lru_cache(maxsize=16)
def camera_view(camera: CameraCopy, frame: Frame, eye: Eye | None) -> View:
    pose, optics, spherical = np.array(camera.matrix_world), camera.optics, None
    if not np.isfinite(pose).all() or np.linalg.det(pose) == 0:
        raise ValueError(f"camera {camera.name!r} has a singular matrix; is its scale zero?")
    if not optics.near < optics.far:
        raise ValueError(f"camera {camera.name!r} has its clip end before its clip start")
    pose[:3, :3] /= np.linalg.norm(pose[:3, :3], axis=0)  # a camera's scale means nothing

    if eye and camera.stereo.spherical:
        spherical = spherical_eye(camera.stereo, eye)
        if camera.panorama and camera.panorama.type == "MIRRORBALL":  # Cycles swaps its eyes
            spherical = spherical._replace(offset=-spherical.offset)
    elif eye:
        eye_pose, shift = place_eye(camera.stereo, eye)
        pose = pose @ eye_pose
        optics = optics._replace(shift=(optics.shift[0] + shift, optics.shift[1]))

    if camera.panorama:
        lens, middle, half = lens_of(camera.panorama, _sides(optics, frame), np.array(optics.shift))
        if not half.all():
            raise ValueError(f"camera {camera.name!r} has a panorama with an empty range")
        matrix, model = _projection_of(optics, middle, half), CameraModel(lens, True, spherical)
    else:
        matrix, model = projection(optics, frame), CameraModel(stereo=spherical)
    return View(np.linalg.inv(pose), matrix, frame.size, origin=frame.origin, model=model)


def window(optics: Optics, frame: Frame) -> tuple[Floats, Floats]:
    """The middle and half the size of what the frame shows; if perspective, at depth 1."""
    sides = _sides(optics, frame) * optics.width
    return sides * frame.pan + np.multiply(optics.shift, optics.width), sides / (2 * frame.zoom)


def projection(optics: Optics, frame: Frame) -> Floats:
    """Blender's projection matrix, in float64."""
    return _projection_of(optics, *window(optics, frame))


def _sides(optics: Optics, frame: Frame) -> Floats:
    """The frame's width and height, in units of the side that the sensor is fitted to."""
    sides = np.array([frame.size[0], frame.size[1] * frame.pixel_height])
    return sides / {"HORIZONTAL": sides[0], "VERTICAL": sides[1], "AUTO": sides.max()}[optics.fit]


def _projection_of(optics: Optics, middle: Floats, half: Floats) -> Floats:
    matrix = np.zeros((4, 4))
    matrix[[0, 1], [0, 1]] = 1 / half
    if optics.perspective:
        matrix[:2, 2] = middle / half
    else:
        matrix[:2, 3] = -middle / half
    matrix[2:] = depth_rows(optics.perspective, optics.near, optics.far)
    return matrix
