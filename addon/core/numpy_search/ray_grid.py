"""A linear camera's rays, sorted into square cells of the screen for rasterising."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cameras.camera import Floats
from ..cameras.linear import LinearCamera
from ..pipeline import is_in_view
from ..rays import ImageRays, PixelRays
from .batch import Indices

CELLS_PER_RAY = 1
FEWEST_CELLS = 1 << 15
SMALLEST_CELL = 2.0**-8  # pixels

Rectangles = NDArray[np.int32]  # (4, N): the first column and row, and those after the last


def _cell_size(extents: Floats, ray_count: int) -> float:
    """Whole pixels, so that their centres are cells' too, unless many rays would share each."""
    spacing = math.sqrt((extents + SMALLEST_CELL).prod() / max(ray_count, 1))
    if spacing < 0.5:
        return float(2.0 ** math.ceil(math.log2(max(spacing, SMALLEST_CELL))))
    return math.ceil(math.sqrt((extents + 1).prod() / (CELLS_PER_RAY * ray_count + FEWEST_CELLS)))


class RayGrid:
    """Cells go row by row, so a span of them is a run of rays. Their centres are whole numbers."""

    def __init__(self, rays: ImageRays | PixelRays, camera: LinearCamera) -> None:
        self.order: Indices | None = None  # of the rays by cell, unless that is their own
        self.slack = 0.0  # how far from its cell's centre a ray may be
        if isinstance(rays, ImageRays):
            (left, top), cell = rays.corner, 1.0
            self.size = width, height = rays.size
            last = left + width - 1, top + height - 1
            self.is_in_view = is_in_view(camera.params, *np.transpose([rays.corner, last])).all()
        else:
            rows = np.flatnonzero(is_in_view(camera.params, *rays.pixels.T))
            pixels = np.array(rays.pixels[rows].T if len(rows) else [[0], [0]], order="C")
            cell = _cell_size(np.ptp(pixels, axis=1), len(rows))
            left, top = (pixels.min(axis=1) / min(cell, 1)).round() * min(cell, 1)
            self._positions = np.divide(rays.pixels.T - [[left], [top]], cell, order="C")
            places = self._positions.take(rows, axis=1)
            x, y = cells = places.round().astype(np.intp).clip(0)
            self.size = x.max(initial=0) + 1, y.max(initial=0) + 1
            self.slack, keys = abs(places - cells).max(initial=0), y * self.size[0] + x
            self.order = rows[np.argsort(keys)]
            self.starts = np.bincount(keys + 1, minlength=math.prod(self.size) + 1).cumsum()
            self.is_in_view = True  # the other rays are in no cell
        x, y, w, depth = camera.to_pixels
        self.from_world = np.array([(x - left * w) / cell, (y - top * w) / cell, w, depth])

    def rectangles(self, centres: Floats, reach: Any) -> Rectangles:
        """The cells whose rays may be within reach of these points, (2, N). NaN reaches all."""
        size, reach = np.array(self.size, np.float64)[:, None], reach + self.slack
        first = np.minimum(np.fmax(np.ceil(centres - reach), 0.0), size)
        end = np.maximum(np.fmin(np.floor(centres + reach) + 1.0, size), 0.0)
        return np.concatenate([first, end], dtype=np.int32, casting="unsafe")

    def positions_of(self, rows: Indices) -> Floats:
        """The x and y of these rays."""
        if self.order is not None:
            return self._positions.take(rows, axis=1)
        y = rows // self.size[0]
        return np.array([rows - y * self.size[0], y], np.float64)


class OpenRays:
    """The rays of a grid that nothing blocks before some z, so that the rest cost nothing."""

    def __init__(self, grid: RayGrid, limits: Floats, z: float) -> None:
        (width, height), self.grid, self.z = grid.size, grid, z
        is_open = limits >= z if grid.order is None else limits.take(grid.order) >= z
        # Where each cell's run starts in `rows`.
        self.starts = np.zeros(len(is_open) + 1, np.int32)
        self.starts[1:] = is_open
        self.starts.cumsum(out=self.starts)
        self.rows = np.flatnonzero(is_open)
        if grid.order is not None:
            self.rows, self.starts = grid.order.take(self.rows), self.starts.take(grid.starts)
        # Summed down the columns, they make a summed-area table. Overflow cancels out.
        self._sums = np.zeros((height + 2) * width + 1, np.int32)
        self._sums[width:][: len(self.starts)] = self.starts
        table = self._sums[:-1].reshape(height + 2, width)
        table.cumsum(axis=0, out=table)

    def any_in(self, rectangles: Rectangles) -> NDArray[np.bool_]:
        left, top, right, bottom = rectangles
        sums, above, below = self._sums, top * self.grid.size[0], bottom * self.grid.size[0]
        to_right = sums.take(below + right) - sums.take(above + right)
        return np.asarray(to_right != sums.take(below + left) - sums.take(above + left))
