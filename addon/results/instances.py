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
        ranks, kinds = np.zeros((2, len(snapshot.prototypes)), np.intp)
        places: dict[tuple[Object, Object | None], int] = {}
        for index in sorted(names, key=names.__getitem__):
            each = at.prototypes[index]
            ranks[index] = places.setdefault((each.object, each.instancer), len(places))
            kinds[index] = each.mesh.kind
        rows = np.unique(at.filtered.rows[at.records.instance_was_hit])
        prototypes = snapshot.prototype_index[rows]
        keys = np.array(
            [kinds[prototypes], *snapshot.instance_ids[rows].T[::-1], ranks[prototypes]]
        )
        order = np.lexsort(keys)
        # The points and hair of a placed copy share its number.
        rows, steps = rows[order], np.diff(keys[:, order], prepend=-2)
        is_first = (steps[0] == 0) | steps[1:].any(axis=0)
        self._rows = rows[is_first]
        self.numbers = np.full(len(snapshot.prototype_index), -1, np.int32)  # for each snapshot row
        self.numbers[rows] = is_first.cumsum() - 1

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
