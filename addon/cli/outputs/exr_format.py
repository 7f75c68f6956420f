"""OpenEXR's single-part scanline files of 32-bit floats, as "OpenEXR File Layout" defines them.

A row is stored channel by channel, so it is copied once. Through OpenImageIO, which wants pixels
interleaved, writing took three times as long.
"""

import struct
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

START = struct.pack("<2i", 20000630, 0x402)  # the magic number; version 2, with long names
_FLOAT, _UNCOMPRESSED, _ZIP_BY_ROW = 2, 0, 2
_CACHED_VALUES = 1 << 18


def write_image(
    file: BinaryIO,
    size: tuple[int, int],
    channels: Sequence[str],
    attributes: dict[str, str | int],
    bands: Iterable[Sequence[NDArray[Any]]],
    compress: bool,
) -> None:
    """`channels` are sorted, and each band of rows has a plane for each."""
    width, height = size
    file.write(_header(size, channels, attributes, compress))
    table = file.tell()
    offsets: list[int] = []
    place = file.seek(table + 8 * height)
    step = max(_CACHED_VALUES // (width * len(channels)), 1)
    with ThreadPoolExecutor() as pool:
        for planes in bands:
            for top in range(0, len(planes[0]), step):
                rows = np.stack([each[top : top + step] for each in planes], 1, dtype="<f4")
                rows = np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)
                for row in pool.map(_zipped, rows) if compress else rows:
                    file.write(struct.pack("<2i", len(offsets), len(row)))
                    file.write(row.data)
                    offsets.append(place)
                    place += 8 + len(row)
    file.seek(table)
    file.write(struct.pack(f"<{height}Q", *offsets))


def read_attributes(file: BinaryIO) -> dict[str, bytes]:
    def word() -> str:
        return b"".join(iter(lambda: file.read(1).rstrip(b"\0"), b"")).decode()

    if file.read(4) != START[:4]:
        raise ValueError("not an OpenEXR file")
    file.seek(len(START))
    attributes = {}
    while name := word():
        word()  # its type
        attributes[name] = file.read(int.from_bytes(file.read(4), "little"))
    return attributes


def _header(
    size: tuple[int, int], channels: Sequence[str], own: dict[str, str | int], compress: bool
) -> bytes:
    window = struct.pack("<4i", 0, 0, size[0] - 1, size[1] - 1)
    listed = b"".join(each.encode() + struct.pack("<xi4x2i", _FLOAT, 1, 1) for each in channels)
    attributes = [
        ("channels", "chlist", listed + b"\0"),
        ("compression", "compression", bytes([_ZIP_BY_ROW if compress else _UNCOMPRESSED])),
        ("dataWindow", "box2i", window),
        ("displayWindow", "box2i", window),
        ("lineOrder", "lineOrder", b"\0"),
        ("pixelAspectRatio", "float", struct.pack("<f", 1)),
        ("screenWindowCenter", "v2f", bytes(8)),
        ("screenWindowWidth", "float", struct.pack("<f", 1)),
    ]
    for name, value in own.items():
        if isinstance(value, str):
            attributes.append((name, "string", value.encode()))
        else:
            attributes.append((name, "int", struct.pack("<i", value)))
    entries = (
        f"{name}\0{kind}\0".encode() + struct.pack("<i", len(data)) + data
        for name, kind, data in attributes
    )
    return b"".join([START, *entries, b"\0"])


def _zipped(row: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Even bytes, then odd ones, as differences. A row that does not shrink is stored as it is."""
    parted = np.concatenate([row[::2], row[1::2]])
    parted[1:] = np.diff(parted) + np.uint8(128)
    compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = compressor.compress(parted.data) + compressor.flush()
    return np.frombuffer(packed, np.uint8) if len(packed) < len(row) else row
