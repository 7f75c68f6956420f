"""What one rule sees of one snapshot, as a World to search."""

from typing import NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...core.world import World
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot
from ..steps import Steps
from .instance_table import InstanceTable, Mask, surface_of
from .rules import Classifier, Rule


class InstanceMasks(NamedTuple):
    """Which instances of the World a ray may hit, as `Query.mask` takes it: None is all."""

    cast: Mask | None
    camera: Mask | None  # for a pixel's ray
    in_front: Mask | None  # those of `camera` that are drawn over the others; None if none is


class FilteredScene:
    """Immutable, so results keep it. `rows` and `prototype_index` have one entry for each
    instance of `world`: its row in the snapshot and its prototype.
    """

    def __init__(self, snapshot: Snapshot, rule: Rule, table: InstanceTable, world: World) -> None:
        self.snapshot, self.table, self.world = snapshot, table, world
        self.prototypes = snapshot.prototypes
        self.rows, self.prototype_index = table.rows, table.prototype_index
        culling = rule.cycles_culling
        self._unculled = culling.kept(snapshot)[self.rows] if culling else None
        self._last_masks: tuple[frozenset[Object] | None, InstanceMasks] | None = None

    def masks(self, exclude: frozenset[Object] | None = None) -> InstanceMasks:
        """Without the excluded objects, their instances and what they instance."""
        if self._last_masks is None or self._last_masks[0] is not exclude:
            table = self.table
            cast = _without(self._unculled, table.of_objects(exclude) if exclude else None)
            camera, in_front = _without(cast, table.hidden_from_camera), table.in_front
            if in_front is not None and camera is not None:
                in_front = in_front & camera
            self._last_masks = exclude, InstanceMasks(cast, camera, in_front)
        return self._last_masks[1]

    def prototype_of(self, instance: int) -> Prototype:
        return self.prototypes[self.prototype_index.item(instance)]

    def prototypes_among(self, instances: NDArray[np.bool_]) -> dict[int, Prototype]:
        indices = np.flatnonzero(np.bincount(self.prototype_index[instances]))
        return {index: self.prototypes[index] for index in indices.tolist()}

    def _holds_for(self, snapshot: Snapshot, classify: Classifier) -> bool:
        if snapshot.visibility is not self.snapshot.visibility:
            return False
        for index in snapshot.edited_prototypes:
            now, before = snapshot.prototypes[index], self.prototypes[index]
            if surface_of(now) != surface_of(before) or classify(now) != self.table.flags[index]:
                return False
        return True

    def _moved_world(self, snapshot: Snapshot, table: InstanceTable) -> World | None:
        if not self.table.matches(table):
            return None
        now, before = table.matrices(snapshot), self.table.matrices(self.snapshot)
        moved = np.flatnonzero((now != before).any(axis=(1, 2)))
        if not len(moved):
            return self.world
        return self.world.moved(moved, now if len(moved) == len(now) else now[moved])


def filter_scene(
    snapshot: Snapshot, rule: Rule, previous: FilteredScene | None
) -> Steps[FilteredScene]:
    """The `previous` one lends what still holds."""
    yield
    classify, shading = rule.classifier(snapshot.prototypes), rule.shading()
    earlier = previous.table if previous else None
    alike = previous if earlier and shading == earlier.shading else None
    if alike and alike._holds_for(snapshot, classify):
        table = alike.table
    else:
        flags = []
        for each in snapshot.prototypes:
            yield
            flags.append(classify(each))
        yield
        if alike and alike.prototypes is snapshot.prototypes and alike.table.flags == flags:
            table = alike.table
        else:
            table = InstanceTable(snapshot, flags, shading, earlier)
    yield
    world = previous._moved_world(snapshot, table) if previous else None
    if world is None:
        world = table.world(snapshot)
        yield
    return FilteredScene(snapshot, rule, table, world)


def _without(mask: Mask | None, dropped: Mask | None) -> Mask | None:
    if dropped is None:
        return mask
    return ~dropped if mask is None else mask & ~dropped
