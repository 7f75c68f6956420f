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
_CACHED_BYTES = 1 << 21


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
    offsets = [file.seek(table + 8 * height)]
    row_type = np.dtype([("y", "<i4"), ("size", "<i4"), ("data", "<f4", (len(channels), width))])
    room = np.empty(max(_CACHED_BYTES // row_type.itemsize, 1), row_type)
    room["size"] = row_type["data"].itemsize
    with ThreadPoolExecutor() as pool:
        for planes in bands:
            for top in range(0, len(planes[0]), len(room)):
                rows = room[: len(planes[0]) - top]
                rows["y"] = np.arange(len(rows)) + len(offsets) - 1
                for channel, plane in zip(rows["data"].swapaxes(0, 1), planes, strict=True):
                    channel[:] = plane[top : top + len(rows)]
                chunks: Any = rows.view(np.uint8).reshape(len(rows), -1)
                if compress:
                    chunks = list(pool.map(_zipped, chunks))
                file.write(b"".join(chunks) if compress else chunks.data)
                for chunk in chunks:
                    offsets.append(offsets[-1] + len(chunk))
    file.seek(table)
    file.write(struct.pack(f"<{height}Q", *offsets[:-1]))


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


def _zipped(chunk: NDArray[np.uint8]) -> bytes:
    """Even bytes, then odd ones, as differences. A row that does not shrink is stored as it is."""
    y, row = chunk[:4].tobytes(), chunk[8:]
    parted = np.concatenate([row[::2], row[1::2]])
    parted[1:] = np.diff(parted) + np.uint8(128)
    compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = compressor.compress(parted.data) + compressor.flush()
    return y + struct.pack("<i", len(packed)) + packed if len(packed) < len(row) else bytes(chunk)
