"""A table's columns of numbers, and which decimal mark they use."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import MAX_PADDED_BYTES, Cells, Rows, Texts, holds_any
from .grid import Grid
from .number_parsing import parse_numbers, respell, shown_decimal_marks

LIMITS = ("near", "far")  # whose cells may be empty, read as NaN, or infinite
_INFINITE = [each.encode() for each in ("inf", "Inf", "INF", "Infinity", "\N{INFINITY}")]


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, and their digits as the table gave them, if it is text."""

    values: NDArray[Any]  # float64, or int32 for frames
    texts: Texts | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> "Numbers":
        return Numbers(self.values[rows], None if self.texts is None else self.texts[rows])


def read_numbers(
    grid: Grid, cells: dict[str, Cells], names: list[str], separator: str, decimal: str | None
) -> dict[str, Numbers]:
    texts = {}
    for name in filter(cells.__contains__, names):
        if cells[name].dtype == object:
            too_long = np.vectorize(len)(cells[name]) > MAX_PADDED_BYTES
            grid.refuse(name, cells[name], too_long, "is not a number")
        texts[name] = cells[name].astype("S")  # a copy, so that errors quote cells as given
    limits = {name: np.isin(texts[name], [b"", *_INFINITE]) for name in LIMITS if name in texts}
    for name, is_open in limits.items():
        texts[name][is_open] = b"0"
    decimal = decimal or _decimal_mark(grid, texts, separator)
    with ThreadPoolExecutor(2) as pool:
        values = pool.map(lambda column: parse_numbers(respell(column, decimal)), texts.values())
        numbers = dict(zip(texts, map(Numbers, values, texts.values()), strict=True))
    wrong = {name: ~np.isfinite(column.values) for name, column in numbers.items()}
    if faulty := [name for name in numbers if wrong[name].any()]:
        name = min(faulty, key=lambda each: wrong[each].argmax())
        style = " with a decimal comma" if decimal == "," else ""
        grid.refuse(name, cells[name], wrong[name], f"is not a number{style}")
    for name, is_open in limits.items():
        numbers[name].values[is_open] = np.where(cells[name][is_open] == b"", np.nan, np.inf)
        given = np.where(is_open, cells[name].astype("S"), texts[name])
        numbers[name] = Numbers(numbers[name].values, given)
    return numbers


def _decimal_mark(grid: Grid, texts: dict[str, Texts], separator: str) -> str:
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
            grid.refuse(name, column, marked, doubt)
    return "."
