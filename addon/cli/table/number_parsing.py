"""Numbers as tables spell them: with a decimal point or comma, and perhaps grouped digits."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .cells import Texts, bytes_of

CHUNK_ROWS = 16384

_POWERS_OF_TEN = np.array([float(10**power) for power in range(20)])
_MINUS_SIGN = "\N{MINUS SIGN}"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_SIGN = f"[-+{_MINUS_SIGN}]?"


def _number_pattern(decimal: str, spacers: str) -> re.Pattern[str]:
    group = f"[{'.' if decimal == ',' else ','}{spacers}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    # A comma needs digits on both sides, or it could be parting two numbers.
    body = rf"{whole}(?:,\d+)?" if decimal == "," else rf"(?:{whole}(?:\.\d*)?|\.\d+)"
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
    """Exactly what `float` gives. A text that is no number is NaN."""
    values = np.empty(len(texts))
    for start in range(0, len(texts), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        values[rows], exact = _parse_plain(texts[rows])
        values[rows][~exact] = _parse_one_by_one(texts[rows][~exact])
    return values


def _parse_plain(texts: Texts) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Numbers such as -12.5, and which of the texts those are. Several times NumPy's own speed."""
    characters = np.ascontiguousarray(bytes_of(texts).T)
    digits = characters - np.uint8(ord("0"))
    is_digit, is_point, negative = digits < 10, characters == ord("."), characters[0] == ord("-")
    places = np.arange(1, len(characters) + 1, dtype=np.uint8)[:, None]
    count, points, length, up_to_point = (
        each.sum(axis=0, dtype=np.uint8)
        for each in (is_digit, is_point, characters != 0, is_point * places)
    )
    exact = (count + points + negative == length) & (points <= 1) & (count > 0) & (count <= 19)
    decimals = (length - up_to_point) * (exact & (points == 1))

    whole, scales = np.zeros(len(texts), np.uint64), is_digit * np.uint8(9) + np.uint8(1)
    for digit, scale in zip(digits * is_digit, scales, strict=True):
        whole *= scale
        whole += digit
    values, rounded_once = _divide(whole * exact, decimals)
    return values * (1.0 - 2.0 * negative), exact & rounded_once


def _divide(
    whole: NDArray[np.uint64], decimals: NDArray[np.uint8]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """`whole / 10**decimals`, and where that is the nearest float64 (Clinger, PLDI 1990)."""
    if whole.max() < 2**53:
        return whole / _POWERS_OF_TEN.take(decimals), np.ones(len(whole), bool)
    # A wider float holds 19 digits, where there is one. Rounding again errs only from a midpoint.
    wide = whole.astype(np.longdouble) / _POWERS_OF_TEN.take(decimals)
    values = wide.astype(np.float64)
    error = (wide - values).astype(np.float64)
    on_midpoint = (error != 0) & (values + 2 * error - values == 2 * error)
    return values, ~on_midpoint & ((whole < 2**53) | (np.finfo(np.longdouble).nmant >= 63))


def _parse_one_by_one(texts: Texts) -> NDArray[np.float64]:
    try:
        with np.errstate(over="ignore"):
            return texts.astype(np.float64)
    except ValueError:
        is_number = _NUMBERS["."].fullmatch
        return np.array([float(each) if is_number(each.decode()) else np.nan for each in texts])
