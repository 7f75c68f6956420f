"""Lists a depsgraph's instances by the view layer object that shows them."""

from collections.abc import Callable, Container
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Mesh, Object
from numpy.typing import NDArray

from ..depsgraph.proxies import Proxies
from ..steps import Steps
from .mesh import evaluated_mesh
from .transforms import Chain

ID_LEVELS = 8
UNUSED_LEVEL = 2**31 - 1  # what fills the rest of a persistent id


class Occurrence(NamedTuple):
    """The first instance of one mesh, source and instancer. `shown` lasts only for the visit."""

    shown: Object  # the depsgraph's object for the instance
    source: Object  # evaluated
    parent: Object | None  # the evaluated instancer
    original: Object  # of `source`
    instancer: Object | None  # None for an object's own surface
    ordinal: int  # among the occurrences of one view layer object; negative if it has a `mesh`
    is_hair: bool = False  # it stands for the particle hair that grows on `shown`
    mesh: Mesh | None = None  # what is shown in place of `shown.data`

    @classmethod
    def of(cls, evaluated: Object, original: Object) -> "Occurrence":
        return cls(evaluated, evaluated, None, original, None, 0)

    def shown_mesh(self) -> AbstractContextManager[Mesh]:
        return nullcontext(self.mesh) if self.mesh else evaluated_mesh(self.shown)


Visit = Callable[[Object, Occurrence], None]  # takes the view layer object too


class Instances(NamedTuple):
    """A row for each instance."""

    ordinals: NDArray[np.int32]
    matrices: NDArray[np.float32]
    ids: NDArray[np.int32]  # -1 for an object's own surface
    chains: tuple[Chain, ...] | None = None  # if it is known how `matrices` follow the instancer's


def list_instances(
    depsgraph: Depsgraph, proxies: Proxies, owners: Container[Object], visit: Visit
) -> Steps[dict[Object, Instances]]:
    """Calls `visit` with the view layer object and each of its occurrences."""
    walk, listed = _Walk(proxies, owners, visit), depsgraph.object_instances
    numbers = walk.through(depsgraph)

    # Blender lists the instances anew for each of these, and is still far quicker than a loop.
    yield
    matrices = np.empty((len(numbers), 4, 4), np.float32)
    listed.foreach_get("matrix_world", matrices.ravel())
    yield
    ids = np.empty((len(numbers), ID_LEVELS), np.int32)
    listed.foreach_get("persistent_id", ids.ravel())
    yield

    if walk.hair_of:  # an emitter is listed once, for itself and its hair
        hair = np.array([*(walk.hair_of.get(row, -1) for row in range(len(walk.table))), -1])
        emitters = np.flatnonzero(hair[numbers] >= 0)
        matrices = np.concatenate([matrices, matrices[emitters]])
        ids = np.concatenate([ids, ids[emitters]])
        numbers = np.concatenate([numbers, hair[numbers][emitters]])

    owner, ordinal, own, unhidden = np.array([*walk.table, (-1,) * 4], np.int32)[numbers].T
    rows = np.flatnonzero(unhidden > 0)  # the outermost level of these is our own instancer's
    ids[rows, (ids[rows] != UNUSED_LEVEL).sum(axis=1) - 1] = UNUSED_LEVEL
    ids[own > 0] = -1
    order = np.argsort(owner, kind="stable")
    starts = np.searchsorted(owner[order], np.arange(len(walk.owners) + 1)).tolist()
    ordinal, matrices, ids = ordinal[order], matrices[order].transpose(0, 2, 1), ids[order]
    return {
        each: Instances(ordinal[start:end], matrices[start:end], ids[start:end])
        for each, start, end in zip(walk.owners, starts, starts[1:], strict=False)
    }


def visit_listed(
    depsgraph: Depsgraph, proxies: Proxies, owners: Container[Object], visit: Visit
) -> None:
    """Only the visits of `list_instances`."""
    _Walk(proxies, owners, visit).through(depsgraph)


class _Walk:
    def __init__(self, proxies: Proxies, wanted: Container[Object], visit: Visit) -> None:
        self._proxies, self._wanted, self._visit = proxies, wanted, visit
        self.owners: dict[Object, int] = {}
        self._counts: dict[Object, int] = {}
        # For each occurrence: owner, ordinal, whether it is the owner's own surface, and unhidden.
        self.table: list[tuple[int, int, bool, bool]] = []
        self.hair_of: dict[int, int] = {}  # from an emitter's row to its hair's

    def through(self, depsgraph: Depsgraph) -> NDArray[np.intp]:
        """For each instance that Blender lists, its row of `table`, or -1."""
        unhiding = self._proxies.instancer and self._proxies.instancer.evaluated_get(depsgraph)
        known: dict[Any, int] = {}
        numbers = []
        for instance in depsgraph.object_instances:
            if (parent := instance.parent) is None:
                numbers.append(self._add(instance, None))
                continue
            member = _outermost_id(instance) if unhiding and parent == unhiding else None
            key = instance.object.data, instance.instance_object, parent, member
            number = known.get(key)
            if number is None:
                number = known[key] = self._add(instance, member)
            numbers.append(number)
        return np.array(numbers, np.intp)

    def _add(self, instance: DepsgraphObjectInstance, member: int | None) -> int:
        """Returns the new row of `table`, or -1. `member` numbers the unhidden object, if any."""
        proxies, shown = self._proxies, instance.object
        parent = instance.parent
        owner = (
            proxies.original_of(parent or shown) if member is None else proxies.instanced[member]
        )
        if owner not in self._wanted:
            return -1
        number = self.owners.setdefault(owner, len(self.owners))
        source = shown if parent is None else instance.instance_object
        has_hair = instance.show_particles and shown.data == source.data
        parts = [False] * instance.show_self + [True] * has_hair
        if not parts:
            return -1
        original, own = proxies.original_of(source), parent is None
        if not own and original == owner:
            levels = sum(each != UNUSED_LEVEL for each in instance.persistent_id)
            # Geometry of another type than its object comes as an instance of the object itself.
            own = levels - (member is not None) <= (source.type != "MESH" or shown.type != "MESH")
        row, instancer = len(self.table), None if own else owner
        for is_hair in parts:
            ordinal = self._counts[owner] = self._counts.get(owner, -1) + 1
            at = Occurrence(shown, source, parent, original, instancer, ordinal, is_hair)
            self._visit(owner, at)
            self.table.append((number, ordinal, own, member is not None))
        if len(parts) > 1:
            self.hair_of[row] = row + 1
        return row


def _outermost_id(instance: DepsgraphObjectInstance) -> int:
    return next(each for each in instance.persistent_id[:][::-1] if each != UNUSED_LEVEL)
