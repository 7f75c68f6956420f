"""Which geometry and materials each instance has: all of a World but the matrices."""

from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...core.geometry import Geometry
from ...core.swept_spheres.geometry import SweptSpheres
from ...core.world import World
from ..materials.material import MaterialCopy, Shading, Slots
from ..materials.material_table import MaterialTable
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot
from .rules import DisplayFlags

Mask = NDArray[np.bool_]

# What becomes of a slot's faces.
TWO_SIDED, ONE_SIDED, DROPPED = range(3)


class Piece(NamedTuple):
    """A prototype is one piece, or two if only some of its materials cull back faces."""

    geometry: Geometry
    culls_backfaces: bool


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

        # Thousands of prototypes share a few sets of slots, and linked duplicates a mesh too.
        slot_numbers: dict[Slots, int] = {}
        slots_index = [
            slot_numbers.setdefault(p.materials, len(slot_numbers)) for p in self._prototypes
        ]
        self.slots = list(map(shading.slots, slot_numbers))
        fates = {each: self._fates(*each) for each in set(zip(slots_index, flags, strict=True))}
        pieces: dict[Hashable, list[Piece]] = {}
        numbers: dict[Geometry, int] = {}
        geometry_index = np.full((2, len(flags)), -1, np.int32)
        cull_backfaces = np.zeros((2, len(flags)), bool)
        for index, prototype in enumerate(self._prototypes):
            hides = prototype.hides_faces and DisplayFlags.HIDES_FACES in flags[index]
            key = prototype.mesh, hides, fates[slots_index[index], flags[index]]
            if key not in pieces:
                pieces[key] = self._split(prototype, hides, key[2], earlier)
            for piece, (geometry, culls) in enumerate(pieces[key]):
                geometry_index[piece, index] = numbers.setdefault(geometry, len(numbers))
                cull_backfaces[piece, index] = culls

        self.rows, piece_index = np.nonzero(geometry_index[:, snapshot.prototype_index].T >= 0)
        self.prototype_index = snapshot.prototype_index[self.rows]
        self.slots_index = np.array(slots_index, np.int32)[self.prototype_index]
        self._geometries = list(numbers)
        self._geometry_index = geometry_index[piece_index, self.prototype_index]
        self._cull_backfaces = cull_backfaces[piece_index, self.prototype_index]

    def world(self, snapshot: Snapshot) -> World:
        matrices = snapshot.matrices[self.rows]
        return World(self._geometries, self._geometry_index, matrices, self._cull_backfaces)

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
        numbers, sources, instancers = self._object_numbers
        named = np.zeros(len(numbers), bool)
        named[[numbers[each] for each in objects if each in numbers]] = True
        return (named[sources] | named[instancers])[self.prototype_index]

    @cached_property
    def _object_numbers(
        self,
    ) -> tuple[dict[Object | None, int], NDArray[np.intp], NDArray[np.intp]]:
        numbers: dict[Object | None, int] = {}
        sources = [numbers.setdefault(each.object, len(numbers)) for each in self._prototypes]
        instancers = [numbers.setdefault(each.instancer, len(numbers)) for each in self._prototypes]
        return numbers, np.array(sources, np.intp), np.array(instancers, np.intp)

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
            return [] if fates[0] == DROPPED else [Piece(whole, fates[0] == ONE_SIDED)]
        if mesh.kind:
            return [Piece(whole, False)]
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
            pieces.append(Piece(geometry, fate == ONE_SIDED))
        return pieces
