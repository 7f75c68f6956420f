"""Tables of pixels or rays, read as people save them."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import CELL_END, ROW_END, Cells, Grid, Rows, TableError, Texts, holds_any
from .frames import LAST_FRAME
from .number_parsing import (
    MAX_NUMBER_BYTES,
    looks_like_number,
    parse_numbers,
    respell,
    shown_decimal_marks,
)
from .table_layout import Layout, find_layout

MAX_LINES = 50_000_000
MAX_BYTES = 4 << 30
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
MAX_CHAOS = 0.5  # of Windows-1252 text; more means that it is another code page

_TOTAL = re.compile(r"(grand )?total|sum|gesamt|somme|average|mean", re.IGNORECASE)


class Kind(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]


PIXELS = Kind(("x", "y"), ("frame", "camera"))
RAYS = Kind(("ox", "oy", "oz", "dx", "dy", "dz"), ("frame",))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, and their digits as the table gave them."""

    values: NDArray[Any]  # float64, or int32 for frames
    texts: Texts

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> "Numbers":
        return Numbers(self.values[rows], self.texts[rows])


@dataclass(frozen=True)
class Table:
    """The columns in the file's order, under names that differ."""

    numbers: dict[str, Numbers]
    others: dict[str, Cells]
    names: list[str]

    def __len__(self) -> int:
        return len(next(iter(self.numbers.values())))

    def column(self, name: str) -> Numbers | Cells:
        return self.numbers[name] if name in self.numbers else self.others[name]

    def vectors(self, names: Sequence[str], rows: Rows) -> NDArray[np.float64]:
        return np.stack([self.numbers[name].values[rows] for name in names], axis=1)


def read_table(
    file: BinaryIO, kind: Kind, *, encoding: str | None = None, decimal: str | None = None
) -> Table:
    text = _read_text(file, encoding)
    layout = find_layout(text, *kind)
    grid = Grid(text[layout.start :], layout.separator, text.count("\n", 0, layout.start) + 1)
    del text
    _drop_comments(grid, layout.names.index(kind.required[0]))
    cells = _named_columns(grid, layout)
    numbers = _read_numbers(grid, cells, [*kind.required, "frame"], layout.separator, decimal)
    if "frame" in numbers:
        frames = numbers["frame"].values
        wrong = (frames != frames.round()) | (abs(frames) > LAST_FRAME)
        _refuse(grid, cells, "frame", wrong, f"is not a whole number within {LAST_FRAME:,} of 0")
        numbers["frame"] = Numbers(frames.astype(np.int32), numbers["frame"].texts)
    if kind is RAYS:
        x, y, z = (numbers[name].values == 0 for name in RAYS.required[3:])
        _refuse(grid, cells, "dx", x & y & z, "with dy and dz also 0 is no direction")
    others = {name: column for name, column in cells.items() if name not in numbers}
    _refuse_totals(grid, [numbers[name] for name in kind.required], others)
    return Table(numbers, others, list(cells))


def _read_text(file: BinaryIO, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    data = file.read(MAX_BYTES + 1) if not file.seekable() else _read_sized(file)
    if len(data) > MAX_BYTES or data.count(b"\n") > MAX_LINES:
        raise _too_large()
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise TableError("this is a workbook or an archive; save the sheet as CSV")
    matches = from_bytes(data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=np.inf)
    # Not `best()`, which goes by language and so takes some UTF-8 tables for Windows-1252.
    match = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None or (not encoding and match.encoding == "cp1252" and match.chaos > MAX_CHAOS):
        known = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise TableError(f"this is not {known} text; name its encoding with --encoding")
    text = str(match).removeprefix("\ufeff")
    if places := [text.find(mark) for mark in ("\0", CELL_END, ROW_END) if mark in text]:
        line = text.count("\n", 0, min(places)) + 1
        raise TableError(
            f"line {line} has a control character; UTF-16 may need --encoding utf-16le"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_sized(file: BinaryIO) -> bytes:
    start = file.tell()
    size = file.seek(0, 2) - start
    if size > MAX_BYTES:
        raise _too_large()
    file.seek(start)
    return file.read(size)


def _too_large() -> TableError:
    return TableError(
        f"the limit is {MAX_LINES:,} lines and {MAX_BYTES >> 30} GiB; split the table"
    )


def _drop_comments(grid: Grid, number_column: int) -> None:
    """A comment starts with "# ". A row with a label such as "# 3" has its numbers, and stays."""
    first, number = grid.column(0), grid.column(number_column)
    kept = np.frombuffer(first.buffer, np.uint8)[first.starts] != ord("#")
    for row in np.flatnonzero(~kept).tolist():
        has_numbers = first.text(row) != "#" and looks_like_number(number.text(row))
        kept[row] = has_numbers or not re.match(r"#+(\s|$)", first.text(row))
    grid.keep(kept)


def _named_columns(grid: Grid, layout: Layout) -> dict[str, Cells]:
    count = len(layout.names)
    # Between spaces, a missing cell would move the rest over unseen.
    wrong = grid.widths != count if layout.separator == " " else grid.widths > count
    if wrong.any():
        row = int(wrong.argmax())
        advice = "; is a decimal comma or a comma in text unquoted?" * (layout.separator == ",")
        raise TableError(
            f"line {grid.line(row)} has {grid.widths[row]} cells for {count} columns{advice}"
        )
    columns: dict[str, Cells] = {}
    for index, given in enumerate(layout.names):
        cells = grid.column(index)
        if given or cells.lengths.any():
            name = given or f"column_{index + 1}"
            while name in columns:
                name += f"_{index + 1}"
            columns[name] = cells
    return columns


def _read_numbers(
    grid: Grid, cells: dict[str, Cells], names: list[str], separator: str, decimal: str | None
) -> dict[str, Numbers]:
    texts = {}
    for name in filter(cells.__contains__, names):
        _refuse(grid, cells, name, cells[name].lengths > MAX_NUMBER_BYTES, "is not a number")
        texts[name] = cells[name].texts()
    decimal = decimal or _decimal_mark(grid, cells, texts, separator)
    with ThreadPoolExecutor(2) as pool:
        values = pool.map(lambda column: parse_numbers(respell(column, decimal)), texts.values())
        numbers = dict(zip(texts, map(Numbers, values, texts.values()), strict=True))
    wrong = {name: ~np.isfinite(column.values) for name, column in numbers.items()}
    if faulty := [name for name in numbers if wrong[name].any()]:
        name = min(faulty, key=lambda each: wrong[each].argmax())
        style = " with a decimal comma" if decimal == "," else ""
        _refuse(grid, cells, name, wrong[name], f"is not a number{style}")
    return numbers


def _decimal_mark(
    grid: Grid, cells: dict[str, Cells], texts: dict[str, Texts], separator: str
) -> str:
    """1,234 and 1.234 mean either of two numbers, unless the rest of the table settles it."""
    commas = {name: holds_any(column, b",") for name, column in texts.items()}
    has_commas = any(rows.any() for rows in commas.values())
    if not has_commas and separator != ";":
        return "."
    if shown := shown_decimal_marks(texts.values()):
        return "." if "." in shown else ","
    if has_commas and separator == ";":
        return ","
    for name, column in texts.items():
        # Numbers that all have three decimals were formatted so; grouping spares the small ones.
        marked = commas[name] if has_commas else holds_any(column, b".")
        if has_commas or not marked.all():
            doubt = "has a decimal mark or a thousands mark; name the decimal mark with --decimal"
            _refuse(grid, cells, name, marked, doubt)
    return "."


def _refuse_totals(grid: Grid, numbers: list[Numbers], others: dict[str, Cells]) -> None:
    """A spreadsheet's last row can sum up the rest, and would pass for one more pixel or ray."""
    if len(grid) > 2 and any(_TOTAL.match(cells.text(-1)) for cells in others.values()):
        last = [each.values[-1] for each in numbers]
        with np.errstate(all="ignore"):
            sums = np.array([each.values[:-1].sum() for each in numbers])
            if any(np.allclose(last, sums / count, atol=0.01) for count in (1, len(grid) - 1)):
                raise TableError(f"line {grid.line(-1)} sums up the rows above it; remove it")


def _refuse(
    grid: Grid, cells: dict[str, Cells], name: str, wrong: NDArray[np.bool_], reason: str
) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        text = cells[name].text(row)
        cell = repr(text[:40] + "..." * (len(text) > 40)) if text else "an empty cell"
        raise TableError(f"line {grid.line(row)}, column {name}: {cell} {reason}")
