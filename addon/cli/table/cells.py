"""Columns of text as arrays of UTF-8."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Texts: TypeAlias = NDArray[np.bytes_]  # zero bytes are padding, wherever they stand
Cells: TypeAlias = NDArray[Any]  # Texts, or `bytes` objects where one would widen all the rest
Rows: TypeAlias = slice | NDArray[np.integer]

MAX_PADDED_BYTES = 64


def cells_of(texts: Sequence[bytes]) -> Cells:
    return np.array(texts, object if max(map(len, texts), default=0) > MAX_PADDED_BYTES else "S")


def width_of(cells: Cells) -> int:
    return max(map(len, cells), default=0) if cells.dtype == object else cells.itemsize


def bytes_of(texts: Texts) -> NDArray[np.uint8]:
    return texts.view(np.uint8).reshape(len(texts), texts.itemsize)


def texts_of(matrix: NDArray[Any]) -> Texts:
    return matrix.view(f"S{matrix.shape[1] * matrix.itemsize}")[:, 0]


def holds_any(texts: Texts, characters: bytes) -> NDArray[np.bool_]:
    """Which texts have one of these bytes?"""
    found = np.zeros(len(texts), bool)
    flat = texts.tobytes()
    if present := bytes(each for each in characters if each in flat):
        marks = flat.translate(bytes(each in present for each in range(256)))
        found[np.flatnonzero(np.frombuffer(marks, bool)) // texts.itemsize] = True
    return found
