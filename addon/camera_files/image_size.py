"""A picture's width and height, from its header."""

import struct
from contextlib import suppress
from pathlib import Path

START_OF_FRAME = {*range(0xFFC0, 0xFFD0)} - {0xFFC4, 0xFFC8, 0xFFCC}


def image_size(path: Path) -> tuple[int, int] | None:
    """None unless it is a PNG or a JPEG."""
    with path.open("rb") as file, suppress(struct.error):
        signature = file.read(2)
        if signature == b"\x89P":
            return struct.unpack(">14xII", file.read(22))
        while signature == b"\xff\xd8":
            marker, length = struct.unpack(">HH", file.read(4))
            if marker in START_OF_FRAME:
                return struct.unpack(">xHH", file.read(5))[::-1]
            file.seek(length - 2, 1)
    return None
