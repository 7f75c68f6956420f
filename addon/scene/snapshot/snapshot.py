"""Every surface of a scene at one moment, copied so that it outlives the depsgraph."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate, count
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from bpy.types import Depsgraph, Mesh, Object
from numpy.typing import NDArray

from ..cache.change_tracker import Edits
from ..depsgraph.private_depsgraph import Evaluation
from .mesh import Indices
from .objects import ObjectCopy
from .prototypes import Prototype
from .revisit import map_base_indices, read_meshes

Result = TypeVar("Result")

# Past this many, a filtered scene is as quick to make afresh as to check.
MOST_EDITED_PROTOTYPES = 500

_NOTHING = ObjectCopy(Evaluation.VIEWPORT)


class Snapshot:
    """The objects' copies, end to end. Immutable, so results keep it.

    `prototype_index`, `matrices` and `instance_ids` have a row for each instance with faces.
    Each is joined when it is first read: a render's snapshot takes only the viewports' copies.
    """

    def __init__(
        self,
        owners: Sequence[Object],
        copies: Mapping[Object, ObjectCopy | None],
        require_current: Callable[[Collection[Prototype]], Depsgraph],
    ) -> None:
        """`owners` are the view layer objects in order; some may have no copy."""
        self.owners = owners
        self.copies = {each: found for each in owners if (found := copies.get(each))}
        self.visibility = object()  # replaced whenever any object's visibility may have changed
        self.edited_prototypes: set[int] = set()  # prototypes, since `visibility` was replaced
        self.require_current = require_current

    @cached_property
    def prototypes(self) -> list[Prototype]:
        return [prototype for each in self.copies.values() for prototype in each.prototypes]

    @cached_property
    def prototype_index(self) -> Indices:
        firsts, rows = np.array(self._starts, np.int32)
        return self._joined("prototype_index") + firsts[:-1].repeat(np.diff(rows))

    @cached_property
    def matrices(self) -> NDArray[np.float32]:
        # With the instances side by side, NumPy compares and places them in a few long passes.
        joined = self._joined("matrices")
        return joined if joined.strides[0] == joined.itemsize else np.asfortranarray(joined)

    @cached_property
    def instance_ids(self) -> Indices:
        return self._joined("instance_ids")

    @cached_property
    def _instancers(self) -> dict[frozenset[Object], list[Object]]:
        """By what they instance, which thousands of empties may share."""
        groups = defaultdict(list)
        for owner, each in self.copies.items():
            if each.sources is not None:
                groups[each.sources].append(owner)
        return groups

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        """Each copy's first prototype and first row, and then their totals."""
        copies = self.copies.values()
        firsts = accumulate([len(each.prototypes) for each in copies], initial=0)
        return list(firsts), list(accumulate([len(each.matrices) for each in copies], initial=0))

    @cached_property
    def _places(self) -> dict[Object, int]:
        return dict(zip(self.copies, count()))

    def _joined(self, column: str) -> NDArray[Any]:
        parts = filter(attrgetter("prototypes"), self.copies.values())
        arrays = list(map(attrgetter(column), parts)) or [getattr(_NOTHING, column)]
        return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]

    def updated(
        self, owners: Sequence[Object], changes: Mapping[Object, ObjectCopy | None]
    ) -> "Snapshot":
        """With these copies in place of the old. A new list of `owners` renews `visibility`."""
        relisted = owners is not self.owners
        changes = {ob: new for ob, new in changes.items() if new is not self.copies.get(ob)}
        if not changes and not relisted:
            return self
        are_many = len(changes) > MOST_EDITED_PROTOTYPES
        fits = _has_only_moved if are_many else _has_rows_of
        if not all(map(fits, changes.values(), map(self.copies.get, changes))) or (
            relisted and owners != self.owners
        ):
            return Snapshot(owners, {**self.copies, **changes}, self.require_current)

        edited = copy(self)
        edited.owners, edited.copies = owners, self.copies.copy()
        edited.copies.update(changes)
        if are_many:
            vars(edited).pop("matrices", None)
            edited.visibility, edited.edited_prototypes = object(), set()
            return edited
        if "matrices" not in vars(self):  # so no filtered scene has been made of it
            vars(edited).pop("prototypes", None)
            return edited
        edited.prototypes, edited.matrices = self.prototypes.copy(), np.copy(self.matrices)
        edited.edited_prototypes = self.edited_prototypes.copy()
        firsts, rows = self._starts
        for owner in changes:
            new, place = edited.copies[owner], edited._places[owner]
            edited.prototypes[firsts[place] : firsts[place + 1]] = new.prototypes
            edited.matrices[rows[place] : rows[place + 1]] = new.matrices
            edited.edited_prototypes.update(range(firsts[place], firsts[place + 1]))
        if relisted or len(edited.edited_prototypes) > MOST_EDITED_PROTOTYPES:
            edited.visibility, edited.edited_prototypes = object(), set()
        return edited

    def with_edited_sources(self, edits: Edits) -> set[Object]:
        """The objects that the edits outdate although Blender may not report them."""
        found = {
            owner
            for sources, owners in self._instancers.items()
            if edits.collections or not edits.objects.isdisjoint(sources)
            for owner in owners
        }
        if edits.materials:
            used = (
                p for p in self.prototypes for m in p.materials if m.session_uid in edits.materials
            )
            found.update(each.view_layer_object for each in used)
        return found

    def not_shown(self, objects: Collection[Object]) -> list[Object]:
        """Those that are in it neither themselves nor as instances."""
        absent = [each for each in objects if each not in self.copies]
        instanced = {each.object for each in self.prototypes} if absent else ()
        return [each for each in absent if each not in instanced]

    def read_meshes(
        self, prototypes: Sequence[Prototype], read: Callable[[Prototype, Object, Mesh], Result]
    ) -> list[Result]:
        """`read(prototype, evaluated object, mesh)` for each, with the mesh as it was picked.

        The object and mesh last only for the call. Raises ReferenceError if one has changed since.
        """
        return read_meshes(prototypes, read, self.require_current(prototypes))

    def map_base_faces(self, prototypes: Iterable[Prototype]) -> None:
        self.map_base_indices(prototypes, ["FACE"])

    def map_base_indices(self, prototypes: Iterable[Prototype], domains: list[str]) -> None:
        """Raises ReferenceError if that needs a mesh that has changed since."""
        if unmapped := [each for each in prototypes if each.needs_map(domains[-1])]:
            map_base_indices(unmapped, domains, self.require_current(unmapped))


def _has_only_moved(new: ObjectCopy | None, old: ObjectCopy | None) -> bool:
    if new is None or old is None or new.prototypes != old.prototypes:
        return False
    same_rows = new.prototype_index is old.prototype_index and new.instance_ids is old.instance_ids
    return same_rows and new.sources is old.sources


def _has_rows_of(new: ObjectCopy | None, old: ObjectCopy | None) -> bool:
    if new is None or old is None or new.sources != old.sources:
        return False
    return len(new.prototypes) == len(old.prototypes) and all(
        ours is theirs or np.array_equal(ours, theirs)
        for ours, theirs in [
            (new.prototype_index, old.prototype_index),
            (new.instance_ids, old.instance_ids),
        ]
    )
