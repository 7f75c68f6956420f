"""An area of a view, by the even-odd rule."""

import math

import numpy as np
from numpy.typing import NDArray


class Polygon:
    """A point on a low side is inside and one on a high side is not, as for the view itself."""

    def __init__(self, corners: NDArray[np.float64]) -> None:
        self._corners = corners
        self.low, self.high = corners.min(axis=0), corners.max(axis=0)

    def pixel_rectangle(self, size: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
        """The first pixel and the size of the prototype of the view that holds the polygon."""
        x, y = map(math.ceil, np.clip(self.low, 0, size))
        end_x, end_y = map(math.ceil, np.clip(self.high, 0, size))
        return (x, y), (end_x - x, end_y - y)

    def contains(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.bool_]:
        (low_x, low_y), (high_x, high_y) = self.low, self.high
        near = np.flatnonzero((x >= low_x) & (x < high_x) & (y >= low_y) & (y < high_y))
        # Sorted by height, each edge of a long lasso meets only a thin slice of the points.
        near = near[np.argsort(y[near])]
        xs, ys = x[near], y[near]
        odd = np.zeros(len(near), bool)
        corners = self._corners.tolist()
        for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
            if y0 != y1:
                rows = slice(*np.searchsorted(ys, sorted((y0, y1))))
                odd[rows] ^= xs[rows] < x0 + (ys[rows] - y0) * ((x1 - x0) / (y1 - y0))
        inside = np.zeros(len(x), bool)
        inside[near] = odd
        return inside
