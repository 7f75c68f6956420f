"""A table's own columns beside its results, laid out for a text file or for arrays."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...results.hits import Hits
from ..fields import Arrays, columns_of
from ..job import Job
from ..outputs.csv_json import Columns
from ..outputs.npz import NPZ_EXTRAS
from ..outputs.ply import COLOUR, PLY_NAMES
from ..table.cells import Rows, width_of
from ..table.decode import MAX_BYTES
from ..table.numbers import Numbers
from ..table.read import Table


class Block(NamedTuple):
    """Results for some rows of the table."""

    rows: Rows
    arrays: Arrays
    frame: int | None = None  # unless the table gives each row's


def as_columns(job: Job, table: Table, block: Block) -> Columns:
    arrays = dict(block.arrays)
    results: Columns = {"hit": arrays.pop("hit")}
    for kind in ("object", "instancer"):
        results[kind] = job.object_ids.cells(arrays.pop(f"{kind}_index"))
    if (ids := arrays.get("instance_id")) is not None:  # of which a level may be negative
        arrays["instance_id"] = np.where(ids.max(axis=1, keepdims=True) < 0, np.nan, ids)
    results |= columns_of(arrays)
    return _inputs(job, table, block, results) | results


def as_arrays(job: Job, table: Table, block: Block) -> Arrays:
    """A point cloud has no place for text."""
    is_ply = job.options.suffix == ".ply"
    taken = [*columns_of(block.arrays), *PLY_NAMES.values(), *COLOUR] if is_ply else NPZ_EXTRAS
    inputs: Arrays = {}
    for name, column in _inputs(job, table, block, [*Hits.ARRAYS, *block.arrays, *taken]).items():
        if isinstance(column, Numbers):
            inputs[name] = column.values
        elif not is_ply:
            if 4 * len(table) * width_of(column) > MAX_BYTES:
                raise ValueError(f"column {name} has text too long for .npz; write .csv or .json")
            inputs[name] = np.array([each.decode() for each in column.tolist()], str)
    return inputs | block.arrays


def _inputs(job: Job, table: Table, block: Block, taken: Iterable[str]) -> Columns:
    """The table's own columns, under names that the results do not use."""
    columns: Columns = {}
    reserved = set(taken)
    for name in table.names:
        unused = name
        while unused in reserved or (unused != name and unused in table.names):
            unused = f"input_{unused}"
        reserved.add(unused)
        columns[unused] = table.column(name)[block.rows]
    if job.options.frames and "frame" not in table.numbers:
        columns["frame"] = Numbers(np.full(len(block.arrays["hit"]), block.frame, np.int32))
    return columns
