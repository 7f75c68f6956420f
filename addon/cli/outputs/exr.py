"""A picked image as multilayer OpenEXR."""

import json
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import bpy
import numpy as np

from ..fields import FORMAT_VERSION, PASSES, Arrays

LARGEST_EXACT_ID = 2**24  # in float32, which is what Blender reads
EXR_LAYER = "RayPick"
BAND_ROWS = 256


def import_openimageio() -> ModuleType:
    if not bpy.app.binary_path:  # the bpy module keeps its libraries to itself until asked
        bpy.utils.expose_bundled_modules()
    try:
        import OpenImageIO
    except ImportError as error:
        raise RuntimeError(
            f".exr needs OpenImageIO, which this Blender's Python lacks ({error}); "
            "on Debian and Ubuntu install python3-openimageio, or write .npz"
        ) from error
    return OpenImageIO


def write_exr(path: Path, arrays: Arrays, names: Sequence[str], frame: int) -> None:
    oiio = import_openimageio()
    channels = _channels(arrays)
    height, width = arrays["hit"].shape
    spec = oiio.ImageSpec(width, height, len(channels), "float")
    spec.channelnames = list(channels)
    spec.attribute("compression", "zip:1")
    spec.attribute("BlenderMultiChannel", "Blender V2.55.1 and newer")
    spec.attribute("raypick:format_version", FORMAT_VERSION)
    spec.attribute("raypick:object_names", json.dumps(names))
    spec.attribute("raypick:frame", frame)
    output = oiio.ImageOutput.create("exr")
    written = output.open(str(path), spec)
    for top in range(0, height, BAND_ROWS):
        band = [each[top : top + BAND_ROWS] for each in channels.values()]
        pixels = np.stack(band, 2, dtype=np.float32)
        written = written and output.write_scanlines(top, top + len(pixels), 0, pixels)
    if not (output.close() and written):
        raise OSError(output.geterror())
    # A failure in the last bytes, as on a full disk, goes unreported.
    source = oiio.ImageInput.open(str(path))
    if source is None or source.read_scanline(height - 1, 0) is None:
        raise OSError("the file was cut short; is the disk full?")
    source.close()


def _channels(arrays: Arrays) -> Arrays:
    hit = arrays["hit"]
    channels = {f"{EXR_LAYER}.Hit.X": hit}
    for field, (name, letters) in PASSES.items():
        if field in arrays:
            values = arrays[field]
            if values.dtype.kind == "i" and values.max() > LARGEST_EXACT_ID:
                raise ValueError(
                    f".exr holds {field} exactly only up to {LARGEST_EXACT_ID:,}; write .npz"
                )
            # Blender's passes have one, three or four channels, so a pair gets `hit` as alpha.
            planes = [*np.moveaxis(np.atleast_3d(values), 2, 0), hit]
            for letter, plane in zip(letters, planes, strict=False):
                channels[f"{EXR_LAYER}.{name}.{letter}"] = plane
    return channels
