"""What has been seen so far of the instances in an area, and what is still asked of them."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..scene.snapshot.prototypes import Prototype
from ..scene.visibility.filtered_scene import FilteredScene
from ..scene.visibility.instance_table import Mask

Indices = NDArray[Any]


class Goal(NamedTuple):
    """What is asked of a prototype. Those with equal keys share an answer; None asks nothing."""

    is_seen: Hashable
    faces: Hashable


class SeenFlags:
    """One for each `is_seen` key, and one for each triangle of each group: the prototypes that
    share a mesh and a `faces` key. What is not asked is flagged from the start.
    """

    def __init__(
        self, filtered: FilteredScene, near: Mask, goal_of: Callable[[int, Prototype], Goal]
    ) -> None:
        self.instances, self._prototypes = np.flatnonzero(near), filtered.prototypes_among(near)
        keys: dict[Hashable, int] = {None: 0}
        groups: dict[Hashable, int] = {}
        self.members: list[Prototype] = []  # one of each group
        numbers: list[int] = []
        asks_faces = []
        for index, prototype in self._prototypes.items():
            is_seen, faces = goal_of(index, prototype)
            group = groups.setdefault((prototype.mesh, faces), len(groups))
            if group == len(self.members):
                self.members.append(prototype)
                asks_faces.append(faces is not None)
            numbers += keys.setdefault(is_seen, len(keys)), group
        self._of_prototypes = np.zeros((2, len(filtered.prototypes)), np.intp)
        self._of_prototypes[:, list(self._prototypes)] = numbers[::2], numbers[1::2]
        self._keys, self.groups = self._of_prototypes.take(filtered.prototype_index, axis=1)
        self._sizes = np.array([len(each.mesh.faces) for each in self.members], np.intp)
        self._starts = self._sizes.cumsum() - self._sizes
        self.asks_faces = np.array(asks_faces, bool)
        self._found = np.arange(len(keys)) == 0
        self.triangles = (~self.asks_faces).repeat(self._sizes)

    def mark(self, instances: Indices, triangles: Indices) -> Indices:
        """Gives their places in `triangles`."""
        places = self._places(instances, triangles)
        self.triangles[places] = self._found[self._keys.take(instances)] = True
        return places

    def is_new(self, instances: Indices, triangles: Indices) -> Mask:
        return ~(self.is_found(instances) & self.triangles[self._places(instances, triangles)])

    def is_found(self, instances: Indices) -> Mask:
        """Whether it is known that these are seen, or that is not asked."""
        return self._found[self._keys[instances]]

    def unsettled(self) -> Indices:
        """The instances that may yet add something."""
        is_whole = np.logical_and.reduceat(self.triangles, self._starts)
        instances = self.instances
        return instances[~(self.is_found(instances) & is_whole[self.groups[instances]])]

    def triangle_count(self, instances: Indices) -> int:
        return int(self._sizes[self.groups[instances]].sum())

    def of_group(self, group: int) -> Mask:
        return self.triangles[self._starts[group] :][: self._sizes[group]]

    def seen_prototypes(self) -> list[tuple[int, Prototype]]:
        """Each after its group."""
        keys, groups = self._of_prototypes
        seen = np.flatnonzero(self._found[keys] & (keys > 0)).tolist()
        return [(groups.item(index), self._prototypes[index]) for index in seen]

    def seen_faces(self, group: int) -> tuple[NDArray[np.int32], Indices]:
        """The base face and the place of each seen triangle that has one. Map them first."""
        base_faces = self.members[group].base_faces
        triangles = np.flatnonzero(self.of_group(group) & (base_faces >= 0))
        return base_faces[triangles], triangles + self._starts[group]

    def _places(self, instances: Indices, triangles: Indices) -> Indices:
        return self._starts.take(self.groups.take(instances)) + triangles
