"""`pick` and `cast`: a row of results for each row of a table."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.ragged import groups
from ..fields import Arrays
from ..job import Job
from ..table.read import Table
from .point_results import Block, as_arrays, as_columns
from .point_searches import Indices, Search, pixel_search, ray_search, scatter

BLOCK_ROWS = 1 << 17  # picked at a time, which bounds memory


def run(job: Job, table: Table) -> None:
    search = (pixel_search if job.options.command == "pick" else ray_search)(job, table)
    rows_at = None
    frames = job.frames
    if "frame" in table.numbers and len(table):
        rows_at = groups(table.numbers["frame"].values)
        frames = sorted(rows_at.keys() & set(job.options.frames or rows_at))
        if not frames:
            raise ValueError("no row of the table has a frame that --frames lists")
    files = job.plan(job.options.output, frames)
    counts = [len(rows_at[at] if rows_at else table) for each in files for at in each.frames]
    job.progress.start(sum(counts))

    for output in files:
        if rows_at:
            blocks = _at_own_frames(job, search, {at: rows_at[at] for at in output.frames})
        else:
            blocks = _at_each_frame(job, search, len(table), output.frames)
        if job.options.suffix in (".npz", ".ply"):
            job.write_arrays(output, (as_arrays(job, table, block) for block in blocks))
        else:
            job.write_rows(output, (as_columns(job, table, block) for block in blocks))


def _at_each_frame(job: Job, search: Search, count: int, frames: Sequence[int]) -> Iterator[Block]:
    for frame in frames:
        job.timeline.go_to(frame)
        for start in range(0, max(count, 1), BLOCK_ROWS):
            rows = slice(start, min(start + BLOCK_ROWS, count))
            yield Block(rows, search(rows), frame)
            job.progress.advance(rows.stop - start, frame)


def _at_own_frames(job: Job, search: Search, rows_at: dict[int, Indices]) -> Iterator[Block]:
    """Frames are visited in their order, and the rows come back in the table's."""
    rows = np.sort(np.concatenate(list(rows_at.values())))

    def visit() -> Iterator[tuple[Indices, Arrays]]:
        for frame, some in rows_at.items():
            job.timeline.go_to(frame)
            yield rows.searchsorted(some), search(some)
            job.progress.advance(len(some), frame)

    yield Block(rows, scatter(visit(), len(rows)))
