"""Tables of pixels or rays, read as people save them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs.frames import LAST_FRAME
from .cells import Cells, Rows
from .decode import read_text
from .grid import Grid, TableError
from .header import Layout, find_layout
from .number_parsing import looks_like_number
from .numbers import Numbers, read_numbers

_TOTAL = re.compile(r"(grand )?total|sum|gesamt|somme|average|mean", re.IGNORECASE)


class Kind(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]


PIXELS = Kind(("x", "y"), ("frame", "camera"))
RAYS = Kind(("ox", "oy", "oz", "dx", "dy", "dz"), ("frame",))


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
    text = read_text(file, encoding)
    layout = find_layout(text, *kind)
    grid = Grid(text[layout.start :], layout.separator, text.count("\n", 0, layout.start) + 1)
    del text
    _drop_comments(grid, layout.names.index(kind.required[0]))
    cells = _named_columns(grid, layout)
    numbers = read_numbers(grid, cells, [*kind.required, "frame"], layout.separator, decimal)
    if "frame" in numbers:
        frames = numbers["frame"].values
        wrong = (frames != frames.round()) | (abs(frames) > LAST_FRAME)
        reason = f"is not a whole number within {LAST_FRAME:,} of 0"
        grid.refuse("frame", cells["frame"], wrong, reason)
        numbers["frame"] = Numbers(frames.astype(np.int32), numbers["frame"].texts)
    if kind is RAYS:
        x, y, z = (numbers[name].values == 0 for name in RAYS.required[3:])
        grid.refuse("dx", cells["dx"], x & y & z, "with dy and dz also 0 is no direction")
    others = {name: column for name, column in cells.items() if name not in numbers}
    _refuse_totals(grid, [numbers[name] for name in kind.required], others)
    return Table(numbers, others, list(cells))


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


def _refuse_totals(grid: Grid, numbers: list[Numbers], others: dict[str, Cells]) -> None:
    """A spreadsheet's last row can sum up the rest, and would pass for one more pixel or ray."""
    if len(grid) > 2 and any(_TOTAL.match(cells.text(-1)) for cells in others.values()):
        last = [each.values[-1] for each in numbers]
        with np.errstate(all="ignore"):
            sums = np.array([each.values[:-1].sum() for each in numbers])
            if any(np.allclose(last, sums / count, atol=0.01) for count in (1, len(grid) - 1)):
                raise TableError(f"line {grid.line(-1)} sums up the rows above it; remove it")
