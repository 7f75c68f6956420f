"""The peer for what a render shows: Cycles at one sample, with its data passes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from .agreement import compare_values
from .scenes import Subject

NAME = "Cycles"
MOST_OTHER_SURFACES = 5e-3


def set_up(output: str = "") -> None:
    """Nothing is done that the passes do not need, and all is kept from frame to frame."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    render, cycles, image = scene.render, scene.cycles, scene.render.image_settings
    render.engine, render.filepath, render.use_persistent_data = "CYCLES", output, True
    render.use_compositing = render.use_sequencer = False
    cycles.samples, cycles.max_bounces, cycles.filter_width = 1, 0, 0.01
    cycles.transparent_max_bounces = 64
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    for name in ("position", "z", "normal", "uv", "object_index"):
        setattr(layer, f"use_pass_{name}", True)
    if hasattr(image, "media_type"):  # from Blender 5.0
        image.media_type = "MULTI_LAYER_IMAGE"
    image.file_format, image.color_depth, image.exr_codec = "OPEN_EXR_MULTILAYER", "32", "ZIP"


def render() -> None:
    bpy.ops.render.render()


def rendered_locations() -> NDArray[Any]:
    """Those of the last render."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "passes.exr")
        bpy.context.scene.render.image_settings.exr_codec = "NONE"
        bpy.data.images["Render Result"].save_render(str(path))
        return read_locations(path)


def read_locations(path: Path) -> NDArray[Any]:
    """The Position pass of a multilayer EXR file."""
    bpy.utils.expose_bundled_modules()
    import OpenImageIO

    for part in range(OpenImageIO.ImageBuf(str(path)).nsubimages):
        image = OpenImageIO.ImageBuf(str(path), part, 0)
        names = [name.split(".", 1)[-1] for name in image.spec().channelnames]
        if "Position.X" in names:
            return image.get_pixels()[..., [names.index(f"Position.{axis}") for axis in "XYZ"]]
    raise ValueError(f"{path} has no Position pass")


def compare(ours: Any, theirs: Any, subject: Subject, share: float = MOST_OTHER_SURFACES) -> None:
    """A miss is NaN to Ray Pick, and 0 to Cycles."""
    gaps = np.linalg.norm(np.nan_to_num(ours) - theirs, axis=-1)
    compare_values("location", gaps, 0, 10 * subject.tolerance, share)
