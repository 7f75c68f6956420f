"""Rows in groups of differing sizes, such as many meshes' arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def groups(keys: NDArray[Any]) -> dict[int, NDArray[np.intp]]:
    """The rows that have each key, all in ascending order."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))


class Ragged:
    """Arrays laid end to end. Instance -1, and an instance with no array, give the `miss` row."""

    def __init__(
        self, arrays: Mapping[int, NDArray[Any] | None], keys: NDArray[np.int32], miss: Any
    ) -> None:
        """`keys` has each instance's key in `arrays`."""
        pieces: list[NDArray[Any]] = []
        starts: dict[int, int] = {}
        total = 0
        for array in arrays.values():
            if array is not None and id(array) not in starts:  # linked duplicates share theirs
                pieces.append(array)
                starts[id(array)] = total
                total += len(array)
        miss_row = np.array([miss], np.float32 if np.isnan(miss).any() else np.int32)
        self._table = np.concatenate([*pieces, miss_row])

        # `take` clips whatever starts past the end to the last row, even with an index of -1.
        by_key = np.full(keys.max(initial=0) + 1, total + 1)
        by_key[list(arrays)] = [starts.get(id(array), total + 1) for array in arrays.values()]
        self._starts = np.append(by_key[keys], total + 1)

    def take(self, instances: NDArray[np.int32], rows: NDArray[np.int32]) -> NDArray[Any]:
        return self._table.take(self._starts.take(instances, mode="wrap") + rows, 0, mode="clip")
