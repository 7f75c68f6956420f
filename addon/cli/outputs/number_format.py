"""Arrays of numbers as decimal text, four digits to a table look-up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..table.cells import Texts, texts_of

GROUP = 10_000
LARGEST_PLAIN = 1e15  # beyond it, Python's own exponent notation takes over


def _digit_groups() -> NDArray[np.uint32]:
    digits = (np.arange(GROUP)[:, None] // [1000, 100, 10, 1] % 10).astype(np.uint8)
    from_first = np.logical_or.accumulate(digits, axis=1)
    up_to_last = np.logical_or.accumulate(digits[:, ::-1], axis=1)[:, ::-1]
    shown = (True, from_first, from_first | [False, False, False, True], up_to_last)
    return np.concatenate([(digits + ord("0")) * each for each in shown]).view(np.uint32).ravel()


# Each group of four digits in four forms: whole, and with zeros at one end turned into padding.
_GROUPS = _digit_groups()
_LEADING, _LEADING_OR_ZERO, _TRAILING = GROUP, 2 * GROUP, 3 * GROUP


def print_numbers(values: NDArray[Any], absent: bytes) -> list[Texts]:
    """Pieces of text that give the numbers when put side by side.

    Floats are rounded to 12 decimals, or to 8 if they are float32. A float that is not finite and
    a negative whole number stand for no value, and give `absent`.
    """
    if values.dtype.kind == "f":
        present = np.isfinite(values)
        pieces = _print_floats(values, present)
    else:
        present = values >= 0
        pieces = [_print_whole(np.maximum(values, 0).astype(np.int64), present)]
    if absent and not present.all():
        pieces.append(np.array([absent, b""]).take(present))
    return pieces


def _print_floats(values: NDArray[np.floating], present: NDArray[np.bool_]) -> list[Texts]:
    groups = 3 if values.itemsize == 8 else 2
    size = abs(values.astype(np.float64))
    plain = size < LARGEST_PLAIN
    size[~plain] = 0
    whole = size.astype(np.int64)
    fraction = np.rint((size - whole) * GROUP**groups).astype(np.int64)
    carry = fraction == GROUP**groups
    whole += carry
    fraction[carry] = 0
    has_fraction = fraction > 0
    pieces = [
        _mark((values < 0) & (has_fraction | (whole > 0)), "-"),
        _print_whole(whole, plain),
        _mark(has_fraction, "."),
        _print_fraction(fraction, groups),
    ]
    if (huge := present & ~plain).any():
        pieces.append(np.zeros(len(values), "S24"))
        pieces[-1][huge] = [repr(value) for value in values[huge].tolist()]
    return pieces


def _mark(where: NDArray[np.bool_], character: str) -> Texts:
    return (where * np.uint8(ord(character))).view("S1")


def _print_whole(rest: NDArray[np.int64], present: NDArray[np.bool_]) -> Texts:
    length = len(str(rest.max(initial=0)))
    matrix = np.empty((len(rest), -(-length // 4)), np.uint32)
    form: Any = _LEADING + present * (_LEADING_OR_ZERO - _LEADING)
    for place in range(matrix.shape[1] - 1, 0, -1):
        higher = rest // GROUP
        matrix[:, place] = _GROUPS.take(rest - higher * GROUP + (higher == 0) * form)
        rest, form = higher, _LEADING
    matrix[:, 0] = _GROUPS.take(rest + form)
    return texts_of(matrix.view(np.uint8)[:, -length:])


def _print_fraction(rest: NDArray[np.int64], groups: int) -> Texts:
    matrix = np.empty((len(rest), groups), np.uint32)
    for place in range(groups - 1):
        unit = GROUP ** (groups - 1 - place)
        group = rest // unit
        rest = rest - group * unit
        matrix[:, place] = _GROUPS.take(group + (rest == 0) * _TRAILING)
    matrix[:, -1] = _GROUPS.take(rest + _TRAILING)
    return texts_of(matrix)
