"""The boxes that trees over points and hair are built from."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .geometry import SLICE, SweptSpheres

MARGIN = np.float32(2.0**-21)  # relative, and above the rounding of the sums here
# The box of a thin, slanting segment is mostly empty, so it is split into pieces this many radii
# wide, within these limits.
PIECE_WIDTH = 8
MOST_PIECES = 16
MOST_BOXES = 1 << 20

Columns = NDArray[np.float32]


def most_pieces(geometry: SweptSpheres) -> int:
    allowed = MOST_BOXES // max(geometry.primitive_count, 1) if geometry.is_hair else 1
    return min(max(allowed, 1), MOST_PIECES)


def primitive_boxes(geometry: SweptSpheres) -> Iterator[tuple[NDArray[np.intp], Columns, Columns]]:
    """Slices of the primitives that can be hit, some repeated, and their boxes' corners (3, N)."""
    most = most_pieces(geometry)
    for start in range(0, geometry.primitive_count, SLICE):
        a, b = (keys[start : start + SLICE].T.copy() for keys in geometry.ends)
        rows = np.flatnonzero(a[3] + b[3] > 0.0)
        a, b = a.take(rows, 1), b.take(rows, 1)
        margin = MARGIN * (abs(a).max(axis=0) + abs(b).max(axis=0))
        if most > 1:
            owners, a, b = _pieces(a, b, most)
            rows, margin = rows[owners], margin[owners]
        a[3] += margin
        b[3] += margin
        low, high = np.minimum(a[:3] - a[3], b[:3] - b[3]), np.maximum(a[:3] + a[3], b[:3] + b[3])
        yield start + rows, low, high


@np.errstate(over="ignore")
def _pieces(a: Columns, b: Columns, most: int) -> tuple[NDArray[np.intp], Columns, Columns]:
    x, y, z = abs(b[:3] - a[:3])
    middle_side = np.maximum(np.minimum(x, y), np.minimum(np.maximum(x, y), z))
    width = middle_side / (PIECE_WIDTH * np.maximum(a[3], b[3]))
    counts = np.fmin(width + 1, most).astype(np.intp)
    owners = np.arange(len(counts)).repeat(counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    first, step = a.take(owners, 1), ((b - a) / counts.astype(np.float32)).take(owners, 1)
    ranks = ranks.astype(np.float32)
    return owners, first + ranks * step, first + (ranks + 1) * step
