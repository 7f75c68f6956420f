"""Pixels or rays in NumPy's .npy file."""

import io
from collections.abc import Sequence

import numpy as np

from .header import TableError
from .numbers import Numbers


def read_array(data: bytes, names: Sequence[str]) -> dict[str, Numbers]:
    """The last axis has the columns, in the order of `names`. Any others count rows."""
    try:
        array = np.load(io.BytesIO(data))
    except (ValueError, EOFError) as error:
        raise TableError(f"this is not a whole .npy file of numbers: {error}") from None
    if array.dtype.kind not in "iuf" or array.shape[-1:] != (len(names),):
        raise TableError(
            f"the array must have numbers in the shape (N, {len(names)}), for {', '.join(names)}; "
            f"it has {array.dtype} in the shape {array.shape}"
        )
    rows = array.reshape(-1, len(names)).astype(np.float64, copy=False)
    if (wrong := ~np.isfinite(rows).all(axis=1)).any():
        raise TableError(f"row {wrong.argmax()}, counting from 0, has NaN or infinity")
    return {name: Numbers(column) for name, column in zip(names, rows.T, strict=True)}
