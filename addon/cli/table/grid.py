"""A table's text cut into rows and cells."""

import csv
import io
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, Places

CELL_END, ROW_END = "\1", "\2"
QUOTE = ord('"')
MAX_CELL_BYTES = 131_072
SCAN_BYTES = 1 << 18

_TAIL = ROW_END.encode() + bytes(MAX_CELL_BYTES)
_MAY_TOUCH_QUOTE = np.isin(np.arange(256), [ord(CELL_END), ord(ROW_END), QUOTE])


class TableError(ValueError):
    """What is wrong with a table. Whoever knows the file's name puts it in front."""


class Grid:
    """The rows of a text that have anything in them, with the spaces around cells removed."""

    def __init__(self, text: str, separator: str, first_line: int) -> None:
        self._first_line = first_line
        self._buffer = _mark_ends(text, separator, first_line)
        data = np.frombuffer(self._buffer, np.uint8)[:-MAX_CELL_BYTES]
        ends, ends_row = _find_ends(data)
        starts = np.empty_like(ends)
        starts[0] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        if separator == " ":
            kept = (ends > starts) | ends_row
            starts, ends, ends_row = starts[kept], ends[kept], ends_row[kept]
        if b" " in self._buffer or b"\t" in self._buffer:
            _strip(data, starts, ends)
        self._starts, self._lengths = starts, np.subtract(ends, starts, out=ends)

        last = np.flatnonzero(ends_row)
        self._first = np.concatenate([[0], last[:-1] + 1])
        # Empty cells at the end of a row do not count.
        rows = np.flatnonzero(self._lengths[last] == 0)
        while len(rows):
            last[rows] -= 1
            rows = rows[(last[rows] >= self._first[rows]) & (self._lengths[last[rows]] == 0)]
        self.widths = last + 1 - self._first
        self.keep(self.widths > 0)

        longest = int(self._lengths.argmax())
        if self._lengths[longest] > MAX_CELL_BYTES:
            line = self._line_at(self._starts[longest])
            raise TableError(f"line {line} has a cell of more than {MAX_CELL_BYTES:,} bytes")

    def __len__(self) -> int:
        return len(self.widths)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            self._first, self.widths = self._first[rows], self.widths[rows]

    def column(self, index: int) -> Cells:
        """A row that stops short has an empty cell."""
        cells = self._first + index
        lengths = self._lengths.take(cells, mode="clip")
        lengths[self.widths <= index] = 0
        return Cells(self._buffer, self._starts.take(cells, mode="clip"), lengths)

    def refuse(self, name: str, cells: Cells, wrong: NDArray[np.bool_], reason: str) -> None:
        """Raise for the first of a column's cells that is wrong, if any is."""
        if wrong.any():
            row = int(wrong.argmax())
            text = cells.text(row)
            cell = repr(text[:40] + "..." * (len(text) > 40)) if text else "an empty cell"
            raise TableError(f"line {self.line(row)}, column {name}: {cell} {reason}")

    def line(self, row: int) -> int:
        return self._line_at(self._starts[self._first[row]])

    def _line_at(self, place: int) -> int:
        before = self._buffer[:place]
        return self._first_line + before.count(ROW_END.encode()) + before.count(b"\n")


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """A space as the separator stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _mark_ends(text: str, separator: str, first_line: int) -> bytes:
    """The text without its quoting, and with a mark in place of each separator and line end."""
    separators = b" \t" if separator == " " else separator.encode()
    marks = (ROW_END + CELL_END * len(separators)).encode()
    plain = text.encode()
    marked = plain.translate(bytes.maketrans(b"\n" + separators, marks))
    if b'"' not in marked:
        return marked + _TAIL
    unquoted = _unquote(marked, plain)
    return (_mark_row_by_row(text, separator, first_line) if unquoted is None else unquoted) + _TAIL


def _unquote(marked: bytes, plain: bytes) -> bytes | None:
    """For quotes that enclose whole cells, as programs write them. None if any stands elsewhere."""
    data = np.frombuffer(bytearray(marked + ROW_END.encode()), np.uint8)
    is_quote = data == QUOTE
    quotes = np.flatnonzero(is_quote)
    opening, closing = quotes[::2], quotes[1::2]
    before, after = data[opening - 1], data[closing + 1]
    if len(quotes) % 2 or not _MAY_TOUCH_QUOTE[np.concatenate([before, after])].all():
        return None
    enclosed = np.flatnonzero(np.logical_xor.accumulate(is_quote) & (data <= ord(ROW_END)))
    data[enclosed] = np.frombuffer(plain, np.uint8)[enclosed]
    data[opening[before == QUOTE]] = 0  # a doubled quote leaves one, which hides as a zero byte
    return data[:-1].tobytes().translate(bytes.maketrans(b"\0", b'"'), delete=b'"')


def _mark_row_by_row(text: str, separator: str, first_line: int) -> bytes:
    rows: list[str] = []
    try:
        rows.extend(map(CELL_END.join, split_rows(io.StringIO(text), separator)))
    except csv.Error as error:
        line = first_line + sum(row.count("\n") + 1 for row in rows)
        raise TableError(f"line {line} has a quoted cell that does not end well: {error}") from None
    return ROW_END.join(rows).encode()


def _find_ends(data: NDArray[np.uint8]) -> tuple[Places, NDArray[np.bool_]]:
    """Where each cell ends, and whether its row does. Fresh memory is slow, so this spares it."""
    kind = np.int32 if len(data) < 2**30 else np.int64
    places, ends_row = [], []
    for start in range(0, len(data), SCAN_BYTES):
        part = data[start : start + SCAN_BYTES]
        found = np.flatnonzero(part <= ord(ROW_END))
        places.append(np.add(found, start, dtype=kind))
        ends_row.append(part[found] == ord(ROW_END))
    return np.concatenate(places), np.concatenate(ends_row)


def _strip(data: NDArray[np.uint8], starts: Places, ends: Places) -> None:
    is_space = np.isin(np.arange(256), list(b" \t"))
    for edges, offset, step in ((starts, 0, 1), (ends, -1, -1)):
        cells = np.flatnonzero(is_space[data[edges + offset]])
        while len(cells := cells[ends[cells] > starts[cells]]):
            edges[cells] += step
            cells = cells[is_space[data[edges[cells] + offset]]]
