"""Tables of pixels or rays, read as people save them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs.frames import LAST_FRAME
from .cells import Cells, Rows
from .decode import decode_text, read_bytes
from .grid import Grid
from .header import TableError, find_header
from .npy import read_array
from .numbers import LIMITS, Numbers, read_numbers

_TOTAL = re.compile(rb"(grand )?total|sum|gesamt|somme|average|mean", re.IGNORECASE)


class Kind(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]


PIXELS = Kind(("x", "y"), ("frame", "camera"))
RAYS = Kind(("ox", "oy", "oz", "dx", "dy", "dz"), ("frame", *LIMITS))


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
    data = read_bytes(file)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        numbers = read_array(data, kind.required)
        return Table(numbers, {}, list(numbers))
    text = decode_text(data, encoding)
    del data
    header = find_header(text, *kind)
    grid = Grid(text, header)
    del text
    cells = _named_columns(grid, header.names)
    names = [name for name in (*kind.required, *kind.optional) if name != "camera"]
    numbers = read_numbers(grid, cells, names, header.separator, decimal)
    if "frame" in numbers:
        frames = numbers["frame"].values
        wrong = (frames != frames.round()) | (abs(frames) > LAST_FRAME)
        reason = f"is not a whole number within {LAST_FRAME:,} of 0"
        grid.refuse("frame", cells["frame"], wrong, reason)
        numbers["frame"] = Numbers(frames.astype(np.int32), numbers["frame"].texts)
    if kind is RAYS:
        x, y, z = (numbers[name].values == 0 for name in RAYS.required[3:])
        grid.refuse("dx", cells["dx"], x & y & z, "with dy and dz also 0 is no direction")
        if numbers.keys() >= set(LIMITS):
            wrong = numbers["near"].values > numbers["far"].values
            grid.refuse("near", cells["near"], wrong, "is beyond far")
    others = {name: column for name, column in cells.items() if name not in numbers}
    _refuse_totals(grid, [numbers[name] for name in kind.required], others)
    return Table(numbers, others, list(cells))


def _named_columns(grid: Grid, names: list[str]) -> dict[str, Cells]:
    columns: dict[str, Cells] = {}
    for index, (given, cells) in enumerate(zip(names, grid.columns, strict=True)):
        if given or (cells != b"").any():
            name = given or f"column_{index + 1}"
            while name in columns:
                name += f"_{index + 1}"
            columns[name] = cells
    return columns


def _refuse_totals(grid: Grid, numbers: list[Numbers], others: dict[str, Cells]) -> None:
    """A spreadsheet's last row can sum up the rest, and would pass for one more pixel or ray."""
    if len(grid.lines) > 2 and any(_TOTAL.match(cells[-1]) for cells in others.values()):
        last = [each.values[-1] for each in numbers]
        with np.errstate(all="ignore"):
            sums = np.array([each.values[:-1].sum() for each in numbers])
            if any(np.allclose(last, sums / n, atol=0.01) for n in (1, len(grid.lines) - 1)):
                raise TableError(f"line {grid.lines[-1]} sums up the rows above it; remove it")
