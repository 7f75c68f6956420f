"""Images of the sample .blend files. As a script, it saves them in a folder for other Blenders."""

import sys
from pathlib import Path

import bpy
import numpy as np

from checkout import SAMPLES
from raypick import Picker, View

FOLDER_VARIABLE = "RAYPICK_SAMPLE_IMAGES"
SIZE = 320
FRAME = 12
# OpenCV's x, y and z for a camera that looks down at the scene's front right corner.
ROTATION = np.array([(6, 3, 2), (3, -2, -6), (-2, 6, -3)]) / 7


def open_sample(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.context.scene.frame_set(FRAME)


def pose_that_shows_everything():
    corners = [
        np.c_[each.object.bound_box, np.ones(8)] @ np.array(each.matrix_world)[:3].T
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.type == "MESH"
    ]
    low, high = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
    eye = (low + high) / 2 - ROTATION[2] * np.linalg.norm(high - low)
    return np.c_[ROTATION, -ROTATION @ eye]


def pick_image(pose):
    intrinsics = [[SIZE, 0, SIZE / 2], [0, SIZE, SIZE / 2], [0, 0, 1]]
    hits = Picker(View.from_intrinsics(intrinsics, pose, (SIZE, SIZE)), render=True).pick_image()
    return {
        "object": np.array([*hits.object_names, ""])[hits.object_index],
        "instancer": np.array([*hits.instancer_names, ""])[hits.instancer_index],
        "face": hits.face,
        "distance": hits.distance,
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for path in SAMPLES.glob("*.blend"):
        open_sample(path)
        pose = pose_that_shows_everything()
        np.savez_compressed(folder / path.stem, pose=pose, **pick_image(pose))
