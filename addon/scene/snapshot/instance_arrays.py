"""Works out an instancer's instances as arrays, from its nodes' output or its collection.

Blender's own listing goes through every instance of the scene, one at a time. The products and
the persistent ids here are the same as there, and any rarer kind of instancer is left to it.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Collection, Depsgraph, Mesh, Object

from ..depsgraph.proxies import NO_PROXIES, Proxies
from ..steps import Steps
from .instancers import nodes_output, shows_only_itself
from .instances import ID_LEVELS, UNUSED_LEVEL, Instances, Occurrence, Visit, list_instances
from .mesh import Indices, read
from .transforms import IDENTITY, Chain, Transforms, matrix_of, placed, product

# Blender hands out each mesh of a geometry as a copy, which other instancers cannot share.
FEWEST_OF_OWN_MESHES = 1000

_FIRST = np.zeros(1, np.int32)
_TESSELLATED = {("CURVE", "NONE"), ("FONT", "NONE"), ("SURFACE", "NONE")}


class UnusualInstancerError(Exception):
    """Only Blender's listing can tell its instances."""


class Block(NamedTuple):
    """Instances that are nested alike. An array with one entry stands for all of them."""

    sources: list[Object | Mesh]  # evaluated
    source_index: Indices
    transforms: tuple[Transforms, ...] = ()  # outermost first
    ids: tuple[Indices, ...] = ()  # innermost first

    def within(self, transforms: Transforms, *ids: Indices) -> "Block":
        """All of it at each of these transforms."""
        size, times = len(self.source_index), transforms.shape[2]

        def outer(array: Any) -> Any:
            return array.repeat(size, axis=-1) if size > 1 and array.shape[-1] > 1 else array

        def inner(array: Any) -> Any:
            return np.tile(array, times) if array.shape[-1] > 1 else array

        if len(self.ids) + len(ids) >= ID_LEVELS:
            raise UnusualInstancerError
        changes = transforms.shape != IDENTITY.shape or (transforms != IDENTITY).any()
        chain = *[outer(transforms)] * bool(changes), *map(inner, self.transforms)
        levels = *map(inner, self.ids), *map(outer, ids)
        return Block(self.sources, np.tile(self.source_index, times), chain, levels)


def find_instances(
    depsgraph: Depsgraph, proxies: Proxies, instancers: Mapping[Object, Object], visit: Visit
) -> Steps[dict[Object, Instances]]:
    """As `list_instances`, but for the order of rows. `instancers` leads to evaluated objects."""
    found, arrays = {}, _InstanceArrays(depsgraph)
    for owner, evaluated in instancers.items() if proxies is NO_PROXIES else ():
        yield
        with suppress(UnusualInstancerError):
            found[owner] = arrays.instances(owner, evaluated, visit)
    if rest := instancers.keys() - found.keys():
        yield
        found |= list_instances(depsgraph, proxies, rest, visit)
    return found


class _InstanceArrays:
    """For one state of the user's depsgraph."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self._depsgraph = depsgraph
        self._collections: dict[Collection, tuple[Transforms, Block, Indices]] = {}
        self._geometries: list[Any] = []  # they own their meshes, whose addresses must stay apart

    def instances(self, owner: Object, evaluated: Object, visit: Visit) -> Instances:
        blocks = self._blocks(owner, evaluated)
        ordinals: dict[Object | Mesh, int] = {}
        indices = [
            np.array(
                [ordinals.setdefault(each, len(ordinals)) for each in block.sources], np.int32
            )[block.source_index]
            for block in blocks
        ]
        ids = np.full((sum(map(len, indices)), ID_LEVELS), UNUSED_LEVEL, np.int32)
        has_meshes = any(isinstance(each, Mesh) for each in ordinals)
        if has_meshes and any(slot.link == "OBJECT" for slot in evaluated.material_slots):
            raise UnusualInstancerError
        if has_meshes and evaluated.type == "MESH" and len(ids) < FEWEST_OF_OWN_MESHES:
            raise UnusualInstancerError
        start = 0
        for block in blocks:
            rows = ids[start : (start := start + len(block.source_index))]
            for level, column in enumerate(block.ids):
                rows[:, level] = column
            if not block.ids:
                rows[:] = -1

        for source, ordinal in ordinals.items():
            if source == evaluated:
                at = Occurrence.of(evaluated, owner)
            elif isinstance(source, Object):
                at = Occurrence(source, source, evaluated, source.original, owner, ordinal)
            else:
                instancer = owner if evaluated.type == "MESH" else None
                at = Occurrence(
                    evaluated, evaluated, evaluated, owner, instancer, ordinal, mesh=source
                )
            visit(owner, at)
        chains = tuple(Chain(len(each.source_index), each.transforms) for each in blocks)
        matrices = placed(matrix_of(evaluated), chains)
        return Instances(np.concatenate([_FIRST[:0], *indices]), matrices, ids, chains)

    def _blocks(self, owner: Object, evaluated: Object) -> list[Block]:
        kind, shows_itself = (
            (evaluated.type, evaluated.instance_type),
            evaluated.show_instancer_for_viewport,
        )
        geometry = nodes_output(evaluated)
        if evaluated.particle_systems or not (shows_itself or owner.visible_get()):
            raise UnusualInstancerError
        if kind == ("MESH", "NONE") and geometry:
            return [Block([evaluated], _FIRST)] * shows_itself + self._instanced_by(geometry)
        if kind == ("EMPTY", "COLLECTION") and evaluated.instance_collection and not geometry:
            offset, members, places = self._members(evaluated.instance_collection)
            return [members._replace(ids=(places,)).within(offset)]
        if kind in _TESSELLATED and owner.mode == "OBJECT" and not geometry:
            self._geometries.append(geometry := evaluated.evaluated_geometry())
            if geometry.instances_pointcloud() is None:
                return [Block([mesh], _FIRST)] if (mesh := geometry.mesh) else []
        raise UnusualInstancerError

    def _instanced_by(self, geometry: Any, *ids: Indices) -> list[Block]:
        """`ids` go outside the instances' own."""
        self._geometries.append(geometry)
        if geometry.curves or geometry.pointcloud or geometry.volume or geometry.grease_pencil:
            raise UnusualInstancerError
        if not (points := geometry.instances_pointcloud()):
            return []
        attributes, blocks = points.attributes, []
        index = read(attributes[".reference_index"].data, "value", np.int32)
        transforms, own_ids = (
            read(attributes["instance_transform"].data, "value", np.float32, 4, 4),
            _ids_of(points),
        )
        order = np.argsort(index, kind="stable")
        groups = np.split(order, np.bincount(index).cumsum()[:-1])
        for reference, rows in zip(geometry.instance_references(), groups, strict=False):
            if reference is not None and len(rows):
                blocks += self._placed(
                    reference, transforms.take(rows, axis=0).T.copy(), (own_ids[rows], *ids)
                )
        return blocks

    def _placed(
        self, reference: Any, transforms: Transforms, ids: tuple[Indices, ...]
    ) -> list[Block]:
        if isinstance(reference, Object):
            inner = [Block([self._source(reference)], _FIRST)]
        elif isinstance(reference, Collection):
            offset, members, _ = self._members(reference.original.evaluated_get(self._depsgraph))
            inner, transforms = (
                [members._replace(ids=(2 * members.source_index,))],
                product(transforms, offset),
            )
        elif mesh := reference.mesh:
            if mesh.is_editmode:
                raise UnusualInstancerError
            inner = [
                Block([mesh], _FIRST, (), (_FIRST,)),
                *self._instanced_by(reference, _FIRST + 1),
            ]
        else:
            inner = self._instanced_by(reference)
        return [each.within(transforms, *ids) for each in inner]

    def _members(self, collection: Collection) -> tuple[Transforms, Block, Indices]:
        """Its offset, the objects that viewports show, and their places among all its objects."""
        if collection not in self._collections:
            if any(each.hide_viewport for each in (collection, *collection.children_recursive)):
                raise UnusualInstancerError
            shown = {
                i: self._source(ob)
                for i, ob in enumerate(collection.all_objects)
                if not ob.hide_viewport
            }
            matrices = np.array([matrix_of(each) for each in shown.values()], np.float32).reshape(
                -1, 4, 4
            )
            index, offset = np.arange(len(shown), dtype=np.int32), IDENTITY.copy()
            offset[:3, 3, 0] -= collection.instance_offset
            members = Block(list(shown.values()), index, (matrices.transpose(1, 2, 0),))
            self._collections[collection] = offset, members, np.array(list(shown), np.int32)
        return self._collections[collection]

    def _source(self, ob: Object) -> Object:
        source = ob.original.evaluated_get(self._depsgraph)
        if not (
            source.is_evaluated and source.show_instancer_for_viewport and shows_only_itself(source)
        ):
            raise UnusualInstancerError
        return source


def _ids_of(points: Any) -> Indices:
    ids = points.attributes.get("id")
    if ids is None:
        return np.arange(len(points.points), dtype=np.int32)
    if ids.data_type == "INT":
        values = read(ids.data, "value", np.int32)
        if np.diff(np.sort(values)).all():  # or Blender replaces the repeats with random numbers
            return values
    raise UnusualInstancerError
