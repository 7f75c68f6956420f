"""Blender's cameras as Views."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from bpy.types import Object, Scene
from numpy.typing import NDArray

from ...core.cameras.view import View, depth_rows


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


def read_camera(evaluated: Object, name: str) -> CameraCopy:
    data = evaluated.data
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    perspective = data.type != "ORTHO"
    width = sensor / data.lens if perspective else data.ortho_scale
    shift = data.shift_x, data.shift_y
    optics = Optics(perspective, width, data.clip_start, data.clip_end, data.sensor_fit, shift)
    return CameraCopy(name, tuple(map(tuple, evaluated.matrix_world)), optics, data.type)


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
        raise RuntimeError(f"scene {scene.name!r} has no camera")
    if camera.type != "CAMERA":
        raise RuntimeError(f"the scene's camera, {camera.name!r}, is not a camera object")
    return camera


def check_projects(name: str, camera_type: str) -> None:
    if camera_type not in ("PERSP", "ORTHO"):
        kind = "panoramic" if camera_type == "PANO" else camera_type.lower()
        raise RuntimeError(f"camera {name!r} is {kind}, not perspective or orthographic")


def render_view(camera: CameraCopy, scene: Scene, size: tuple[int, int] | None) -> View:
    check_projects(camera.name, camera.type)
    render = scene.render
    if size is None:
        percent = render.resolution_percentage
        width, height = render.resolution_x * percent // 100, render.resolution_y * percent // 100
        size = max(width, 1), max(height, 1)
    return camera_view(camera, size, "top-left", render.pixel_aspect_y / render.pixel_aspect_x)


@lru_cache(maxsize=16)
def camera_view(
    camera: CameraCopy,
    size: tuple[int, int],
    origin: Literal["top-left", "bottom-left"],
    pixel_height: float = 1.0,
    zoom: float = 1.0,
    pan: tuple[float, float] = (0.0, 0.0),
) -> View:
    pose = np.array(camera.matrix_world)
    if not np.isfinite(pose).all() or np.linalg.det(pose) == 0:
        raise ValueError(f"camera {camera.name!r} has a singular matrix; is its scale zero?")
    if not camera.optics.near < camera.optics.far:
        raise ValueError(f"camera {camera.name!r} has its clip end before its clip start")
    pose[:3, :3] /= np.linalg.norm(pose[:3, :3], axis=0)  # a camera's scale means nothing
    matrix = projection(camera.optics, size, pixel_height, zoom, pan)
    return View(np.linalg.inv(pose), matrix, size, origin=origin)


def projection(
    optics: Optics,
    size: tuple[int, int],
    pixel_height: float = 1.0,
    zoom: float = 1.0,
    pan: tuple[float, float] = (0.0, 0.0),
) -> NDArray[np.float64]:
    """Blender's projection matrix, in float64. `pan` is in NDC before the zoom."""
    sides = np.array([size[0], size[1] * pixel_height])
    fitted = {"HORIZONTAL": sides[0], "VERTICAL": sides[1], "AUTO": sides.max()}[optics.fit]
    scale = 2 * zoom * fitted / sides
    centre = scale * optics.shift + 2 * zoom * np.array(pan)
    matrix = np.zeros((4, 4))
    matrix[[0, 1], [0, 1]] = scale / optics.width
    if optics.perspective:
        matrix[:2, 2] = centre
    else:
        matrix[:2, 3] = -centre
    matrix[2:] = depth_rows(optics.perspective, optics.near, optics.far)
    return matrix
