"""From the control points of curves to the keys of straight, round segments."""

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.float32]  # (N, 4): a centre and a radius

TOLERANCE = 0.04  # how far a segment may stray from its curve, in radii
SLICE = 1 << 15  # spans at a time, so that the temporaries stay in the processor's cache


def polylines(points: Keys, ends: NDArray[np.intp]) -> tuple[Keys, NDArray[np.intp]]:
    """The points joined as they are, with a NaN key around each curve, and the rows of those.

    Curve i has the points up to `ends[i]`.
    """
    gaps = np.append(0, ends)
    return np.insert(points, gaps, np.nan, axis=0), gaps + np.arange(len(gaps))


@np.errstate(all="ignore")  # points may coincide, or be NaN or infinite
def catmull_rom(points: Keys, ends: NDArray[np.intp], most: int) -> tuple[Keys, NDArray[np.intp]]:
    """Like `polylines`, for splines through the points, cut off at their ends as Cycles' are.

    A span gets as few segments as follow it closely enough, and no more than `most`.
    """
    line, gaps = polylines(points, ends)
    steps = np.zeros((len(line) + 1, 4), np.float32)  # to each key from the one before, if any
    np.subtract(line[1:], line[:-1], out=steps[1:-1])
    steps[gaps] = steps[gaps + 1] = 0.0

    slices = [slice(start, start + SLICE) for start in range(0, len(line), SLICE)]
    spans = (steps[:-1], steps[1:], np.append(steps[2:], steps[:1], axis=0))
    counts = np.concatenate([_counts(most, line[i], *(each[i] for each in spans)) for i in slices])
    counts[gaps] = counts[gaps[1:] - 1] = 1
    starts = counts.cumsum() - counts
    keys = line.repeat(counts, axis=0)
    for i in slices:
        _fill_spans(keys, starts[i], counts[i], *(each[i] for each in spans))
    gaps = starts[gaps]
    whole = np.diff(gaps) > 2
    _draw_in(keys, gaps[:-1][whole] + 1, 1)
    _draw_in(keys, gaps[1:][whole] - 1, -1)
    return keys, gaps


def _dots(a: Keys, b: Keys) -> NDArray[np.float32]:
    return np.einsum("ij,ij->i", a, b)


def _counts(most: int, starts: Keys, before: Keys, step: Keys, after: Keys) -> NDArray[np.int8]:
    """One of n segments strays by at most the sideways second derivative over 8 n²."""
    length, at_ends = _dots(step, step), (2 * before + after, before + 2 * after)
    sideways = (_dots(each, each) - _dots(each, step) ** 2 / length for each in at_ends)
    radius = starts[:, 3] + np.maximum(step[:, 3], 0.0)
    bulge = np.sqrt(abs(np.maximum(*sideways))) / (8 * TOLERANCE * radius)
    return np.fmin(np.ceil(np.sqrt(np.maximum(bulge, 1.0))), most).astype(np.int8)


def _fill_spans(
    keys: Keys,
    starts: NDArray[np.intp],
    counts: NDArray[np.int8],
    *steps: Keys,
) -> None:
    """Move the copies of each span's first key to their places along it."""
    whole_keys = keys.view(np.complex128).ravel()  # NumPy scatters numbers far sooner than rows
    for count in np.flatnonzero(np.bincount(counts)[2:]) + 2:
        spans = np.flatnonzero(counts == count)
        before, step, after = (each.take(spans, 0) for each in steps)
        rows = starts[spans]
        first, leaving, arriving = keys.take(rows, 0), (before - step) / 2, (after - step) / 2
        for index in range(1, count):
            u = float(index / count)
            moved = first + u * (step + (1 - u) * ((1 - u) * leaving - u * arriving))
            whole_keys[rows + index] = moved.view(np.complex128).ravel()


def _draw_in(keys: Keys, rows: NDArray[np.intp], inwards: int) -> None:
    """Move these end keys in by their radius, so that the round caps stop where the curves do."""
    ends = keys.take(rows, 0)
    step = keys.take(rows + inwards, 0) - ends
    length = np.sqrt(_dots(step[:, :3], step[:, :3]))
    share = np.fmin(np.maximum(ends[:, 3], 0.0) / length, 0.5)
    keys[rows] = ends + share[:, None] * step
