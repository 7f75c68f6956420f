"""Opacity micromaps: a grid over each triangle's u and v that says where alpha is a sure thing.

They only save time. The compiled searches skip hits on clear cells, which would otherwise be
found, turned down and searched past; the NumPy searches ignore them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

UNKNOWN, CLEAR, OPAQUE = range(3)
NO_ROWS = -(2**30)  # negative even with a triangle added


class Micromaps(NamedTuple):
    first_rows: NDArray[np.int32]  # for each instance, its first row in `grids`, or NO_ROWS
    grids: NDArray[np.int32]  # for each triangle, where its cells start; row 0 is for none
    cells: NDArray[np.uint8]  # grid after grid, each indexed [v, u]; the first is all UNKNOWN
    resolution: int

    def states(
        self,
        instances: NDArray[np.int32],
        triangles: NDArray[np.int32],
        u: NDArray[np.float32],
        v: NDArray[np.float32],
    ) -> NDArray[np.uint8]:
        rows = self.first_rows.take(instances, mode="clip") + triangles
        scale = np.float32(self.resolution * (1 - 2.0**-22))  # so that 1 is in the last cell
        cells = (v * scale).astype(np.int32) * self.resolution + (u * scale).astype(np.int32)
        return self.cells.take(cells + self.grids.take(rows, mode="clip"), mode="clip")
