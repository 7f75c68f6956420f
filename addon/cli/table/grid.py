"""A table's rows cut into columns: by NumPy where they are regular, else by the csv module."""

import csv
import io
import re
from collections.abc import Iterable
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .cells import MAX_PADDED_BYTES, Cells, cells_of, holds_any
from .header import Header, TableError, split_rows
from .number_parsing import looks_like_number

BLOCK_BYTES = 1 << 17
LONGEST_REGULAR_LINE = 512  # NumPy gives each cell the room of the longest line
_load = partial(np.loadtxt, comments=None, quotechar='"', ndmin=2, encoding="latin1")


class Grid:
    """Without empty rows, comments and the spaces around cells. `lines` has each row's number."""

    def __init__(self, text: str, header: Header) -> None:
        source, line = io.BytesIO(text[header.end :].encode()), text.count("\n", 0, header.end) + 1
        blocks = [[np.empty(0, np.int32), *(cells_of([]) for _ in header.names)]]
        while lines := source.readlines(BLOCK_BYTES):
            if columns := _split_regular(lines, header):
                blocks.append([np.arange(line, line + len(lines), dtype=np.int32), *columns])
                line += len(lines)
            else:
                block, line = _split_any(chain(lines, source), line, len(lines), header)
                blocks.append(block)
        self.lines, *self.columns = map(np.concatenate, zip(*blocks, strict=True))

    def refuse(self, name: str, cells: Cells, wrong: NDArray[np.bool_], reason: str) -> None:
        """Raise for the first of a column's cells that is wrong, if any is."""
        if wrong.any():
            text = cells[row := wrong.argmax()].decode()
            cell = repr(text[:40] + "..." * (len(text) > 40)) if text else "an empty cell"
            raise TableError(f"line {self.lines[row]}, column {name}: {cell} {reason}")


def _split_regular(lines: list[bytes], header: Header) -> list[Cells] | None:
    """None unless each line is one whole row, whose quotes enclose whole cells."""
    text, longest, separator = b"\n" + b"".join(lines), max(map(len, lines)), header.separator
    quoted = rf'"(?<=[\n{separator}]")[^"\n]*"(?![^\n{separator}])'.encode()
    stray_quotes = b'"' in text and text.count(b'"') != 2 * len(re.findall(quoted, text))
    odd_spaces = separator == " " and not text.isascii()  # NumPy would part some letters' bytes
    if longest > LONGEST_REGULAR_LINE or stray_quotes or odd_spaces or text.isspace():
        return None
    try:
        rows = _load(lines, f"S{longest}", delimiter=None if separator == " " else separator)
    except ValueError:
        return None
    widths = np.count_nonzero(rows.view(np.uint8).max(axis=0).reshape(-1, longest), axis=1)
    count = len(header.names)
    if len(rows) != len(lines) or len(widths) < count or widths[count:].any():
        return None
    columns = [rows[:, index].astype(f"S{widths[index] or 1}") for index in range(count)]
    if b" " in text or b"\t" in text:
        columns = [np.char.strip(it) if holds_any(it, b" \t").any() else it for it in columns]
    if (columns[0].astype("S1") == b"#").any() or (columns[header.first_number] == b"").any():
        return None
    return [each.astype(object) if each.itemsize > MAX_PADDED_BYTES else each for each in columns]


def _split_any(
    lines: Iterable[bytes], first: int, count: int, header: Header
) -> tuple[list[Cells], int]:
    """The rows that start in `count` lines, after their line numbers; and the next line's."""
    reader = split_rows(map(bytes.decode, lines), header.separator)
    line, width, numbers, rows = first, len(header.names), [], []
    try:
        while line < first + count:
            row = [cell.strip(" \t") for cell in next(reader)]
            while row and not row[-1]:
                row.pop()
            padded = row + [""] * (width - len(row))
            if row and not _is_comment(padded, header):
                # Between spaces, a missing cell would move the rest over unseen.
                if len(row if header.separator == " " else padded) != width:
                    hint = "; is a decimal comma or a comma in text unquoted?"
                    cause = f"line {line} has {len(row)} cells for {width} columns"
                    raise TableError(cause + hint * (header.separator == ","))
                numbers.append(line)
                rows.append(padded)
            line = first + reader.line_num
    except csv.Error as error:
        cause = "a quoted cell that does not end well"
        if "limit" in str(error):
            cause = f"a cell of more than {csv.field_size_limit():,} characters"
        raise TableError(f"line {line} has {cause}") from None
    columns = (cells_of([row[index].encode() for row in rows]) for index in range(width))
    return [np.array(numbers, np.int32), *columns], line


def _is_comment(row: list[str], header: Header) -> bool:
    """A comment starts with "# ". A row with a label such as "# 3" has its numbers, and stays."""
    is_marked = row[0].startswith("#") and bool(re.match(r"#+(\s|$)", row[0]))
    return is_marked and (row[0] == "#" or not looks_like_number(row[header.first_number]))
