"""A virtual screen for Blender's window, and pictures of it."""

import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

FRAME_BUFFER = "Xvfb_screen0"


@contextmanager
def virtual_display(folder: Path, size: tuple[int, int]) -> Iterator[str]:
    """Start Xvfb with its frame buffer in `folder`, and give the value for DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-fbdir", str(folder)]
    command += ["-screen", "0", f"{size[0]}x{size[1]}x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def convert_frame(frame: Path, picture: Path) -> None:
    """Turn a copy of the frame buffer, which is in XWD format, into an ordinary picture."""
    content = frame.read_bytes()
    header = struct.unpack_from(">13I", content)
    width, height, bytes_per_row = header[4], header[5], header[12]
    pixels = content[-height * bytes_per_row :]
    Image.frombytes("RGB", (width, height), pixels, "raw", "BGRX", bytes_per_row).save(picture)
