"""Copies what each view layer object shows: its own surface and its instances."""

from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterator, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from numpy.typing import NDArray

from ..depsgraph.private_depsgraph import Evaluation
from ..depsgraph.proxies import NO_PROXIES, Proxies
from ..depsgraph.view_layer import instances_children
from ..names import name_of
from ..steps import Steps
from .instance_arrays import find_instances
from .instancers import InstanceCounter, local_transforms, require_few_enough, shows_only_itself
from .instances import ID_LEVELS, Instances, Occurrence
from .mesh import Indices, read
from .prototypes import Prototype, PrototypeReader, display_of, materials_of
from .rigid_children import chain_within, placement_of
from .transforms import Chain, matrix_of, placed, placed_each

FEWEST_CHECKED_FOR_CHAINS = 1000
FEWEST_READ_IN_BULK = 500

_ONLY_ROW, _NO_ID = np.zeros(1, np.int32), np.full((1, ID_LEVELS), -1, np.int32)

# With its materials and mode, this decides the prototype of an object without modifiers.
_appearance = attrgetter("data", "is_instancer", "display_type", "visible_camera", "show_in_front")


class Scatter(NamedTuple):
    """Instances that can follow their instancer without being found again."""

    chains: tuple[Chain, ...]
    with_faces: Any  # an index into the chains' rows
    display: object  # its `display_of`, which is only ever compared
    placement: object = None  # its `placement_of`, if it instances its children


class ObjectCopy(NamedTuple):
    """Its arrays have a row for each instance with faces."""

    evaluation: Evaluation
    prototypes: tuple[Prototype, ...] = ()
    prototype_index: Indices = _ONLY_ROW[:0]
    matrices: NDArray[np.float32] = np.empty((0, 4, 4), np.float32)
    instance_ids: Indices = _NO_ID[:0]
    sources: frozenset[Object] | None = None  # what it instances; None if it shows only itself
    scatter: Scatter | None = None


class ObjectReader:
    """For one state of one depsgraph.

    The `earlier` copies lend their work. Of those that are not in `reshaped`, the meshes hold.
    """

    def __init__(
        self,
        depsgraph: Depsgraph,
        earlier: Mapping[Object, ObjectCopy],
        reshaped: Container[Object] | None = None,
        evaluation: Evaluation = Evaluation.VIEWPORT,
        proxies: Proxies = NO_PROXIES,
    ) -> None:
        self._depsgraph, self._evaluation, self._proxies = depsgraph, evaluation, proxies
        self._earlier, self._reshaped = earlier, reshaped
        self._prototypes = PrototypeReader(depsgraph, evaluation)
        self._counter = InstanceCounter(depsgraph)

    def read(self, owners: Collection[Object]) -> Steps[dict[Object, ObjectCopy]]:
        """An instancer that the depsgraph does not show is left out."""
        copies, instancers, evaluation = {}, {}, self._evaluation
        alike: dict[Hashable, tuple[Any, ...]] = {}  # all of a prototype but its object and name
        for owner, evaluated, matrix in self._evaluated(owners):
            yield
            key = None
            if (data := owner.data) and data.users > 1 and not evaluated.modifiers:
                key = _appearance(evaluated), owner.mode, materials_of(evaluated)
            if shared := alike.get(key):
                prototype = Prototype._make((owner, name_of(owner), *shared))
            elif not shows_only_itself(evaluated):
                instancers[owner] = evaluated
                continue
            elif found := self._read_alone(owner, evaluated):
                prototype = found
                if key:
                    alike[key] = found[2:]
            else:
                copies[owner] = ObjectCopy(evaluation)
                continue
            copies[owner] = ObjectCopy(evaluation, (prototype,), _ONLY_ROW, matrix, _NO_ID)
        if instancers:
            copies |= yield from self._read_instancers(instancers)
        yield
        return copies

    def moved(self, owners: Collection[Object]) -> Steps[dict[Object, ObjectCopy]]:
        """For scatters whose sources have at most moved with them. Leaves out those to be read."""
        groups, copies = defaultdict(list), {}
        for owner, evaluated, matrix in self._evaluated(owners):
            yield
            scatter = (copy := self._earlier[owner]).scatter
            if (
                scatter
                and not self._is_reshaped(owner)
                and display_of(evaluated) == scatter.display
                and (not scatter.placement or scatter.placement == self._placement(evaluated))
            ):
                groups[id(scatter.chains)].append((owner, copy, scatter, matrix))
        for group in groups.values():  # the instances of one collection share their chains
            yield
            matrices = np.concatenate([matrix for *_, matrix in group])
            placed_by_owner = placed_each(matrices, group[0][2].chains)
            # One that comes to rest must not keep the rows of all the others alive.
            apart = map(np.copy, placed_by_owner) if len(group) > 1 else placed_by_owner
            for (owner, copy, scatter, _), rows in zip(group, apart, strict=True):
                copies[owner] = ObjectCopy(*copy[:3], rows[scatter.with_faces], *copy[4:])
        return copies

    def _evaluated(self, owners: Collection[Object]) -> Iterator[tuple[Object, Object, Any]]:
        """Each with its evaluated object, and its matrix of shape (1, 4, 4)."""
        in_bulk = len(owners) >= FEWEST_READ_IN_BULK and not self._proxies.copies
        rows, objects, matrices = _layer_objects(self._depsgraph) if in_bulk else ({}, [], [])
        for owner in owners:
            if (row := rows.get(owner)) is not None:
                yield owner, objects[row], matrices[row]
            else:
                evaluated = self._proxies.evaluated(owner, self._depsgraph)
                yield owner, evaluated, matrix_of(evaluated)[None]

    def _placement(self, instancer: Object, is_new: bool = False) -> object:
        children = self._counter.descendants[instancer.original]
        if not is_new and any(map(self._is_reshaped, children)):
            return None
        return placement_of(instancer, [each.evaluated_get(self._depsgraph) for each in children])

    def _is_reshaped(self, original: Object) -> bool:
        return self._reshaped is None or original in self._reshaped

    def _read_alone(self, owner: Object, evaluated: Object) -> Prototype | None:
        copy = self._earlier.get(owner)
        earlier = copy.prototypes[0] if copy and copy.prototypes else None
        at = Occurrence.of(evaluated, owner)
        return self._prototypes.read(at, earlier, self._is_reshaped(owner))

    def _read_instancers(self, instancers: dict[Object, Object]) -> Steps[dict[Object, ObjectCopy]]:
        instanced = {}
        earlier: dict[tuple[Object, int], Prototype] = {}
        for owner, evaluated in instancers.items():
            yield
            instanced[owner] = self._counter.made_by(evaluated)
            if copy := self._earlier.get(owner):
                earlier.update(((owner, each.ordinal), each) for each in copy.prototypes)
        require_few_enough(each.total for each in instanced.values())
        found: dict[Object, list[Prototype | None]] = defaultdict(list)

        def visit(owner: Object, at: Occurrence) -> None:
            reshaped = self._is_reshaped(owner) or self._is_reshaped(at.original)
            found[owner].append(
                self._prototypes.read(at, earlier.get((owner, at.ordinal)), reshaped)
            )

        copies = {}
        by_owner = yield from find_instances(self._depsgraph, self._proxies, instancers, visit)
        for owner, rows in by_owner.items():
            yield
            copy = self._with_faces(found[owner], rows, instancers[owner])
            copies[owner] = copy._replace(sources=instanced[owner].sources)
        return copies

    def _with_faces(
        self, by_ordinal: list[Prototype | None], rows: Instances, instancer: Object
    ) -> ObjectCopy:
        prototypes, (index, matrices, ids, chains) = tuple(filter(None, by_ordinal)), rows
        kept: Any = slice(None)
        placement = None
        if len(prototypes) < len(by_ordinal):
            has_faces = np.array([each is not None for each in by_ordinal])
            kept = np.flatnonzero(has_faces[index])
            if len(kept) and kept[-1] - kept[0] < len(kept):  # as for all but the instancer itself
                kept = slice(kept[0], kept[-1] + 1)
            index = (np.cumsum(has_faces, dtype=np.int32) - 1)[index[kept]]
        if not chains and len(index) >= FEWEST_CHECKED_FOR_CHAINS and not self._evaluation:
            if not instances_children(instancer):
                chains = _flat_chains(instancer, matrices)
            elif placement := self._placement(instancer, is_new=True):
                own = int((ids[0] == _NO_ID).all())
                chain = chain_within(matrix_of(instancer), matrices[own:])
                chains = (Chain(own), chain) if chain else None
        scatter = Scatter(chains, kept, display_of(instancer), placement) if chains else None
        return ObjectCopy(
            self._evaluation, prototypes, index, matrices[kept], ids[kept], None, scatter
        )


def _flat_chains(instancer: Object, listed: NDArray[np.float32]) -> tuple[Chain, ...] | None:
    """If the matrices that Blender listed are just those of the instances that its nodes output."""
    transforms, matrix = local_transforms(instancer), matrix_of(instancer)
    if transforms is None or (own := len(listed) - len(transforms)) not in (0, 1):
        return None
    chains = Chain(own), Chain(len(transforms), (transforms.T.copy(),))
    # A zero scale would make any instances seem to agree.
    agrees = np.linalg.det(matrix) != 0 and np.array_equal(placed(matrix, chains), listed)
    return chains if agrees else None


def _layer_objects(depsgraph: Depsgraph) -> tuple[dict[Object, int], list[Object], Any]:
    """The view layer's own: each original's row, and by row the evaluated object and matrix."""
    objects = depsgraph.view_layer_eval.objects
    matrices = read(objects, "matrix_world", np.float32, 1, 4, 4).swapaxes(2, 3).copy()
    evaluated = objects.values()
    return {each.original: row for row, each in enumerate(evaluated)}, evaluated, matrices
