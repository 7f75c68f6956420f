"""Lenses that bend rays, and many cameras on one mesh."""

from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from raypick import Picker, View

from .. import edits, embree, rays, scenes
from ..agreement import answers_of, compare_faces, compare_values, image_of
from ..embree import EmbreeScene
from ..scenes.datablocks import add_object
from ..trial import Peer, Side, Trial

DISTORTION = (-0.12, 0.03, 0.001, -0.002)  # k1, k2, p1 and p2
FISHEYE = (0.05, -0.01, 0.0, 0.0)
SAMPLE = 97  # one hit in so many is checked


def lenses(trial: Trial) -> None:
    subject = scenes.build(trial)
    pinhole, in_embree = subject.picker(), EmbreeScene()
    intrinsics, pose = pinhole.view.intrinsics()
    eye, size = rays.camera_frame()[0], trial.image_size()

    def against_pinhole(kind: str, picker: Any, pixel_of: Any) -> None:
        def check(hits: Any) -> None:
            rows = np.flatnonzero(hits.hit)[::SAMPLE]
            points = hits.location.reshape(-1, 3)[rows]
            pixels = np.stack(pixel_of(*(points @ pose[:3, :3].T + pose[:3, 3]).T), axis=-1)
            compare_values("pixel", pixels, rays.every_pixel()[rows], 0.01)
            theirs = in_embree.cast(rays.joined(eye, points - eye))
            subject.compare(answers_of(hits).at(rows), theirs)

        trial.time(
            "{}x{} image, {}".format(*size, kind),
            Side(partial(image_of, picker)),
            Peer(partial(image_of, pinhole), name="a pinhole", compare=None, target=1 / 3),
            check=check,
            warm_up=True,
        )

    def on_sensor(x: Any, y: Any) -> Any:
        return intrinsics[:2] @ np.array([x, y, np.ones_like(x)])

    def distorted(x: Any, y: Any, z: Any) -> Any:
        (k1, k2, p1, p2), x, y = DISTORTION, x / z, y / z
        r2 = x * x + y * y
        scale = 1 + k1 * r2 + k2 * r2 * r2 + 2 * (p1 * y + p2 * x)
        return on_sensor(scale * x + p2 * r2, scale * y + p1 * r2)

    def fisheye(x: Any, y: Any, z: Any) -> Any:
        angle = np.arctan2(np.hypot(x, y), z)
        scale = angle * (1 + FISHEYE[0] * angle**2 + FISHEYE[1] * angle**4) / np.hypot(x, y)
        return on_sensor(scale * x, scale * y)

    def equirectangular(x: Any, y: Any, z: Any) -> Any:
        angles = np.array([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])
        return (angles.T / (2 * half_angles) + 0.5).T * np.array(size)[:, None] - 0.5

    calibrated = partial(View.from_intrinsics, intrinsics, pose, size)
    against_pinhole("OpenCV distortion", Picker(calibrated(distortion=DISTORTION)), distorted)
    view = calibrated(distortion=FISHEYE, fisheye=True)
    against_pinhole("OpenCV fisheye", Picker(view), fisheye)

    # The panorama spans the pinhole's angles, so that both see as much of the scan.
    half_angles = np.arctan(np.array(size) / (2 * intrinsics[0, 0]))
    panorama = _copy_of_camera(Matrix())
    lens = panorama.data = panorama.data.copy()
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    lens.longitude_max, lens.latitude_max = half_angles
    lens.longitude_min, lens.latitude_min = -half_angles
    bpy.context.scene.render.engine = "CYCLES"
    against_pinhole("equirectangular", Picker.from_camera(panorama), equirectangular)


def many_cameras(trial: Trial) -> None:
    subject = scenes.build(trial)
    subject.picker().pick_image()
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y = size = trial.image_size(320, 180)
    angles = np.linspace(0, 2 * np.pi, trial.sized(200), endpoint=False)
    cameras = [_copy_of_camera(Matrix.Rotation(angle, 4, "Z")) for angle in angles]
    views = [Picker.from_camera(camera).view for camera in cameras]

    def ours() -> Any:
        return np.array([Picker(view).pick_image().face for view in views])

    def theirs() -> Any:
        scene = EmbreeScene()
        return np.array([scene.image(camera=camera)["face"] for camera in cameras])

    trial.time(
        "{} cameras of {}x{}, just changed".format(len(views), *size),
        Side(ours, edits.change_topology),
        Peer(ours, name="the same, unchanged", compare=compare_faces),
        Peer(theirs, edits.renew_meshes, name=embree.NAME, compare=compare_faces),
        most_rounds=2,
    )


def _copy_of_camera(turn: Matrix) -> Any:
    camera = bpy.context.scene.camera
    copy = add_object(camera.data, "Copy")
    copy.matrix_world = turn @ camera.matrix_world
    return copy
