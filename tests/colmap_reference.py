"""COLMAP itself, as a program, so that its native libraries stay out of Blender's process.

usage: colmap_reference.py write|project FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import pycolmap


def write(folder):
    """For each model in models.json, two frames of a rig with two cameras, in both forms."""
    size, models = json.loads((folder / "models.json").read_text())
    for model, params in models.items():
        pycolmap.set_random_seed(1)
        options = pycolmap.SyntheticDatasetOptions(
            num_rigs=1, num_cameras_per_rig=2, num_frames_per_rig=2, num_points3D=8
        )
        made = pycolmap.synthesize_dataset(options)
        for camera in made.cameras.values():
            camera.model, camera.params = model, params
            camera.width, camera.height = size
        for form in "text", "binary":
            (folder / model / form).mkdir(parents=True)
            getattr(made, f"write_{form}")(folder / model / form)


def project(folder):
    """Beside each points.npz, which has world points by image name, put their pixels."""
    for path in folder.glob("*/*/points.npz"):
        images = pycolmap.Reconstruction(path.parent)
        with np.load(path) as points:
            pixels = {
                image.name: image.camera.img_from_cam(image.cam_from_world() * points[image.name])
                for image in images.images.values()
            }
        np.savez(path.with_name("pixels.npz"), **pixels)


if __name__ == "__main__":
    {"write": write, "project": project}[sys.argv[1]](Path(sys.argv[2]))
