"""The hits of a table's rows, as pixels or as rays."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.ragged import groups
from ...results.hits import Hits
from ..fields import Arrays
from ..job import Job
from ..table.cells import Rows
from ..table.read import PIXELS, RAYS, Table

Indices: TypeAlias = NDArray[np.intp]
Search: TypeAlias = Callable[[Rows], Arrays]


def ray_search(job: Job, table: Table) -> Search:
    picker, names = job.ray_picker(), RAYS.required
    near = _limits(table, "near", job.options.near, math.nan)
    far = _limits(table, "far", job.options.far, math.inf)

    def cast(has_near: int, rows: Rows) -> Hits:
        origins, directions = table.vectors(names[:3], rows), table.vectors(names[3:], rows)
        least = near[rows] if has_near else None
        return picker.cast_many(origins, directions, near=least, far=far[rows])

    return _by_group(job, cast, ~np.isnan(near))


def _limits(table: Table, name: str, option: float | None, usual: float) -> NDArray[np.float64]:
    default = usual if option is None else option
    if name not in table.numbers:
        return np.broadcast_to(default, len(table))
    values = table.numbers[name].values
    return np.where(np.isnan(values), default, values)


def pixel_search(job: Job, table: Table) -> Search:
    names, camera_of = {b"": 0}, np.zeros(len(table), np.intp)
    if "camera" in table.others and len(table):
        names.clear()
        cells = table.others["camera"].tolist()
        camera_of[:] = [names.setdefault(name, len(names)) for name in cells]
    folder = Path(job.options.table).parent
    cameras = [job.cameras.named(name.decode(), folder) for name in names if len(table)]
    pickers = [job.camera_picker(each) for each in cameras or job.cameras.given.values()]

    def pick(camera: int, rows: Rows) -> Hits:
        return pickers[camera].pick_many(table.vectors(PIXELS.required, rows))

    return _by_group(job, pick, camera_of)


def _by_group(job: Job, trace: Callable[[int, Rows], Hits], keys: NDArray[Any]) -> Search:
    """Rows with the same key are traced together."""

    def search(rows: Rows) -> Arrays:
        own = keys[rows]
        if (own == own[:1]).all():
            return job.reader.read(trace(int(own.max(initial=0)), rows))
        listed, parts = np.r_[rows], groups(own).items()
        found = ((some, job.reader.read(trace(key, listed[some]))) for key, some in parts)
        return scatter(found, len(own))

    return search


def scatter(parts: Iterable[tuple[Indices, Arrays]], count: int) -> Arrays:
    whole: Arrays = {}
    for rows, arrays in parts:
        for field, values in arrays.items():
            if field not in whole:
                whole[field] = np.empty((count, *values.shape[1:]), values.dtype)
            whole[field][rows] = values
    return whole
