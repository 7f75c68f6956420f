"""Which hits count as a ray's next face, for one ray and for a batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.elementwise import Mask, Number
from ..core.rays import HitRecords, Rays
from .hit_data import HitData, ManyHits

SAME_DISTANCE = 1e-9  # relative; neighbouring triangles round a shared point differently

At = TypeVar("At", bound=HitData)
Trace = Callable[[Rays, HitRecords], ManyHits]  # gives each ray's first hit after these


class Layer(NamedTuple):
    """The face that one ray met, or that each ray of a batch did."""

    instance: Number
    evaluated_face: Number  # or the point or hair
    face: Number
    t: Number

    @classmethod
    def of(cls, at: HitData) -> "Layer":
        records, part = at.records, at.field("evaluated_face")
        if at.filtered.world.swept is not None:
            part = part + at.field("element") + 1  # of which one is -1
        return cls(records.instance, part, at.field("face"), records.t)

    def subset(self, rows: Any) -> "Layer":
        return Layer(*(column[rows] for column in self))

    def repeats(self, earlier: "Layer") -> Mask:
        """A ray through an edge or a vertex meets several triangles of one face.

        A base face counts again at another distance, as under Array.
        """
        same_distance = abs(self.t - earlier.t) <= SAME_DISTANCE * abs(self.t)
        same_base = (self.face >= 0) & (self.face == earlier.face) & same_distance
        same_face = self.evaluated_face == earlier.evaluated_face
        return (self.instance == earlier.instance) & (same_face | same_base)


def each_face_once(hits: Iterable[At]) -> Iterator[At]:
    """Of one ray's hits."""
    latest: dict[tuple[str, int, int], Layer] = {}
    for at in hits:
        layer = Layer.of(at)
        keys = [
            ("evaluated", layer.instance, layer.evaluated_face),
            ("base", layer.instance, layer.face),
        ]
        if not any(layer.repeats(latest[key]) for key in keys if key in latest):
            latest |= dict.fromkeys(keys, layer)
            yield at


def next_faces(at: ManyHits, layers: Sequence[Layer], trace: Trace) -> ManyHits:
    """Each ray's first hit after `at` that repeats none of the `layers`."""
    found = trace(at.rays, at.records)
    rows = _repeating(Layer.of(found), layers)
    if not len(rows):
        return found
    columns = [column.copy() for column in found.records.columns]
    after = found.records.subset(rows)
    while len(rows):
        later = trace(at.rays.subset(rows), after)
        for column, values in zip(columns, later.records.columns, strict=True):
            column[rows] = values
        again = _repeating(Layer.of(later), [each.subset(rows) for each in layers])
        rows, after = rows[again], later.records.subset(again)
    return at.with_rays(at.rays, HitRecords.of(columns, len(at.filtered.world)))


def _repeating(layer: Layer, layers: Sequence[Layer]) -> NDArray[np.intp]:
    hit, repeats = layer.instance >= 0, np.zeros(len(layer.t), np.bool_)
    for earlier in layers:
        rows = np.flatnonzero(hit & (layer.face == earlier.face))  # which leaves few
        repeats[rows] |= layer.subset(rows).repeats(earlier.subset(rows))
    return np.flatnonzero(repeats)
