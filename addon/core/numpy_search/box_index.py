"""Which of many boxes a ray may pass through, in a few NumPy calls."""

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Vec3, l1_norm
from ..error_bounds import FLOAT64_MARGIN

GROUP = 32
MOST_UNGROUPED = 2048
MORTON_BITS = 10
SLICE = 4096  # of a larger product, NumPy's matmul would wake threads that then spin


class BoxIndex:
    """Boxes as columns (low, high), so one matrix product measures all against a ray's planes.

    Many boxes that serve more than one ray are grouped by place, and the groups are tested first.
    """

    def __init__(self, boxes: NDArray[np.float64]) -> None:
        """From finite boxes of shape (2, 3, N)."""
        self._columns: NDArray[np.float64] = np.ascontiguousarray(boxes).reshape(6, -1)
        self._groups: NDArray[np.float64] | None = None
        self._used = False

    def along(
        self, origin: Vec3, direction: Vec3, near: float
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The boxes that a ray with a unit direction may meet, and a `t` before each."""
        if self._used and self._groups is None and self._columns.shape[1] > MOST_UNGROUPED:
            self._group()
        self._used = True

        planes, columns = _planes_around(origin, direction, near), self._columns
        sides, limits = planes[:-1, :6], planes[:-1, 6:]
        if self._groups is None:
            found = kept = _within(sides, limits, columns)
        else:
            groups = _within(sides, limits, self._groups)
            columns = columns.take(groups, 1).reshape(6, -1)
            kept = _within(sides, limits, columns)
            found = self._members.take(groups, 0).take(kept)
        return found, planes[-1, :6].dot(columns.take(kept, 1)) - planes[-1, 6]

    def _group(self) -> None:
        order = np.argsort(morton_codes(self._columns[:3] + self._columns[3:]))
        padding = -len(order) % GROUP
        self._members = np.pad(order, (0, padding)).reshape(-1, GROUP)
        padded = np.pad(self._columns[:, order], ((0, 0), (0, padding)), constant_values=np.nan)
        self._columns = np.ascontiguousarray(padded).reshape(6, -1, GROUP)
        low, high = np.fmin.reduce(self._columns[:3], 2), np.fmax.reduce(self._columns[3:], 2)
        self._groups = np.concatenate([low, high])


def _planes_around(origin: Vec3, direction: Vec3, near: float) -> NDArray[np.float64]:
    """Rows that give a box's least height along a normal, and end in the ray's own height.

    A line misses a box only if they part along its cross product with an axis. The last two
    planes face along the ray: backwards from the start of its range, and forwards from its origin.
    """
    (ox, oy, oz), (dx, dy, dz) = origin, direction
    margin = FLOAT64_MARGIN * l1_norm(origin)
    planes: list[float] = []
    for x, y, z in ((0.0, dz, -dy), (-dz, 0.0, dx), (dy, -dx, 0.0), direction):
        height = x * ox + y * oy + z * oz
        up_x, up_y, up_z = x if x > 0 else 0.0, y if y > 0 else 0.0, z if z > 0 else 0.0
        planes += (up_x - x, up_y - y, up_z - z, -up_x, -up_y, -up_z, margin - height)
        planes += (up_x, up_y, up_z, x - up_x, y - up_y, z - up_z, margin + height)
    planes[-8] -= near
    return np.array(planes).reshape(8, 7)


def _within(
    sides: NDArray[np.float64], limits: NDArray[np.float64], columns: NDArray[np.float64]
) -> NDArray[np.intp]:
    if columns.shape[1] > SLICE:
        starts = range(0, columns.shape[1], SLICE)
        return np.concatenate(
            [_within(sides, limits, columns[:, i : i + SLICE]) + i for i in starts]
        )
    return np.logical_and.reduce(sides @ columns <= limits).nonzero()[0]


def morton_codes(points: NDArray[np.floating]) -> NDArray[np.int64]:
    """For finite points of shape (3, N), keys that sort neighbours together."""
    offsets = points - points.min(axis=1, keepdims=True)
    cells = (offsets / (offsets.max() or 1.0) * (2**MORTON_BITS - 1)).astype(np.intp)
    steps = np.arange(2**MORTON_BITS, dtype=np.int64)
    spread = np.sum([(steps >> bit & 1) << 3 * bit for bit in range(MORTON_BITS)], axis=0)
    return spread[cells[0]] | spread[cells[1]] << 1 | spread[cells[2]] << 2
