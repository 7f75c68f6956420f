"""A picked image as multilayer OpenEXR."""

import json
import math
import struct
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from ..fields import Arrays, exr_pass
from .exr_format import read_attributes, write_image
from .metadata import FORMAT_VERSION, Metadata

LARGEST_EXACT_ID = 2**24  # in float32, which is what Blender reads
EXR_LAYER = "RayPick"
FAR_AWAY = 2**14  # from here on, float32 has steps of 2 mm


def write_exr(path: Path, bands: Iterator[Arrays], about: Metadata) -> None:
    assert about.image is not None
    view, frame = about.image
    is_far = math.hypot(*view.view_matrix[:3, 3]) > FAR_AWAY
    first = next(bands)  # with which every object and instance is known
    attributes: dict[str, str | int] = {
        "BlenderMultiChannel": "Blender V2.55.1 and newer",
        "raypick:format_version": FORMAT_VERSION,
        "raypick:object_names": json.dumps(about.names),
        "raypick:frame": frame,
        "raypick:settings": json.dumps(about.settings),
    }
    if "instance_index" in first:
        attributes["raypick:instances"] = json.dumps(list(about.instances))
    names = sorted(_channels(first, is_far))
    planes = map(itemgetter(*names), (_channels(each, is_far) for each in chain([first], bands)))
    with path.open("wb") as file:
        write_image(file, view.size, names, attributes, planes, about.compress)


def read_exr_settings(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        attributes = read_attributes(file)
    right, bottom = struct.unpack("<8x2i", attributes["dataWindow"])
    return json.loads(attributes.get("raypick:settings", "{}")) | {"size": [right + 1, bottom + 1]}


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
