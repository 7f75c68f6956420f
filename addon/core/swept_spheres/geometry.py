"""One object's points or hair, shared by all of its instances."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..geometry import GeometryAccel
from .strands import Keys

SLICE = 1 << 15  # keys at a time, so that the temporaries stay in the processor's cache


class SweptSpheres:
    """Immutable, in object-local space. Primitives with no radius or a NaN key are never hit.

    Point i is key i. Segment i of hair joins keys i + 1 and i + 2, between its neighbours'. The
    keys in the rows `gaps` are NaN, and stand before, between and after the hairs.
    """

    def __init__(self, keys: Keys, gaps: NDArray[np.intp] | None = None) -> None:
        """Takes the keys for its own."""
        np.maximum(keys[:, 3], 0.0, out=keys[:, 3])
        with np.errstate(all="ignore"):
            keys[~np.isfinite(keys[:, 0] + keys[:, 1] + keys[:, 2] + keys[:, 3])] = np.nan
        self.keys, self._gaps = keys, gaps
        self.is_hair = gaps is not None
        self.primitive_count = max(len(keys) - 3, 0) if self.is_hair else len(keys)
        self.bounds = _bounds(keys)
        self.max_abs_coordinate = float(abs(self.bounds).max())
        self.accel = GeometryAccel()

    @cached_property
    def elements(self) -> NDArray[np.int32]:
        """For each primitive, the number of its point or hair."""
        if self._gaps is None:
            return np.arange(self.primitive_count, dtype=np.int32)
        hairs = np.arange(len(self._gaps) - 1, dtype=np.int32)
        return hairs.repeat(np.diff(self._gaps))[: self.primitive_count]

    @property
    def ends(self) -> tuple[Keys, Keys]:
        """Each primitive's first and last key."""
        return (self.keys[1:-2], self.keys[2:-1]) if self.is_hair else (self.keys, self.keys)

    def centroids(self, primitives: NDArray[np.intp]) -> NDArray[np.float64]:
        a, b = (keys.take(primitives, 0)[:, :3] for keys in self.ends)
        return np.add(a, b, dtype=np.float64) / 2

    def flattened(self, axis: NDArray[np.float64]) -> "SweptSpheres":
        """Nothing: a zero scale leaves no sphere to enter."""
        return SweptSpheres(np.empty((0, 4), np.float32))


def _bounds(keys: Keys) -> NDArray[np.float64]:
    low, high = np.full((2, 3), np.nan)
    for start in range(0, len(keys), SLICE):
        columns = keys[start : start + SLICE].T.astype(np.float64, order="C")
        low = np.fmin(low, np.fmin.reduce(columns[:3] - columns[3], axis=1))
        high = np.fmax(high, np.fmax.reduce(columns[:3] + columns[3], axis=1))
    return np.nan_to_num(np.array([low, high]))
