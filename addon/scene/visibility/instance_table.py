"""Which geometry and materials each instance has: all of a World but the matrices."""

from collections.abc import Hashable, Iterable
from functools import cache, cached_property
from operator import attrgetter
from typing import TypeVar

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...core.geometry import Geometry
from ...core.swept_spheres.geometry import SweptSpheres
from ...core.world import World
from ..materials.material import MaterialCopy, Shading
from ..materials.material_table import MaterialTable
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot
from .rules import DisplayFlags

Mask = NDArray[np.bool_]
Key = TypeVar("Key")

surface_of = attrgetter("mesh", "materials", "hides_faces")  # all that a table takes of a prototype

# What becomes of a slot's faces.
TWO_SIDED, ONE_SIDED, DROPPED = range(3)


# A prototype is one piece, or two if only some of its materials cull back faces.
Piece = tuple[Geometry, bool]  # and whether it does


class InstanceTable:
    """Its arrays have a row for each instance of the World."""

    def __init__(
        self,
        snapshot: Snapshot,
        flags: list[DisplayFlags],
        shading: Shading,
        previous: "InstanceTable | None",
    ) -> None:
        self.flags, self.shading = flags, shading
        self._prototypes = snapshot.prototypes
        self._subsets: dict[Hashable, Geometry] = {}
        earlier = previous._subsets if previous else {}

        # Linked duplicates look alike, and thousands of meshes share a few sets of slots.
        looks, look_index = _numbered(zip(map(surface_of, self._prototypes), flags, strict=True))
        examples = dict(zip(look_index, self._prototypes, strict=True))
        assigned, slots_index = _numbered(materials for (_, materials, _), _ in looks)
        self.slots = list(map(shading.slots, assigned))
        fates_of = cache(self._fates)
        pieces: dict[Hashable, list[Piece]] = {}
        numbers: dict[Geometry, int] = {}
        geometry_index = np.full((len(looks), 2), -1, np.int32)
        cull_backfaces = np.zeros((len(looks), 2), bool)
        for look, ((mesh, _, may_hide), display) in enumerate(looks):
            hides = may_hide and DisplayFlags.HIDES_FACES in display
            key = mesh, hides, fates_of(slots_index[look], display)
            if key not in pieces:
                pieces[key] = self._split(examples[look], hides, key[2], earlier)
            for piece, (geometry, culls) in enumerate(pieces[key]):
                geometry_index[look, piece] = numbers.setdefault(geometry, len(numbers))
                cull_backfaces[look, piece] = culls

        by_row = np.array(look_index, np.intp)[snapshot.prototype_index]
        self.rows, piece_index = divmod(np.flatnonzero(geometry_index.take(by_row, axis=0) >= 0), 2)
        self.prototype_index, by_instance = snapshot.prototype_index[self.rows], by_row[self.rows]
        self.slots_index = np.array(slots_index, np.int32)[by_instance]
        self._has_each_row_once = len(self.rows) == len(by_row) and not piece_index.any()
        self._geometries = list(numbers)
        self._geometry_index = geometry_index[by_instance, piece_index]
        self._cull_backfaces = cull_backfaces[by_instance, piece_index]

    def world(self, snapshot: Snapshot) -> World:
        matrices = self.matrices(snapshot)
        return World(self._geometries, self._geometry_index, matrices, self._cull_backfaces)

    def matrices(self, snapshot: Snapshot) -> NDArray[np.float32]:
        return snapshot.matrices if self._has_each_row_once else snapshot.matrices[self.rows]

    def matches(self, other: "InstanceTable") -> bool:
        """Whether the two give the same World, but for the matrices."""
        return other is self or (
            self._geometries == other._geometries
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self._geometry_index, other._geometry_index)
            and np.array_equal(self._cull_backfaces, other._cull_backfaces)
        )

    @cached_property
    def in_front(self) -> Mask | None:
        return self._flagged(DisplayFlags.IN_FRONT)

    @cached_property
    def hidden_from_camera(self) -> Mask | None:
        return self._flagged(DisplayFlags.HIDDEN_FROM_CAMERA)

    @cached_property
    def materials(self) -> MaterialTable:
        return MaterialTable(self.slots, self.slots_index, self.shading)

    @cached_property
    def is_swept(self) -> Mask:
        """The instances of points and hair."""
        swept = [isinstance(each, SweptSpheres) for each in self._geometries]
        return np.array(swept, bool)[self._geometry_index]

    def of_objects(self, objects: frozenset[Object]) -> Mask:
        """The instances of these objects, and those that they make."""
        numbers, pairs = self._object_numbers
        named = np.zeros(len(numbers), bool)
        named[[numbers[each] for each in objects if each in numbers]] = True
        return named[pairs].any(axis=0)[self.prototype_index]

    @cached_property
    def _object_numbers(self) -> tuple[dict[Object | None, int], NDArray[np.intp]]:
        """With each prototype's object in one row, and its instancer in another."""
        both = [getattr(each, n) for n in ("object", "instancer") for each in self._prototypes]
        numbers, index = _numbered(both)
        return numbers, np.array(index, np.intp).reshape(2, -1)

    def _flagged(self, flag: DisplayFlags) -> Mask | None:
        """None if no instance is."""
        if not any(flag in each for each in set(self.flags)):
            return None
        return (np.array(self.flags, np.int32) & int(flag) != 0)[self.prototype_index]

    def _fates(self, slots_index: int, flags: DisplayFlags) -> tuple[int, ...]:
        """One for each slot, or one for all."""

        def fate(material: MaterialCopy) -> int:
            fog = DisplayFlags.HIDES_VOLUMES in flags and self.shading.surface(material).volume_only
            if fog or not flags:
                return DROPPED
            culls = DisplayFlags.CULLS_BY_MATERIAL in flags and material.culls_backfaces
            return ONE_SIDED if culls or DisplayFlags.CULLS_ALL in flags else TWO_SIDED

        fates = tuple(map(fate, self.slots[slots_index]))
        return fates if len(set(fates)) > 1 else fates[:1]

    def _split(
        self,
        prototype: Prototype,
        hides_faces: bool,
        fates: tuple[int, ...],
        earlier: dict[Hashable, Geometry],
    ) -> list[Piece]:
        mesh = prototype.mesh
        whole = mesh.unhidden_geometry if hides_faces else mesh.geometry
        if len(fates) == 1:
            return [] if fates[0] == DROPPED else [(whole, fates[0] == ONE_SIDED)]
        if mesh.kind:
            return [(whole, False)]
        by_triangle, pieces = np.array(fates, np.int8).take(mesh.materials, mode="clip"), []
        for fate in TWO_SIDED, ONE_SIDED:
            others = by_triangle != fate
            if others.all():
                continue
            geometry = whole
            if others.any():
                geometry, key = whole.without(others), (prototype.object, len(others), fate)
                if key in earlier:  # whose BVH can be kept or refitted
                    geometry = earlier[key].updated(geometry.positions, geometry.triangles)
                self._subsets[key] = geometry
            pieces.append((geometry, fate == ONE_SIDED))
        return pieces


def _numbered(keys: Iterable[Key]) -> tuple[dict[Key, int], list[int]]:
    """The distinct keys, numbered in order, and each key's number."""
    numbers: dict[Key, int] = {}
    return numbers, [numbers.setdefault(each, len(numbers)) for each in keys]
