"""Opacity micromaps: grids, laid over triangles as textures are, that say where alpha is certain.

They only save time. The compiled searches skip hits on clear cells, which would otherwise be
found, turned down and searched past; the NumPy searches ignore them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementwise import Number, Rows

UNKNOWN, CLEAR, OPAQUE = range(3)
NO_ROWS = -(2**30)  # negative even with a triangle added
# A cell's state holds this many cells beyond its sides. Half of that is for a packet's rasteriser,
# and the rest is well above the rounding of a place on the grid.
CELL_OVERLAP = 1 / 8

Addresses = tuple[int, int, int, int]  # of the three arrays of Micromaps, and the width of `cells`


def place_along(axis: Rows, u: Number, v: Number) -> Number:
    """From a coordinate of A, B - A and C - A."""
    return axis[0] + u * axis[1] + v * axis[2]


class Micromaps(NamedTuple):
    first_rows: NDArray[np.int32]  # for each instance, its first row in `placements`, or NO_ROWS
    # (N, 2, 3): where each triangle lies on `cells`, along x and y. Row 0 lies on UNKNOWN.
    placements: NDArray[np.float32]
    cells: NDArray[np.uint8]  # indexed [y, x]

    @property
    def addresses(self) -> Addresses:
        first_rows, placements, cells = (each.ctypes.data for each in self)
        return first_rows, placements, cells, self.cells.shape[1]

    def states(
        self,
        instances: NDArray[np.int32],
        triangles: NDArray[np.int32],
        u: NDArray[np.float32],
        v: NDArray[np.float32],
    ) -> NDArray[np.uint8]:
        rows = self.first_rows.take(instances, mode="clip") + triangles
        axes = self.placements.take(rows, 0, mode="clip").transpose(1, 2, 0)
        x, y = (place_along(axis, u, v) for axis in axes)
        cells = y.astype(np.int32) * self.cells.shape[1] + x.astype(np.int32)
        return self.cells.take(cells, mode="clip")
