"""A table's own columns beside its results, laid out for a text file or for .npz."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...results.fields import FIELDS
from ...results.hits import Hits
from ..fields import Arrays
from ..job import Job
from ..outputs.csv_json import Columns
from ..outputs.npz import NPZ_EXTRAS
from ..table.cells import Rows, width_of
from ..table.decode import MAX_BYTES
from ..table.numbers import Numbers
from ..table.read import Table


class Block(NamedTuple):
    """Results for some rows of the table."""

    rows: Rows
    frames: NDArray[np.int32]
    arrays: Arrays


def as_columns(job: Job, table: Table, block: Block) -> Columns:
    arrays = block.arrays
    results: Columns = {"hit": arrays["hit"]}
    for kind in ("object", "instancer"):
        results[kind] = job.object_ids.cells(arrays[f"{kind}_index"])
    for field in filter(FIELDS.__contains__, arrays):
        columns = arrays[field].reshape(len(block.frames), len(FIELDS[field].columns)).T
        results.update(zip(FIELDS[field].columns, columns, strict=True))
    return _inputs(job, table, block, results) | results


def as_arrays(job: Job, table: Table, block: Block) -> Arrays:
    inputs: Arrays = {}
    for name, column in _inputs(job, table, block, [*Hits.ARRAYS, *NPZ_EXTRAS]).items():
        if isinstance(column, Numbers):
            inputs[name] = column.values
        else:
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
        frames, places = np.unique(block.frames, return_inverse=True)
        columns["frame"] = Numbers(block.frames, np.array(list(map(str, frames)), "S")[places])
    return columns
