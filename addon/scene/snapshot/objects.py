"""Copies what each view layer object shows: its own surface and its instances."""

from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from numpy.typing import NDArray

from ..depsgraph.private_depsgraph import Evaluation
from ..depsgraph.proxies import NO_PROXIES, Proxies
from ..names import name_of
from ..steps import Steps
from .instancers import InstanceCounter, local_transforms, require_few_enough, shows_only_itself
from .instances import ID_LEVELS, Instances, Occurrence, list_instances
from .mesh import Indices, read
from .prototypes import Prototype, PrototypeReader, display_of, materials_of

FEWEST_MOVED_AS_ARRAY = 1000
FEWEST_READ_IN_BULK = 500

_ONLY_ROW, _NO_ID = np.zeros(1, np.int32), np.full((1, ID_LEVELS), -1, np.int32)

# With its materials and mode, this decides the prototype of an object without modifiers.
_appearance = attrgetter("data", "is_instancer", "display_type", "visible_camera", "show_in_front")


class Scatter(NamedTuple):
    """Instances from nodes, not nested, which can follow their instancer without being listed."""

    transforms: NDArray[np.float32]  # local, of the last rows, indexed [row, column, instance]
    display: Hashable

    def matrices(self, instancer: Object, count: int) -> NDArray[np.float32]:
        matrix, (a, b, c, d) = _matrix_of(instancer), self.transforms
        matrices, own_rows = np.empty((4, 4, count), np.float32), count - a.shape[1]
        matrices[..., :own_rows] = matrix[..., None]
        for row, (x, y, z, w) in zip(matrices, matrix, strict=True):
            np.add(x * a + y * b, z * c + w * d, out=row[:, own_rows:])  # rounds as Blender does
        return matrices.transpose(2, 0, 1)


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

    def read(self, owners: Collection[Object]) -> Steps[dict[Object, ObjectCopy]]:
        """An instancer that the depsgraph does not show is left out."""
        copies, instancers, evaluation = {}, {}, self._evaluation
        in_bulk = len(owners) >= FEWEST_READ_IN_BULK and not self._proxies.copies
        rows, objects, matrices = _layer_objects(self._depsgraph) if in_bulk else ({}, [], [])
        alike: dict[Hashable, tuple[Any, ...]] = {}  # all of a prototype but its object and name
        for owner in owners:
            yield
            if (row := rows.get(owner)) is not None:
                evaluated, matrix = objects[row], matrices[row]
            else:
                evaluated = self._proxies.evaluated(owner, self._depsgraph)
                matrix = _matrix_of(evaluated)[None]
            key = None
            if not evaluated.modifiers:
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
            yield
            copies |= self._read_instancers(instancers)
        yield
        return copies

    def moved(self, owner: Object) -> ObjectCopy | None:
        """For an instancer with unchanged sources; None if it has to be read."""
        copy = self._earlier[owner]
        if copy.scatter is None or self._is_reshaped(owner):
            return None
        evaluated = owner.evaluated_get(self._depsgraph)
        if display_of(evaluated) != copy.scatter.display:
            return None
        return copy._replace(matrices=copy.scatter.matrices(evaluated, len(copy.matrices)))

    def _is_reshaped(self, original: Object) -> bool:
        return self._reshaped is None or original in self._reshaped

    def _read_alone(self, owner: Object, evaluated: Object) -> Prototype | None:
        copy = self._earlier.get(owner)
        earlier = copy.prototypes[0] if copy and copy.prototypes else None
        at = Occurrence.of(evaluated, owner)
        return self._prototypes.read(at, earlier, self._is_reshaped(owner))

    def _read_instancers(self, instancers: dict[Object, Object]) -> dict[Object, ObjectCopy]:
        counter = InstanceCounter(self._depsgraph)
        instanced = {owner: counter.made_by(evaluated) for owner, evaluated in instancers.items()}
        require_few_enough(each.total for each in instanced.values())
        earlier = {
            (owner, each.ordinal): each
            for owner in instancers
            if owner in self._earlier
            for each in self._earlier[owner].prototypes
        }
        found: dict[Object, list[Prototype | None]] = defaultdict(list)

        def visit(owner: Object, at: Occurrence) -> None:
            reshaped = self._is_reshaped(owner) or self._is_reshaped(at.original)
            found[owner].append(
                self._prototypes.read(at, earlier.get((owner, at.ordinal)), reshaped)
            )

        copies = {}
        for owner, rows in list_instances(
            self._depsgraph, self._proxies, instancers, visit
        ).items():
            copy = self._with_faces(found[owner], rows, instanced[owner].sources)
            if len(copy.matrices) >= FEWEST_MOVED_AS_ARRAY and not self._evaluation:
                copy = _as_scatter(copy, instancers[owner])
            copies[owner] = copy
        return copies

    def _with_faces(
        self, by_ordinal: list[Prototype | None], rows: Instances, sources: frozenset[Object]
    ) -> ObjectCopy:
        prototypes = tuple(filter(None, by_ordinal))
        if len(prototypes) < len(by_ordinal):
            has_faces = np.array([each is not None for each in by_ordinal])
            index, kept = np.cumsum(has_faces, dtype=np.int32) - 1, has_faces[rows.ordinals]
            rows = Instances(index[rows.ordinals[kept]], rows.matrices[kept], rows.ids[kept])
        return ObjectCopy(self._evaluation, prototypes, *rows, sources)


def _as_scatter(copy: ObjectCopy, instancer: Object) -> ObjectCopy:
    transforms, count = local_transforms(instancer), len(copy.matrices)
    if transforms is None or count - len(transforms) not in (0, 1):
        return copy
    scatter = Scatter(np.ascontiguousarray(transforms.T), display_of(instancer))
    # A zero scale would make any instances seem to agree.
    has_volume = np.linalg.det(_matrix_of(instancer)) != 0
    agrees = has_volume and np.array_equal(scatter.matrices(instancer, count), copy.matrices)
    return copy._replace(scatter=scatter) if agrees else copy


def _matrix_of(evaluated: Object) -> NDArray[np.float32]:
    """NumPy takes ten times as long over a Matrix."""
    transposed = np.empty((4, 4), np.float32)
    evaluated.path_resolve("matrix_world", False).foreach_get(transposed.ravel())
    return transposed.T


def _layer_objects(depsgraph: Depsgraph) -> tuple[dict[Object, int], list[Object], Any]:
    """The view layer's own: each original's row, and by row the evaluated object and matrix."""
    objects = depsgraph.view_layer_eval.objects
    matrices = read(objects, "matrix_world", np.float32, 1, 4, 4).swapaxes(2, 3).copy()
    evaluated = objects.values()
    return {each.original: row for row, each in enumerate(evaluated)}, evaluated, matrices
