"""What one rule sees of one snapshot, as a World to search."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ...core.geometry import Geometry
from ...core.world import World
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot
from .rules import Classifier, DisplayFlags, Rule

_surface = attrgetter("mesh", "materials", "hides_faces")


class FilteredScene:
    """Immutable, so results keep it. `rows` and `prototype_index` have one entry for each
    instance of `world`: its row in the snapshot and its prototype.
    """

    def __init__(self, snapshot: Snapshot, rule: Rule, previous: "FilteredScene | None") -> None:
        self.snapshot = snapshot
        self.prototypes = snapshot.prototypes
        classify = rule.classifier()
        if previous is not None and previous._still_holds_for(snapshot, classify):
            self._table: InstanceTable = previous._table
        else:
            self._table = InstanceTable(snapshot, list(map(classify, self.prototypes)))
        self.rows = self._table.rows
        self.prototype_index = snapshot.prototype_index[self.rows]
        self.world: World = self._moved_world(previous) or self._table.world(snapshot)

    @cached_property
    def front_world(self) -> World | None:
        """The instances that are drawn over all others, under the same numbers."""
        return self.world.only(self._table.in_front) if self._table.in_front.any() else None

    def prototype_of(self, instance: int) -> Prototype:
        return self.prototypes[self.prototype_index.item(instance)]

    def prototypes_among(self, instances: NDArray[np.bool_]) -> dict[int, Prototype]:
        indices = np.flatnonzero(np.bincount(self.prototype_index[instances]))
        return {index: self.prototypes[index] for index in indices.tolist()}

    def _still_holds_for(self, snapshot: Snapshot, classify: Classifier) -> bool:
        if snapshot.visibility is not self.snapshot.visibility:
            return False
        for index in snapshot.edited_parts:
            now, before = snapshot.prototypes[index], self.prototypes[index]
            if _surface(now) != _surface(before) or classify(now) != self._table.flags[index]:
                return False
        return True

    def _moved_world(self, previous: "FilteredScene | None") -> World | None:
        if previous is None or not previous._table.matches(self._table):
            return None
        now, before = self.snapshot.matrices, previous.snapshot.matrices
        if now.shape != before.shape:
            return None
        moved = np.zeros(len(now), bool)
        moved[np.flatnonzero(now != before) // 16] = True
        instances = np.flatnonzero(moved[self.rows])
        if not len(instances):
            return previous.world
        return previous.world.moved(instances, now[self.rows[instances]])


class InstanceTable:
    """Which geometry each instance has: all of a World but the matrices."""

    def __init__(self, snapshot: Snapshot, flags: list[DisplayFlags]) -> None:
        self.flags = flags
        numbers: dict[Geometry, int] = {}
        # A prototype shows as one piece, or as two if only some of its materials cull back faces.
        geometry_index = np.full((2, len(flags)), -1, np.int32)
        cull_backfaces = np.zeros((2, len(flags)), bool)
        for index, prototype in enumerate(snapshot.prototypes):
            for piece, (geometry, culls) in enumerate(_pieces(prototype, flags[index])):
                geometry_index[piece, index] = numbers.setdefault(geometry, len(numbers))
                cull_backfaces[piece, index] = culls

        self.rows, pieces = np.nonzero(geometry_index[:, snapshot.prototype_index].T >= 0)
        prototypes = snapshot.prototype_index[self.rows]
        self.geometries = list(numbers)
        self.geometry_index = geometry_index[pieces, prototypes]
        self.cull_backfaces = cull_backfaces[pieces, prototypes]
        self.in_front = (np.array(flags, np.int32) & DisplayFlags.IN_FRONT != 0)[prototypes]

    def world(self, snapshot: Snapshot) -> World:
        matrices = snapshot.matrices[self.rows]
        return World(self.geometries, self.geometry_index, matrices, self.cull_backfaces)

    def matches(self, other: "InstanceTable") -> bool:
        return other is self or (
            self.geometries == other.geometries
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.geometry_index, other.geometry_index)
            and np.array_equal(self.cull_backfaces, other.cull_backfaces)
        )


def _pieces(prototype: Prototype, flags: DisplayFlags) -> Iterator[tuple[Geometry, bool]]:
    if not flags:
        return
    mesh, hides = prototype.mesh, prototype.hides_faces and DisplayFlags.HIDES_FACES in flags
    geometry = mesh.unhidden_geometry if hides else mesh.geometry
    culling = [
        culls and DisplayFlags.CULLS_BY_MATERIAL in flags for _, culls in prototype.materials
    ]
    if any(culling) and not all(culling):
        culled = np.take(culling, mesh.materials, mode="clip")
        yield geometry.without(culled), False
        yield geometry.without(~culled), True
    else:
        yield geometry, any(culling) or DisplayFlags.CULLS_ALL in flags
