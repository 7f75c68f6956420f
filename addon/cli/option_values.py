"""The values that options take, checked as argparse reads them."""

import codecs
import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .fields import ATTRIBUTE
from .inputs.frames import parse_frames

_DECIMAL = r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*"


def as_pixel(text: str) -> str:
    if not re.fullmatch(f"{_DECIMAL},{_DECIMAL}", text, re.ASCII):
        hint = "; SCENE goes before --at" if Path(text).suffix[1:].isalpha() else ""
        raise ArgumentTypeError(f"{text.strip()!r} is not a pixel such as 960,540{hint}")
    return text


def as_size(text: str) -> tuple[int, int]:
    from ..core.cameras.view import MAX_PIXELS

    match = re.fullmatch(r"0*([1-9]\d{0,19})[xX,\N{MULTIPLICATION SIGN}]0*([1-9]\d{0,19})", text)
    if not match:
        raise ArgumentTypeError(f"{text.strip()!r} is not a size such as 1920x1080")
    width, height = int(match[1]), int(match[2])
    if width * height > MAX_PIXELS:
        raise ArgumentTypeError(f"{text} is over the limit of {MAX_PIXELS:,} pixels")
    return width, height


def as_output(text: str) -> Path | None:
    return None if text == "-" else Path(text)


def as_fields(text: str) -> list[str]:
    """Commas or spaces part them, but an attribute's name may have spaces."""
    parts = (each.strip() for each in text.split(","))
    return [word for it in parts for word in ([it] if it.startswith(ATTRIBUTE) else it.split())]


def as_encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name.removesuffix("-sig")
    except LookupError:
        raise ArgumentTypeError(f"{text!r} is not an encoding such as cp932") from None


def number_within(least: float, most: float, example: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        with suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise ArgumentTypeError(f"{text.strip()!r} is not {example}")

    return number


as_fps = number_within(0.01, 32767, "a frame rate such as 30 or 29.97")
as_share = number_within(0, 1, "a number from 0 to 1")
as_distance = number_within(-math.inf, math.inf, "a distance such as 2.5")


def as_frames(text: str) -> list[int]:
    try:
        return parse_frames(text.strip())
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
