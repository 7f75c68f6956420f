"""Arrays of results as NumPy's .npz and as multilayer OpenEXR."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .fields import PASSES

Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT_VERSION = 1
LARGEST_EXACT_ID = 2**24  # in float32, which is what Blender reads
EXR_LAYER = "RayPick"
NPZ_EXTRAS = ("object_names", "instancer_names", "format_version")


def write_npz(file: BinaryIO, arrays: Mapping[str, Any], names: Sequence[str]) -> None:
    """Only what repeats is compressed. Measured floats hardly shrink, and take long over it."""
    listed = np.array(names, str)
    extras = dict(zip(NPZ_EXTRAS, (listed, listed, FORMAT_VERSION), strict=True))
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for name, values in {**arrays, **extras}.items():
            array = np.asarray(values)
            repeats = array.dtype.kind != "f" or name == "matrix_world"
            archive.compression = zipfile.ZIP_DEFLATED if repeats else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def import_openimageio() -> ModuleType:
    import bpy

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
    band = 256
    for top in range(0, height, band):
        pixels = np.stack([each[top : top + band] for each in channels.values()], 2, dtype="f4")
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
