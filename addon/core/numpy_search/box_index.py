"""Which of many boxes a ray may pass through, in a few NumPy calls."""

import numpy as np
from numpy.typing import NDArray

GROUP = 64
MOST_UNGROUPED = 2048
MORTON_BITS = 10
SLICE = 4096  # of a larger product, NumPy's matmul would wake threads that then spin


class BoxIndex:
    """Boxes as columns (centre, half size, 1), so one matrix product measures all against planes.

    Many boxes that serve more than one ray are grouped by place, and the groups are tested first.
    """

    def __init__(self, boxes: NDArray[np.float64], ids: NDArray[np.intp]) -> None:
        self._ids = ids
        self._columns = _columns(boxes[:, 0].T, boxes[:, 1].T)
        self._groups: NDArray[np.float64] | None = None
        self._used = False

    def within(self, planes: NDArray[np.float64]) -> list[tuple[float, int]]:
        """The ids of boxes that are wholly beyond none of the planes but the last, each with its
        height above the last one, lowest first. A row of `planes` is (n, -|n|, offset).
        """
        if self._used and self._groups is None and len(self._ids) > MOST_UNGROUPED:
            self._group()
        self._used = True

        ids, columns = self._ids, self._columns
        if self._groups is not None:
            groups = (_heights(planes[:-1], self._groups).max(axis=0) <= 0.0).nonzero()[0]
            ids, columns = ids.take(groups, 0).ravel(), columns.take(groups, 1).reshape(7, -1)
        gaps = _heights(planes, columns)
        kept = (np.maximum.reduce(gaps[:-1]) <= 0.0).nonzero()[0]
        return sorted(zip(gaps[-1][kept].tolist(), ids[kept].tolist(), strict=True))

    def _group(self) -> None:
        order = np.argsort(morton_codes(self._columns[:3]))
        padding = -len(order) % GROUP
        self._ids = np.pad(self._ids[order], (0, padding)).reshape(-1, GROUP)
        padded = np.pad(self._columns[:, order], ((0, 0), (0, padding)), constant_values=np.nan)
        self._columns = np.ascontiguousarray(padded).reshape(7, -1, GROUP)
        centre, half = self._columns[:3], self._columns[3:6]
        low, high = np.fmin.reduce(centre - half, 2), np.fmax.reduce(centre + half, 2)
        self._groups = _columns(low, high)


def _heights(planes: NDArray[np.float64], columns: NDArray[np.float64]) -> NDArray[np.float64]:
    if columns.shape[1] <= SLICE:
        return planes.dot(columns)
    heights = np.empty((len(planes), columns.shape[1]))
    for start in range(0, columns.shape[1], SLICE):
        np.matmul(planes, columns[:, start : start + SLICE], out=heights[:, start : start + SLICE])
    return heights


def _columns(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    columns = np.ones((7, low.shape[1]))
    columns[:3], columns[3:6] = (low + high) / 2, (high - low) / 2
    return columns


def morton_codes(points: NDArray[np.floating]) -> NDArray[np.int64]:
    """For finite points of shape (3, N), keys that sort neighbours together."""
    offsets = points - points.min(axis=1, keepdims=True)
    cells = (offsets / (offsets.max() or 1.0) * (2**MORTON_BITS - 1)).astype(np.intp)
    steps = np.arange(2**MORTON_BITS, dtype=np.int64)
    spread = np.sum([(steps >> bit & 1) << 3 * bit for bit in range(MORTON_BITS)], axis=0)
    return spread[cells[0]] | spread[cells[1]] << 1 | spread[cells[2]] << 2
