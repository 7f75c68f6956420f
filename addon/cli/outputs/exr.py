"""A picked image as multilayer OpenEXR."""

import json
import math
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import bpy
import numpy as np

from ..fields import Arrays, exr_pass
from .metadata import FORMAT_VERSION, Metadata

LARGEST_EXACT_ID = 2**24  # in float32, which is what Blender reads
EXR_LAYER = "RayPick"
FAR_AWAY = 2**14  # from here on, float32 has steps of 2 mm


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


def write_exr(path: Path, bands: Iterator[Arrays], about: Metadata) -> None:
    """After `import_openimageio`."""
    import OpenImageIO as oiio

    assert about.image is not None
    view, frame = about.image
    is_far = math.hypot(*view.view_matrix[:3, 3]) > FAR_AWAY
    first, (width, height) = next(bands), view.size
    names = list(_channels(first, is_far))
    spec = oiio.ImageSpec(width, height, len(names), "float")
    spec.channelnames = names
    spec.attribute("compression", "zip:1" if about.compress else "none")
    spec.attribute("BlenderMultiChannel", "Blender V2.55.1 and newer")
    spec.attribute("raypick:format_version", FORMAT_VERSION)
    spec.attribute("raypick:object_names", json.dumps(about.names))
    spec.attribute("raypick:frame", frame)
    if "instance_index" in first:
        spec.attribute("raypick:instances", json.dumps(list(about.instances)))
    spec.attribute("raypick:settings", json.dumps(about.settings))
    output = oiio.ImageOutput.create("exr")
    written, top = output.open(os.fsencode(path), spec), 0
    try:
        for band in chain([first], bands):
            pixels = np.stack(list(_channels(band, is_far).values()), 2, dtype=np.float32)
            written = written and output.write_scanlines(top, top + len(pixels), 0, pixels)
            top += len(pixels)
    finally:
        written = output.close() and written
    if not written:
        raise OSError(output.geterror())
    if not _is_whole(path):
        raise OSError("the file was cut short; is the disk full?")


def _is_whole(path: Path) -> bool:
    """Does it end where its last chunk does? OpenImageIO misses a failure in the last bytes."""
    with path.open("rb") as file:

        def number(place: int, size: int) -> int:
            file.seek(place)
            return int.from_bytes(file.read(size), "little")

        at = 8  # each attribute has a name and a type that end in zero, a size and a value
        while number(at, 1):
            file.seek(at)
            at += sum(map(len, file.read(512).split(b"\0")[:2])) + 2
            at += 4 + number(at, 4)
        first = number(at + 1, 8)  # the table of chunks follows, and ends where the first begins
        last = number(first - 8, 8) if first else 0
        return last > 0 and last + 8 + number(last + 4, 4) == path.stat().st_size


def read_exr_settings(path: Path) -> dict[str, Any]:
    oiio = import_openimageio()
    if not (source := oiio.ImageInput.open(os.fsencode(path))):
        raise ValueError(oiio.geterror())
    spec = source.spec()
    settings = json.loads(spec.get("raypick:settings", "{}")) | {"size": [spec.width, spec.height]}
    source.close()
    return settings


def _channels(arrays: Arrays, is_far: bool) -> Arrays:
    channels = {}
    for field, values in arrays.items():
        if values.dtype.kind == "i" and values.max() > LARGEST_EXACT_ID:
            raise ValueError(
                f".exr holds {field} exactly only up to {LARGEST_EXACT_ID:,}; write .npz"
            )
        planes = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
        name, letters = exr_pass(field, len(planes))
        # Blender's passes have one, three or four channels, so a pair gets `hit` as alpha.
        for letter, plane in zip(letters, [*planes, arrays["hit"]], strict=False):
            channels[f"{EXR_LAYER}.{name}.{letter}"] = plane
    if is_far and "location" in arrays:
        rest = np.subtract(arrays["location"], arrays["location"].astype(np.float32))
        channels |= {f"{EXR_LAYER}.PositionRest.{at}": rest[..., i] for i, at in enumerate("XYZ")}
    return channels
