"""Filters an image's texels as Cycles does."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Texture(NamedTuple):
    """Some channels of one picture."""

    planes: NDArray[np.uint8] | Floats  # indexed [channel, y, x], from the bottom left
    is_srgb: bool  # filtered first and decoded afterwards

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
        return total / np.float32(255) if texels.dtype == np.uint8 else total


def _taps(
    coordinate: Floats, size: int, interpolation: str, extension: str
) -> list[tuple[NDArray[np.int32], Floats]]:
    """Along one axis, the texels that count and their weights."""
    position = coordinate * size - (0.0 if interpolation == "Closest" else 0.5)
    below = np.floor(position)
    t, first = position - below, below.astype(np.int32)
    if interpolation == "Closest":
        weights = [np.ones_like(t)]
    elif interpolation == "Linear":
        weights = [1 - t, t]
    else:  # a cubic B-spline
        s, first = 1 - t, first - 1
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
