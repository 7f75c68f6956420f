"""Numbers as tables spell them: with a decimal point or comma, and perhaps grouped digits."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .cells import Texts, bytes_of

MAX_NUMBER_BYTES = 64

_MINUS_SIGN = "\N{MINUS SIGN}"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_SIGN = f"[-+{_MINUS_SIGN}]?"


def _number_pattern(decimal: str, spacers: str) -> re.Pattern[str]:
    group = f"[{'.' if decimal == ',' else ','}{spacers}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    body = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"{_SIGN}{body}(?:[eE]{_SIGN}\d+)?", re.ASCII)


_NUMBERS = {mark: _number_pattern(mark, _SPACERS) for mark in ".,"}
_UNSPACED_NUMBERS = [_number_pattern(mark, "") for mark in ".,"]

# A mark that cannot be grouping digits: it lacks three digits after it, or one to three before,
# or it follows the other mark. Each pattern starts with the mark, which makes the search quick.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?:(?!\d{{3}}(?![\deE]))|(?<!\d.)|(?<=\d{{4}}.)|(?<=0.)(?<!\d0.)"
        rf"|(?<=[^\d\0+\-{mark}]\d{{3}}.))".encode()
    )
    for mark in ".,"
}


def looks_like_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _UNSPACED_NUMBERS)


def shown_decimal_marks(columns: Iterable[Texts]) -> set[str]:
    """The marks that some cell uses in a way that only a decimal mark allows."""
    marks = set()
    for texts in columns:
        flat = texts.astype(f"S{texts.itemsize + 1}").tobytes()
        marks |= {mark for mark, pattern in _SURELY_DECIMAL.items() if pattern.search(flat)}
    return marks


def respell(texts: Texts, decimal: str) -> Texts:
    """The same numbers with a decimal point and no grouping. What is no number becomes empty."""
    plain = f"0123456789+-eE{decimal}\0".encode()
    if texts.tobytes().translate(None, plain):
        for row in np.flatnonzero(~np.isin(bytes_of(texts), list(plain)).all(axis=1)):
            text = texts[row].decode().strip()
            if not _NUMBERS[decimal].fullmatch(text):
                text = ""
            texts[row] = re.sub(rf"[^-+\deE{decimal}]", "", text.replace(_MINUS_SIGN, "-"))
    if decimal == ",":
        matrix = bytes_of(texts)
        matrix[matrix == ord(",")] = ord(".")
    return texts


def parse_numbers(texts: Texts) -> NDArray[np.float64]:
    """The first text that is no number becomes NaN, and so does everything after it."""
    try:
        with np.errstate(over="ignore"):
            return texts.astype(np.float64)
    except ValueError:
        values = np.full(len(texts), np.nan)
        if half := len(texts) // 2:
            values[:half] = parse_numbers(texts[:half])
            if not np.isnan(values[half - 1]):
                values[half:] = parse_numbers(texts[half:])
        return values
