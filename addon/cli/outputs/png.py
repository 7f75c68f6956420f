"""A picture of a picked image: a hue for each object and a shade of it for each face."""

import colorsys
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..fields import Arrays
from .metadata import FORMAT_VERSION, Metadata

GOLDEN_RATIO = 0.6180339887  # steps of it keep any number of hues or shades far apart
LIGHT = np.array([-0.35, 0.45, 0.82])  # in view space: over the viewer's left shoulder
SIGNATURE = b"\x89PNG\r\n\x1a\n"


def write_png(path: Path, bands: Iterator[Arrays], about: Metadata) -> None:
    """Transparent where nothing was hit. The legend comes first, so the pixels wait on the disk."""
    assert about.image is not None
    light = LIGHT @ about.image.view.view_matrix[:3, :3]
    light = (light / np.linalg.norm(light)).astype(np.float32)
    compressor, shown = zlib.compressobj(1), {}
    with TemporaryFile(dir=path.parent) as body, path.open("wb") as file:
        for band in bands:
            ids = np.flatnonzero(np.bincount(band["object_index"].ravel() + 1)[1:]).tolist()
            palette = np.zeros((max(ids, default=0) + 2, 3), np.float32)
            for each in ids:
                palette[each] = colorsys.hsv_to_rgb((0.58 + GOLDEN_RATIO * each) % 1, 0.6, 255)
                shown[each] = f"#{palette[each].astype(np.uint8).tobytes().hex()}"
            pixels = _colours(band, palette, light).reshape(len(band["hit"]), -1)
            unfiltered = np.pad(pixels, ((0, 0), (1, 0)))  # each row starts with its filter, 0
            _write_chunk(body, b"IDAT", compressor.compress(unfiltered.tobytes()))
        _write_chunk(body, b"IDAT", compressor.flush())
        _write_chunk(body, b"IEND", b"")

        file.write(SIGNATURE)
        _write_chunk(file, b"IHDR", struct.pack(">2I5B", *about.image.view.size, 8, 6, 0, 0, 0))
        legend = {about.names[each]: shown[each] for each in sorted(shown)}
        texts = {"settings": about.settings, "format_version": FORMAT_VERSION, "objects": legend}
        for key, value in texts.items():
            _write_chunk(file, b"tEXt", f"raypick:{key}\0{json.dumps(value)}".encode())
        body.seek(0)
        copyfileobj(body, file)


def read_png_settings(path: Path) -> dict[str, Any]:
    start = struct.Struct(">8s8x2I9xI4x")  # up to the data of the second chunk
    with path.open("rb") as file:
        signature, width, height, length = start.unpack(file.read(start.size).ljust(start.size))
        if signature != SIGNATURE:
            raise ValueError("not a PNG file")
        key, _, text = file.read(length).partition(b"\0")
    return (json.loads(text) if key == b"raypick:settings" else {}) | {"size": [width, height]}


def _colours(
    band: Arrays, palette: NDArray[np.float32], light: NDArray[np.float32]
) -> NDArray[np.uint8]:
    lit = 0.4 + 0.6 * np.fmax(abs(band["normal"] @ light), 0)
    shades = (1 - 0.25 * (np.arange(1, 257) * GOLDEN_RATIO % 1)).astype(np.float32)
    brightness = lit * shades[band["face"] & 255]
    pixels = np.empty((*lit.shape, 4), np.uint8)
    for channel in range(3):
        pixels[..., channel] = palette[:, channel][band["object_index"]] * brightness
    pixels[..., 3] = band["hit"] * np.uint8(255)
    return pixels


def _write_chunk(file: BinaryIO, kind: bytes, data: bytes) -> None:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    file.write(struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum))
