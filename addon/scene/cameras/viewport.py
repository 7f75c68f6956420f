"""Finds a 3D viewport, and gives its View and its clipping region."""

import math
from functools import lru_cache
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Area, Context, Depsgraph, Object, Region, RegionView3D, Screen, SpaceView3D
from mathutils import Quaternion, Vector

from ...core.cameras.view import View
from ...core.rays import Planes
from ..names import name_of
from .camera import (
    CameraCopy,
    Frame,
    Optics,
    camera_view,
    check_projects,
    projection,
    read_camera,
    render_frame,
    window,
)
from .stereo import Eye, camera_of_eye, eye_of_rig

Values = tuple[float, ...]  # hashable, unlike Blender's vectors

SENSOR_WIDTH = 72.0  # what a viewport's focal length refers to
# Other engines, and other kinds of shading, draw a panoramic camera as a perspective one.
PANORAMIC_ENGINES = ("CYCLES", "BLENDER_EEVEE") if bpy.app.version >= (5, 3) else ("CYCLES",)


class Viewport(NamedTuple):
    """Valid only until Blender runs again: Python is not told when these are freed."""

    space: SpaceView3D
    region: Region
    navigation: RegionView3D


class ViewportLocator:
    """Finds the same region again and again. Once it is gone, the largest one takes its place."""

    def __init__(self, context: Context) -> None:
        area = context.area
        self._settle(area.id_data if area else context.screen, area, context.region)

    def find(self) -> Viewport:
        # Blender may have freed the area or the region, so they are compared before they are read.
        try:
            area = self._screen.areas[self._area_index]
            is_there = area == self._area and area.regions[self._region_index] == self._region
        except (IndexError, ReferenceError):
            is_there = False
        if not is_there or self._area.type != "VIEW_3D":
            screen = self._screen if self._screen in bpy.data.screens[:] else bpy.context.screen
            self._settle(screen, self._area, self._region)

        space, region = self._area.spaces.active, self._region
        if quad_views := space.region_quadviews:  # `region.data` is None under --background
            return Viewport(space, region, quad_views[_main_regions(self._area).index(region)])
        return Viewport(space, region, space.region_3d)

    def _settle(self, screen: Screen | None, area: Area | None, region: Region | None) -> None:
        areas = _viewport_areas(screen)
        if area not in areas:
            if not (areas := _viewport_areas(bpy.context.screen)):
                raise RuntimeError("there is no 3D viewport on the current screen")
            area = max(areas, key=lambda each: each.width * each.height)
        self._area: Area = areas[areas.index(area)]
        self._screen: Screen = self._area.id_data
        regions = _main_regions(self._area)
        self._region: Region = regions[regions.index(region) if region in regions else -1]
        self._area_index = self._screen.areas[:].index(self._area)
        self._region_index = self._area.regions[:].index(self._region)


def viewport_view(viewport: Viewport, depsgraph: Depsgraph) -> View:
    """Built from the navigation values: the region's matrices lag until it is next drawn."""
    space, region, navigation = viewport
    size = region.width, region.height
    mode = navigation.view_perspective
    if mode == "CAMERA":
        camera = space.camera if space.use_local_camera else depsgraph.scene.camera
        if camera is not None:
            return _as_turned(_view_through(camera, viewport, depsgraph), navigation)

    distance, near, far = navigation.view_distance, space.clip_start, space.clip_end
    if mode == "ORTHO":
        optics = Optics(False, distance * SENSOR_WIDTH / space.lens, -far / 2, far / 2)
    else:
        optics = Optics(True, SENSOR_WIDTH / space.lens, near, far)
    centre = _orbit_centre(viewport, depsgraph)
    return _orbit_view(optics, size, centre, navigation.view_rotation[:], distance)


def clipping_planes(viewport: Viewport) -> Planes:
    navigation = viewport.navigation
    if not navigation.use_clip_planes or viewport.space.shading.type not in ("SOLID", "WIREFRAME"):
        return ()
    planes = navigation.clip_planes[: 4 if navigation.use_box_clip else 6]
    return tuple(tuple(plane) for plane in planes if any(plane[:3]))


def _as_turned(view: View, navigation: RegionView3D) -> View:
    """From Blender 5.3, a camera view can be rolled and flipped without moving the camera."""
    roll = getattr(navigation, "view_camera_roll", 0.0)
    side = -1 if getattr(navigation, "use_view_flip_x", False) else 1
    if not roll and side == 1:
        return view
    cos, sin = math.cos(roll), math.sin(roll)
    return view.turned(np.array([[side * cos, -side * sin], [sin, cos]]))


def _view_through(camera: Object, viewport: Viewport, depsgraph: Depsgraph) -> View:
    (space, region, navigation), scene = viewport, depsgraph.scene
    if camera.type != "CAMERA":
        raise RuntimeError(f"the viewport looks through {name_of(camera)!r}, not a camera")
    eye: Eye | None = None
    if scene.render.use_multiview:
        eye = "right" if space.stereo_3d_camera == "RIGHT" else None
        camera, eye = camera_of_eye(scene, camera, eye), eye_of_rig(scene, eye)
    copy = read_camera(camera.evaluated_get(depsgraph), name_of(camera))
    if copy.stereo.spherical:  # only a final render has it
        copy = copy._replace(stereo=copy.stereo._replace(spherical=False))
    zoom = (math.sqrt(2) + navigation.view_camera_zoom / 50) ** 2 / 4
    pan = tuple(2 * offset for offset in navigation.view_camera_offset)
    frame = Frame((region.width, region.height), zoom=zoom, pan=pan)

    engine = scene.render.engine if space.shading.type == "RENDERED" else None
    if engine == "CYCLES":
        check_projects(copy.name, copy.type)
    if copy.panorama and engine in PANORAMIC_ENGINES:
        return _panorama_view(copy, frame, render_frame(scene.render), eye)
    return camera_view(copy._replace(panorama=None), frame, eye)


@lru_cache(maxsize=16)
def _panorama_view(camera: CameraCopy, region: Frame, render: Frame, eye: Eye | None) -> View:
    """The panorama fills the camera's frame where a perspective camera's is, and goes on beyond."""
    middle, half = window(camera.optics, region)
    frame_middle, frame_half = window(camera.optics, render)
    low, high = ((middle + side - frame_middle) / frame_half for side in (-half, half))
    return camera_view(camera, render, eye).reframed(low, high, region.size, region.origin)


def _orbit_centre(viewport: Viewport, depsgraph: Depsgraph) -> Values:
    space, _, navigation = viewport
    target = space.lock_object
    if target is None and not space.lock_cursor:
        return tuple(navigation.view_location)
    if not bpy.app.background:  # only the drawn matrix has the pan of a locked view
        back = navigation.view_distance if navigation.is_perspective else 0
        return tuple(navigation.view_matrix.inverted() @ Vector((0, 0, -back)))
    if target is None:
        return tuple(depsgraph.scene.cursor.location)
    target = target.evaluated_get(depsgraph)
    bone = target.pose and target.pose.bones.get(space.lock_bone)
    return tuple(target.matrix_world @ (bone.head if bone else Vector()))


@lru_cache(maxsize=16)
def _orbit_view(
    optics: Optics, size: tuple[int, int], centre: Values, rotation: Values, distance: float
) -> View:
    pose = np.eye(4)
    pose[:3, :3] = Quaternion(rotation).normalized().to_matrix()
    pose[:3, 3] = centre
    if optics.perspective:
        pose[:3, 3] += distance * pose[:3, 2]
    return View(np.linalg.inv(pose), projection(optics, Frame(size)), size, origin="bottom-left")


def _viewport_areas(screen: Screen | None) -> list[Area]:
    return [area for area in screen.areas if area.type == "VIEW_3D"] if screen else []


def _main_regions(area: Area) -> list[Region]:
    return [region for region in area.regions if region.type == "WINDOW"]
