"""A linear camera's rays, sorted into square cells of the screen for rasterising."""

import math
from collections.abc import Callable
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

Rectangles = NDArray[np.int32]  # (4, N): the first column and row, and those after the last


class RayGrid:
    """Cells go row by row, so a span of them is a run of rays. Their centres are whole numbers."""

    def __init__(self, rays: ImageRays | PixelRays, camera: LinearCamera) -> None:
        self._order: Indices | None = None
        self.slack = 0.0  # how far from its cell's centre a ray may be
        if isinstance(rays, ImageRays):
            (left, top), cell = rays.corner, 1
            self.size = width, height = rays.size
            last = left + width - 1, top + height - 1
            self.is_in_view = is_in_view(camera.params, *np.transpose([rays.corner, last])).all()
        else:
            rows = np.flatnonzero(is_in_view(camera.params, *rays.pixels.T))
            pixels = np.array(rays.pixels[rows].T if len(rows) else [[0], [0]], order="C")
            (left, top), sides = pixels.min(axis=1).round(), np.ptp(pixels, axis=1) + 1
            cell = math.ceil(math.sqrt(sides.prod() / (CELLS_PER_RAY * len(rows) + FEWEST_CELLS)))
            places = (pixels - [[left], [top]]) / cell
            x, y = cells = places.round().astype(np.intp).clip(0)
            self.size, self.slack = (x.max() + 1, y.max() + 1), abs(places - cells).max()
            keys = (y * self.size[0] + x)[: len(rows)]
            order = np.argsort(keys)
            self._order, self._cells, self._places = rows[order], keys[order], places.take(order, 1)
            self._starts = np.bincount(keys + 1, minlength=math.prod(self.size) + 1).cumsum()
            self.is_in_view = True  # the other rays are in no cell
        x, y, w, depth = camera.to_pixels
        self.from_world = np.array([(x - left * w) / cell, (y - top * w) / cell, w, depth])

    def rectangles(self, centres: Floats, reach: Any) -> Rectangles:
        """The cells whose rays may be within reach of these points, (2, N). NaN reaches all."""
        size, reach = np.array(self.size, np.float64)[:, None], reach + self.slack
        first = np.minimum(np.fmax(np.ceil(centres - reach), 0.0), size)
        end = np.maximum(np.fmin(np.floor(centres + reach) + 1.0, size), 0.0)
        return np.concatenate([first, end], dtype=np.int32, casting="unsafe")

    def holds_any(self, rays: NDArray[np.bool_]) -> Callable[[Rectangles], NDArray[np.bool_]]:
        """A test of whether rectangles hold one of these rays, by a summed-area table."""
        (width, height), cells = self.size, rays
        if self._order is not None:
            cells = np.zeros(width * height, bool)
            cells[self._cells[rays[self._order]]] = True
        sums = np.zeros((height + 1, width + 1), np.int32)
        sums[1:, 1:] = cells.reshape(height, width)
        sums.cumsum(axis=1, out=sums).cumsum(axis=0, out=sums)

        def test(rectangles: Rectangles) -> NDArray[np.bool_]:
            left, top, right, bottom = rectangles
            above, below = top * (width + 1), bottom * (width + 1)
            to_right = sums.take(below + right) - sums.take(above + right)
            return np.asarray(to_right > sums.take(below + left) - sums.take(above + left))

        return test

    def runs(self, first_cells: Indices, end_cells: Indices) -> tuple[Indices, Indices]:
        if self._order is None:
            return first_cells, end_cells
        return self._starts[first_cells], self._starts[end_cells]

    def rows_at(self, places: Indices) -> Indices:
        """The rays at these places in runs."""
        return places if self._order is None else self._order.take(places)

    def positions_at(self, places: Indices) -> Floats:
        """Their x and y."""
        if self._order is not None:
            return self._places.take(places, axis=1)
        y = places // self.size[0]
        return np.array([places - y * self.size[0], y], np.float64)
