"""The placed copies that a batch hit."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from .hit_data import ManyHits


class Instance(NamedTuple):
    """An object in its own place, or one instance of it."""

    object: Object
    object_name: str
    instancer: Object | None
    instancer_name: str | None
    instance_id: tuple[int, ...] | None
    pixels: int  # how many rays hit it
    box: tuple[int, int, int, int] | None  # in an image, their least x and y and greatest x and y


class InstanceNumbering:
    """In order of object name, instancer name and id."""

    def __init__(self, at: ManyHits) -> None:
        self._snapshot = snapshot = at.filtered.snapshot
        names = {i: (e.object_name, e.instancer_name or "") for i, e in at.prototypes.items()}
        ranks = np.zeros(len(snapshot.prototypes), np.intp)
        ranks[sorted(names, key=names.__getitem__)] = np.arange(len(names))
        rows = np.unique(at.filtered.rows[at.records.instance_was_hit])
        keys = *snapshot.instance_ids[rows].T[::-1], ranks[snapshot.prototype_index[rows]]
        self._rows = rows[np.lexsort(keys)]
        self.numbers = np.full(len(snapshot.prototype_index), -1, np.int32)  # for each snapshot row
        self.numbers[self._rows] = np.arange(len(rows))

    def describe(self, index: NDArray[np.int32]) -> tuple[Instance, ...]:
        """`index` has each ray's number, and is an image if it has two dimensions."""
        snapshot, count = self._snapshot, len(self._rows)
        pixels = np.bincount(index.ravel() + 1, minlength=count + 1)[1:].tolist()
        boxes = _boxes(index, count) if index.ndim == 2 else [None] * count
        prototypes = [snapshot.prototypes[i] for i in snapshot.prototype_index[self._rows].tolist()]
        ids = map(tuple, snapshot.instance_ids[self._rows].tolist())
        return tuple(
            Instance(
                each.object,
                each.object_name,
                each.instancer,
                each.instancer_name,
                instance_id if each.instancer_name else None,
                hits,
                box if hits else None,
            )
            for each, instance_id, hits, box in zip(prototypes, ids, pixels, boxes, strict=True)
        )


def _boxes(index: NDArray[np.int32], count: int) -> list[Any]:
    """Only the ends of each row's runs can bound a box."""
    changes = np.diff(index, axis=1, prepend=-1, append=-1) != 0
    y, x = np.nonzero((changes[:, :-1] | changes[:, 1:]) & (index >= 0))
    numbers, boxes = index[y, x], np.full((4, count), max(index.shape), np.intp)
    for bound, along in zip(boxes, (x, y, -x, -y), strict=True):
        np.minimum.at(bound, numbers, along)
    return list(map(tuple, abs(boxes).T.tolist()))
