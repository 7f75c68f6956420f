"""Columns of text, whose cells stay places in one buffer and never become objects."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# One text for each row, as UTF-8. Zero bytes are padding, wherever they stand.
Texts: TypeAlias = NDArray[np.bytes_]
Places: TypeAlias = NDArray[np.signedinteger]
Rows: TypeAlias = slice | NDArray[np.integer]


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


@dataclass(frozen=True)
class Cells:
    """One column."""

    buffer: bytes  # ends in padding as long as any cell
    starts: Places
    lengths: Places

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Cells":
        encoded = [each.encode(errors="replace") for each in strings]
        lengths = np.array([len(each) for each in encoded], np.int32)
        buffer = b"".join(encoded) + bytes(lengths.max(initial=1))
        return cls(buffer, lengths.cumsum(dtype=np.intp) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> "Cells":
        return Cells(self.buffer, self.starts[rows], self.lengths[rows])

    def text(self, row: int) -> str:
        return self.buffer[self.starts[row] : self.starts[row] + self.lengths[row]].decode()

    def strings(self) -> list[str]:
        places = zip(self.starts.tolist(), (self.starts + self.lengths).tolist(), strict=True)
        return [self.buffer[start:end].decode() for start, end in places]

    def texts(self) -> Texts:
        """Every cell takes the room of the longest, so take few rows at a time."""
        width = int(self.lengths.max(initial=1))
        texts = _windows(self.buffer, width)[self.starts]
        masks = _windows(b"\xff" * width + bytes(width), width)[width - self.lengths]
        bytes_of(texts)[...] &= bytes_of(masks)
        return texts


def _windows(buffer: bytes, width: int) -> Texts:
    """The text of this width that starts at each byte."""
    return np.ndarray(len(buffer) - width + 1, f"S{width}", buffer, 0, [1])
