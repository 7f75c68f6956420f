"""The areas of a view that `visible_faces` takes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cameras.camera import Floats
from ..core.validation import as_ndarray, as_rows


class Area:
    """A rectangle. A point on a low side is inside and one on a high side is not."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self.low, self.high = low, high

    def pixel_rectangle(self, size: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
        """The first pixel and the size of the part of the view that holds the area."""
        x, y = map(math.ceil, np.clip(self.low, 0, size))
        end_x, end_y = map(math.ceil, np.clip(self.high, 0, size))
        return (x, y), (end_x - x, end_y - y)

    def contains(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        (low_x, low_y), (high_x, high_y) = self.low, self.high
        return (x >= low_x) & (x < high_x) & (y >= low_y) & (y < high_y)


class PixelMask(Area):
    def __init__(self, mask: NDArray[np.bool_]) -> None:
        spans = [np.flatnonzero(mask.any(axis=axis)) for axis in (0, 1)]
        ends = np.array([(each[0], each[-1] + 1) if len(each) else (0, 0) for each in spans])
        super().__init__(*(ends.T - 0.5))
        self._mask = mask

    def contains(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        inside = super().contains(x, y)
        rows, columns = (np.floor(each[inside] + 0.5).astype(np.intp) for each in (y, x))
        height, width = self._mask.shape
        inside[inside] = self._mask[rows.clip(max=height - 1), columns.clip(max=width - 1)]
        return inside


class Polygon(Area):
    """By the even-odd rule."""

    def __init__(self, corners: Floats) -> None:
        super().__init__(corners.min(axis=0), corners.max(axis=0))
        self._corners = corners

    def contains(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        near = np.flatnonzero(super().contains(x, y))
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


def as_area(value: Any, size: tuple[int, int]) -> Area:
    """From None for the whole view, a boolean mask, or a polygon's corners."""
    if value is None:
        return Area(np.full(2, -0.5), np.subtract(size, 0.5))
    if (value := as_ndarray(value, "area")).dtype == np.bool_:
        if value.shape != size[::-1]:
            raise ValueError(f"area, as a mask, must have shape {size[::-1]}, not {value.shape}")
        return PixelMask(value)
    corners = as_rows(value, "area", 2)
    if len(corners) < 3:
        raise ValueError(f"area must be a polygon of 3 or more pixels, not {len(corners)}")
    return Polygon(corners)
