"""Every surface of a scene at one moment, copied so that it outlives the depsgraph."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from bpy.types import Depsgraph, Mesh, Object

from ..cache.change_tracker import Edits
from ..depsgraph.private_depsgraph import Evaluation
from .mesh import Indices
from .objects import ObjectCopy
from .prototypes import Prototype
from .revisit import map_base_indices, read_meshes

Result = TypeVar("Result")

# Past this many, a filtered scene is as quick to make afresh as to check.
MOST_EDITED_PROTOTYPES = 500


class BaseElements(NamedTuple):
    """For each evaluated vertex and edge, the one that the user can edit, or -1."""

    vertices: Indices
    edges: Indices


class Snapshot:
    """The objects' copies, end to end. Immutable, so results keep it.

    `prototype_index`, `matrices` and `instance_ids` have a row for each instance with faces.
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
        self._require_current = require_current

        parts = [*self.copies.values(), ObjectCopy(Evaluation.VIEWPORT)]
        row_counts = [len(each.matrices) for each in parts]
        firsts = [0, *accumulate(len(each.prototypes) for each in parts[:-1])]
        self.prototypes = [prototype for each in parts for prototype in each.prototypes]
        self.prototype_index = np.concatenate([each.prototype_index for each in parts])
        self.prototype_index += np.repeat(np.array(firsts, np.int32), row_counts)
        self.matrices = np.ascontiguousarray(np.concatenate([each.matrices for each in parts]))
        self.instance_ids = np.concatenate([each.instance_ids for each in parts])
        starts = zip(firsts, [0, *accumulate(row_counts)], strict=False)
        self._starts = dict(zip(self.copies, starts, strict=False))
        self._instancers = [ob for ob, each in self.copies.items() if each.sources is not None]

    def updated(
        self, owners: Sequence[Object], changes: Mapping[Object, ObjectCopy | None]
    ) -> "Snapshot":
        """With these copies in place of the old. A new list of `owners` renews `visibility`."""
        relisted = owners is not self.owners
        changes = {ob: new for ob, new in changes.items() if new is not self.copies.get(ob)}
        if not changes and not relisted:
            return self
        if (
            len(changes) > MOST_EDITED_PROTOTYPES
            or not all(_has_rows_of(new, self.copies.get(ob)) for ob, new in changes.items())
            or (relisted and owners != self.owners)
        ):
            return Snapshot(owners, {**self.copies, **changes}, self._require_current)

        edited = copy(self)
        edited.owners, edited.copies = owners, self.copies.copy()
        edited.prototypes, edited.matrices = self.prototypes.copy(), self.matrices.copy()
        edited.edited_prototypes = self.edited_prototypes.copy()
        for owner, new in changes.items():
            assert new is not None
            first, row = self._starts[owner]
            edited.copies[owner] = new
            edited.prototypes[first : first + len(new.prototypes)] = new.prototypes
            edited.matrices[row : row + len(new.matrices)] = new.matrices
            edited.edited_prototypes.update(range(first, first + len(new.prototypes)))
        if relisted or len(edited.edited_prototypes) > MOST_EDITED_PROTOTYPES:
            edited.visibility, edited.edited_prototypes = object(), set()
        return edited

    def with_edited_sources(self, edits: Edits) -> set[Object]:
        """The objects that the edits outdate although Blender may not report them."""
        found = {
            owner
            for owner in self._instancers
            if edits.collections or not edits.objects.isdisjoint(self.copies[owner].sources or ())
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
        return read_meshes(prototypes, read, self._require_current(prototypes))

    def map_base_faces(self, prototypes: Iterable[Prototype]) -> None:
        """Raises ReferenceError if that needs a mesh that has changed since."""
        self._map([each for each in prototypes if each.needs_face_map], ["FACE"])

    def base_elements(self, prototypes: Sequence[Prototype]) -> list[BaseElements]:
        """Raises ReferenceError if that needs a mesh that has changed since."""
        unmapped = [p for p in prototypes if p.renumbered and "EDGE" not in p.mesh.base_indices]
        self._map(unmapped, ["POINT", "EDGE"])
        return [BaseElements(p.base_indices("POINT"), p.base_indices("EDGE")) for p in prototypes]

    def _map(self, prototypes: list[Prototype], domains: list[str]) -> None:
        if prototypes:
            map_base_indices(prototypes, domains, self._require_current(prototypes))


def _has_rows_of(new: ObjectCopy | None, old: ObjectCopy | None) -> bool:
    if new is None or old is None or (new.sources is None) != (old.sources is None):
        return False
    return len(new.prototypes) == len(old.prototypes) and all(
        ours is theirs or np.array_equal(ours, theirs)
        for ours, theirs in [
            (new.prototype_index, old.prototype_index),
            (new.instance_ids, old.instance_ids),
        ]
    )
