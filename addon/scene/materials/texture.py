"""Filters an image's texels as Cycles does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


MOST_BLOCKS = 10_000_000  # a pyramid keeps no level with more
_TAP_COUNTS = {"Closest": 1, "Linear": 2}  # the others are cubic, with 4
_PADDING = {"REPEAT": "wrap", "MIRROR": "symmetric", "EXTEND": "edge", "CLIP": "constant"}


class Texture:
    """Some channels of one picture."""

    def __init__(self, planes: NDArray[np.uint8] | Floats, is_srgb: bool) -> None:
        self.planes = planes  # indexed [channel, y, x], from the bottom left
        self.is_srgb = is_srgb  # filtered first and decoded afterwards
        self._unit = np.float32(255 if planes.dtype == np.uint8 else 1)
        self._pyramids: dict[str, _Pyramid] = {}

    def sample(self, u: Floats, v: Floats, interpolation: str, extension: str) -> Floats:
        """Indexed [channel, point]."""
        channels, height, width = self.planes.shape
        texels = self.planes.reshape(channels, -1)
        columns = _taps(u, width, interpolation, extension)
        total: Any = 0
        for y, row_weight in _taps(v, height, interpolation, extension):
            start = y * width
            row = sum(texels.take(start + x, 1, mode="clip") * weight for x, weight in columns)
            total = total + row * row_weight
        return total / self._unit

    def bounds(
        self, u: Sequence[Floats], v: Sequence[Floats], interpolation: str, extension: str
    ) -> tuple[Floats, Floats]:
        """The least and most that `sample` gives between these ends; NaN if they are far apart."""
        _, height, width = self.planes.shape
        margin = min(width, height) // 4 + 4
        if extension not in self._pyramids:
            padding: Any = ((0, 0), (margin, margin), (margin, margin)), _PADDING[extension]
            self._pyramids[extension] = _Pyramid(np.pad(self.planes, *padding))
        ranges, fits = [], np.isfinite(u[0] + u[1] + v[0] + v[1])
        for (low, high), size in (u, width), (v, height):
            first = _first_tap(low, size, interpolation)[0]
            last = _first_tap(high, size, interpolation)[0] + _TAP_COUNTS.get(interpolation, 4) - 1
            # Move the range into the picture, around its middle texel.
            after = (last - first + 1) // 2
            before = after if extension == "MIRROR" else last - first - after
            fits &= (before >= 0) & (after < margin) & (abs(low) * size < 2**24)
            middle = last - after
            repeats = extension in ("REPEAT", "MIRROR")
            middle = _extend(middle, low, size, extension)[0] if repeats else middle.clip(-1, size)
            ranges += [(margin + middle - before) * fits, (margin + middle + after) * fits]
        least, most = self._pyramids[extension].extremes(*ranges)
        unit = np.where(fits, self._unit, np.float32(np.nan))
        return least / unit, most / unit


class _Pyramid:
    """The least and the greatest texel of each block, for blocks 1, 2, 4... texels wide."""

    def __init__(self, planes: NDArray[Any]) -> None:
        self._tables = []
        for extreme in np.minimum, np.maximum:
            levels = [planes]
            while min(levels[-1].shape[1:]) > 1:
                _, height, width = levels[-1].shape
                even = np.pad(levels[-1], ((0, 0), (0, height % 2), (0, width % 2)), "edge")
                halved = extreme(even[:, ::2], even[:, 1::2])
                levels.append(extreme(halved[..., ::2], halved[..., 1::2]))
            self._finest = sum(each[0].size > MOST_BLOCKS for each in levels[:-1])
            del levels[: self._finest]
            self._tables.append(np.hstack([each.reshape(len(planes), -1) for each in levels]))
        self._widths = np.array([each.shape[2] for each in levels], np.int64)
        self._starts = np.cumsum([0] + [each[0].size for each in levels[:-1]], dtype=np.int64)

    def extremes(self, left: Any, right: Any, bottom: Any, top: Any) -> tuple[Any, Any]:
        """Over the blocks, at most three by three, that cover each rectangle."""
        span = np.maximum(right - left, top - bottom)
        level = np.maximum(np.frexp(np.maximum(span - 1, 1))[1] - 1, self._finest)
        start, width = self._starts[level - self._finest], self._widths[level - self._finest]
        columns = [np.minimum((left >> level) + step, right >> level) for step in range(3)]
        rows = [np.minimum((bottom >> level) + step, top >> level) for step in range(3)]
        blocks = np.array([start + row * width + column for row in rows for column in columns])
        least, most = (table.take(blocks, 1) for table in self._tables)
        return least.min(axis=1), most.max(axis=1)


def _first_tap(
    coordinate: Floats, size: int, interpolation: str
) -> tuple[NDArray[np.int32], Floats]:
    """Its texel, and how far the coordinate is on its way to the next."""
    position = coordinate * size - (0.0 if interpolation == "Closest" else 0.5)
    below = np.floor(position)
    return below.astype(np.int32) - (interpolation not in _TAP_COUNTS), position - below


def _taps(
    coordinate: Floats, size: int, interpolation: str, extension: str
) -> list[tuple[NDArray[np.int32], Floats]]:
    """Along one axis, the texels that count and their weights."""
    first, t = _first_tap(coordinate, size, interpolation)
    weights: list[Any]
    if interpolation == "Closest":
        weights = [np.ones_like(t)]
    elif interpolation == "Linear":
        weights = [1 - t, t]
    else:  # a cubic B-spline
        s = 1 - t
        weights = [s * s * s / 6, t * t * (t / 2 - 1) + 2 / 3, s * s * (s / 2 - 1) + 2 / 3]
        weights.append(t * t * t / 6)
    return [_extend(first + step, weight, size, extension) for step, weight in enumerate(weights)]


def _extend(
    index: NDArray[np.int32], weight: Floats, size: int, extension: str
) -> tuple[NDArray[np.int32], Floats]:
    # NumPy's `//` is many times quicker than its `%`.
    if extension == "REPEAT":
        return index - index // size * size, weight
    if extension == "MIRROR":
        index = index - index // (2 * size) * (2 * size)
        return np.minimum(index, 2 * size - 1 - index), weight
    inside = np.minimum(np.maximum(index, 0), size - 1)
    return inside, weight * (inside == index) if extension == "CLIP" else weight
