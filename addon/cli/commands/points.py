"""`pick` and `cast`: a row of results for each row of a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...results.hits import Hits
from ..fields import Arrays
from ..job import Job
from ..outputs.metadata import Metadata
from ..outputs.npz import write_npz
from ..table.cells import Rows
from ..table.read import PIXELS, RAYS, Table
from .point_results import Block, as_arrays, as_columns

Indices: TypeAlias = NDArray[np.intp]
Search: TypeAlias = Callable[[Rows], Arrays]

BLOCK_ROWS = 1 << 17  # picked at a time, which bounds memory


def run(job: Job, table: Table) -> None:
    search = _pixel_search(job, table) if job.options.command == "pick" else _ray_search(job, table)
    rows_at = None
    frames = job.frames
    if "frame" in table.numbers and len(table):
        rows_at = dict(_groups(table.numbers["frame"].values))
        frames = sorted(rows_at.keys() & set(job.options.frames or rows_at))
        if not frames:
            raise ValueError("no row of the table has a frame that --frames lists")
    files = job.plan(job.options.output, frames, job.options.settings)
    counts = [len(rows_at[at] if rows_at else table) for each in files for at in each.frames]
    job.progress.start(sum(counts))

    for output in files:
        if rows_at:
            blocks = _at_own_frames(job, search, {at: rows_at[at] for at in output.frames})
        else:
            blocks = _at_each_frame(job, search, len(table), output.frames)
        if job.options.suffix == ".npz":
            about = Metadata(job.object_ids.names, job.options.settings, job.options.compress)
            arrays = (as_arrays(job, table, block) for block in blocks)
            job.write_arrays(output.path, write_npz, arrays, about)
        else:
            job.write_rows(output.path, (as_columns(job, table, block) for block in blocks))


def _ray_search(job: Job, table: Table) -> Search:
    picker, names = job.ray_picker(), RAYS.required

    def search(rows: Rows) -> Arrays:
        origins, directions = table.vectors(names[:3], rows), table.vectors(names[3:], rows)
        return job.read(picker.cast_many(origins, directions))

    return search


def _pixel_search(job: Job, table: Table) -> Search:
    names, camera_of = [""], np.zeros(len(table), np.intp)
    if "camera" in table.others and len(table):
        numbers: dict[bytes, int] = {}
        cells = table.others["camera"].tolist()
        camera_of[:] = [numbers.setdefault(name, len(numbers)) for name in cells]
        names = [name.decode() for name in numbers]
    folder = Path(job.options.table or "").parent
    pickers = [
        job.camera_picker(name, folder) if name else job.camera_picker(job.options.camera[0])
        for name in names
    ]

    def pick(camera: int, rows: Rows) -> Hits:
        return pickers[camera].pick_many(table.vectors(PIXELS.required, rows))

    def search(rows: Rows) -> Arrays:
        if len(pickers) == 1:
            return job.read(pick(0, rows))
        rows = np.r_[rows]
        groups = _groups(camera_of[rows])
        return _scatter(((some, job.read(pick(at, rows[some]))) for at, some in groups), len(rows))

    return search


def _at_each_frame(job: Job, search: Search, count: int, frames: Sequence[int]) -> Iterator[Block]:
    for frame in frames:
        job.timeline.go_to(frame)
        for start in range(0, max(count, 1), BLOCK_ROWS):
            rows = slice(start, min(start + BLOCK_ROWS, count))
            yield Block(rows, np.full(rows.stop - start, frame, np.int32), search(rows))
            job.progress.advance(rows.stop - start, frame)


def _at_own_frames(job: Job, search: Search, rows_at: dict[int, Indices]) -> Iterator[Block]:
    """Frames are visited in their order, and the rows come back in the table's."""
    rows = np.sort(np.concatenate(list(rows_at.values())))

    def visit() -> Iterator[tuple[Indices, Arrays]]:
        for frame, some in rows_at.items():
            job.timeline.go_to(frame)
            yield (
                rows.searchsorted(some),
                {"frame": np.full(len(some), frame, np.int32), **search(some)},
            )
            job.progress.advance(len(some), frame)

    arrays = _scatter(visit(), len(rows))
    yield Block(rows, arrays.pop("frame"), arrays)


def _groups(keys: NDArray[np.generic]) -> Iterable[tuple[int, Indices]]:
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=True)


def _scatter(groups: Iterable[tuple[Indices, Arrays]], count: int) -> Arrays:
    whole: Arrays = {}
    for rows, arrays in groups:
        for field, values in arrays.items():
            if field not in whole:
                whole[field] = np.empty((count, *values.shape[1:]), values.dtype)
            whole[field][rows] = values
    return whole
