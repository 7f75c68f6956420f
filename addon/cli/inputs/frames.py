"""Frame numbers, as `--frames` lists them and as `####` puts them in a file name."""

import re
from pathlib import Path

LAST_FRAME = 1_048_574  # Blender's limit, on both sides of 0

_NUMBER = r"\s*(-?[0-9]{1,20})\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:(?:-|\.\.){_NUMBER}(?:[x:]{_NUMBER})?)?", re.IGNORECASE)
_LAST_HASHES = re.compile(r"#+(?=[^#]*$)")


def parse_frames(text: str) -> list[int]:
    """The frames of a list such as "1-100x2,250", ascending and each once."""
    listed = bytearray(2 * LAST_FRAME + 1)  # so that overlapping ranges cost no memory
    for part in text.split(","):
        match = _RANGE.fullmatch(part)
        if not match:
            raise ValueError(f"{part!r} is not a frame (7), a range (1-250) or steps (1-250x2)")
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if max(abs(first), abs(last)) > LAST_FRAME:
            raise ValueError(f"{part!r} is outside Blender's frames, -{LAST_FRAME} to {LAST_FRAME}")
        if first > last:
            raise ValueError(f"{part!r} ends before it starts")
        if step < 1:
            raise ValueError(f"the step of {part!r} must be 1 or more")
        marks = b"\1" * len(range(first, last + 1, step))
        listed[first + LAST_FRAME : last + LAST_FRAME + 1 : step] = marks
    return [mark.start() - LAST_FRAME for mark in re.finditer(b"\1", listed)]


def is_per_frame(pattern: Path | None) -> bool:
    return pattern is not None and "#" in pattern.name


def frame_path(pattern: Path, frame: int) -> Path:
    """As in Blender, the last run of # in the name becomes the frame, padded with zeros."""
    return pattern.with_name(_LAST_HASHES.sub(lambda run: f"{frame:0{len(run[0])}}", pattern.name))
