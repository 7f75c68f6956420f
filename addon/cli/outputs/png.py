"""A picture of a picked image: a hue for each object and a shade of it for each face."""

import colorsys
import json
import struct
import zlib
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..fields import FORMAT_VERSION, Arrays

GOLDEN_RATIO = 0.6180339887  # steps of it keep any number of hues or shades far apart
LIGHT = np.array([-0.35, 0.45, 0.82])  # in view space: over the viewer's left shoulder
BAND_ROWS = 128


def write_preview(
    file: BinaryIO, arrays: Arrays, names: Sequence[str], view_matrix: NDArray[np.float64]
) -> None:
    """A PNG file, transparent where nothing was hit, with its legend as a text chunk."""
    height, width = arrays["hit"].shape
    hues = (0.58 + GOLDEN_RATIO * np.arange(len(names))) % 1
    palette = np.array([*(colorsys.hsv_to_rgb(hue, 0.6, 255) for hue in hues), (0, 0, 0)], "f4")
    shown = np.flatnonzero(np.bincount(arrays["object_index"].ravel() + 1)[1:]).tolist()
    legend = {names[each]: f"#{palette[each].astype(np.uint8).tobytes().hex()}" for each in shown}
    light = LIGHT @ view_matrix[:3, :3]
    light = (light / np.linalg.norm(light)).astype(np.float32)

    file.write(b"\x89PNG\r\n\x1a\n")
    _write_chunk(file, b"IHDR", struct.pack(">2I5B", width, height, 8, 6, 0, 0, 0))
    _write_chunk(file, b"tEXt", b"raypick:format_version\0%d" % FORMAT_VERSION)
    _write_chunk(file, b"tEXt", b"raypick:objects\0" + json.dumps(legend).encode())
    compressor = zlib.compressobj(1)
    for top in range(0, height, BAND_ROWS):
        band = {field: values[top : top + BAND_ROWS] for field, values in arrays.items()}
        pixels = _colours(band, palette, light).reshape(-1, 4 * width)
        unfiltered = np.pad(pixels, ((0, 0), (1, 0)))  # each row starts with its filter, 0
        _write_chunk(file, b"IDAT", compressor.compress(unfiltered.tobytes()))
    _write_chunk(file, b"IDAT", compressor.flush())
    _write_chunk(file, b"IEND", b"")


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
