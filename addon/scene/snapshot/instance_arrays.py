"""Works out an instancer's instances as arrays, from its nodes' output or its collection.

Blender's own listing goes through every instance of the scene, one at a time. The products and
the persistent ids here are the same as there, and any rarer kind of instancer is left to it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from bpy.types import Collection, Depsgraph, Mesh, Object

from ..depsgraph.proxies import NO_PROXIES, Proxies
from ..depsgraph.view_layer import instances_children
from ..steps import Steps
from .blocks import FIRST, Block, Layout
from .instance_check import confirmed
from .instancers import collection_of, geometry_of, nodes_output, shows_only_itself
from .instances import ID_LEVELS, Instances, Occurrence, Visit, list_instances
from .mesh import Indices, read
from .transforms import IDENTITY, Transforms, matrix_of, placed, product
from .unique_ids import unique_ids

# Blender hands out each mesh of a geometry as a copy, which other instancers cannot share.
FEWEST_OF_OWN_MESHES = 1000


class UnusualInstancerError(Exception):
    """Only Blender's listing can tell its instances."""


def find_instances(
    depsgraph: Depsgraph, proxies: Proxies, instancers: Mapping[Object, Object], visit: Visit
) -> Steps[dict[Object, Instances]]:
    """As `list_instances`, but for the order of rows. `instancers` leads to evaluated objects."""
    found, layouts, arrays = {}, {}, _InstanceArrays(depsgraph)
    for owner, evaluated in instancers.items() if proxies is NO_PROXIES else ():
        yield
        with suppress(UnusualInstancerError):
            layouts[evaluated] = arrays.layout(owner, evaluated)
    yield
    for evaluated in confirmed(depsgraph, layouts):
        yield
        owner, layout = evaluated.original, layouts[evaluated]
        _visit_sources(owner, evaluated, layout, visit)
        matrices = placed(matrix_of(evaluated), layout.chains)
        found[owner] = Instances(layout.source_index, matrices, layout.ids, layout.chains)
    if rest := instancers.keys() - found.keys():
        yield
        found |= yield from list_instances(depsgraph, proxies, rest, visit)
    return found


def revisit_stand_ins(depsgraph: Depsgraph, owners: Iterable[Object], visit: Visit) -> None:
    """For owners whose occurrences had negative ordinals, which Blender's listing never gives."""
    arrays = _InstanceArrays(depsgraph, needs_ids=False)
    for owner in owners:
        evaluated = owner.evaluated_get(depsgraph)
        with suppress(UnusualInstancerError):
            _visit_sources(owner, evaluated, arrays.layout(owner, evaluated), visit)


def _visit_sources(owner: Object, evaluated: Object, layout: Layout, visit: Visit) -> None:
    for ordinal, source in enumerate(layout.sources):
        if source == evaluated:
            at = Occurrence.of(evaluated, owner)
        elif isinstance(source, Object):
            at = Occurrence(source, source, evaluated, source.original, owner, ordinal)
        else:
            instancer = owner if evaluated.type == "MESH" else None
            at = Occurrence.of(evaluated, owner)
            at = at._replace(instancer=instancer, ordinal=~ordinal, mesh=source)
        visit(owner, at)


class _InstanceArrays:
    """For one state of the user's depsgraph. Objects and collections are evaluated ones."""

    def __init__(self, depsgraph: Depsgraph, needs_ids: bool = True) -> None:
        self._depsgraph, self._needs_ids = depsgraph, needs_ids
        self._layouts: dict[Collection, Layout | None] = {}  # None if it is unusual
        self._geometries: list[Any] = []  # they own their meshes, whose addresses must stay apart

    def layout(self, owner: Object, evaluated: Object) -> Layout:
        _require(evaluated.show_instancer_for_viewport or owner.visible_get())
        collection = collection_of(evaluated)
        return self._of_collection(collection) if collection else self._of_geometry(evaluated)

    def _of_collection(self, collection: Collection) -> Layout:
        if collection not in self._layouts:
            self._layouts[collection], offset = None, _offset_of(collection)
            members = self._members(collection, 0)
            self._layouts[collection] = Layout.of([each.within(offset) for each in members])
        if (layout := self._layouts[collection]) is None:
            raise UnusualInstancerError
        return layout

    def _of_geometry(self, evaluated: Object) -> Layout:
        _require(evaluated.instance_type == "NONE" and not evaluated.particle_systems)
        if geometry := nodes_output(evaluated):
            _require(evaluated.type == "MESH")
            own = [Block([evaluated])] if evaluated.show_instancer_for_viewport else []
            layout = Layout.of(own + self._instanced_by(geometry, 0))
        else:
            _require(evaluated.type in ("CURVE", "FONT", "SURFACE") and evaluated.mode == "OBJECT")
            self._geometries.append(geometry := geometry_of(evaluated))
            _require(geometry and geometry.instances_pointcloud() is None)
            layout = Layout.of([Block([mesh])] if (mesh := geometry.mesh) else [])
        if any(isinstance(each, Mesh) for each in layout.sources):
            _require(all(slot.link == "DATA" for slot in evaluated.material_slots))
            _require(evaluated.type != "MESH" or len(layout.ids) >= FEWEST_OF_OWN_MESHES)
        return layout

    def _instanced_by(self, geometry: Any, depth: int, *ids: Indices) -> list[Block]:
        """`ids` go outside the instances' own, and `depth` counts the levels outside those."""
        self._geometries.append(geometry)
        others = geometry.curves, geometry.pointcloud, geometry.volume, geometry.grease_pencil
        _require(not any(others) and (depth := depth + len(ids) + 1) < ID_LEVELS - 1)
        if not (points := geometry.instances_pointcloud()):
            return []
        attributes, blocks = points.attributes, []
        index = read(attributes[".reference_index"].data, "value", np.int32)
        if (own_ids := unique_ids(points, self._depsgraph) if self._needs_ids else index) is None:
            raise UnusualInstancerError
        transposed = read(attributes["instance_transform"].data, "value", np.float32, 4, 4)
        groups = np.split(np.argsort(index, kind="stable"), np.bincount(index).cumsum()[:-1])
        for reference, rows in zip(geometry.instance_references(), groups, strict=False):
            if reference is not None and len(rows):
                transforms = transposed.take(rows, axis=0).T.copy()
                if isinstance(reference, Collection):
                    transforms = product(transforms, _offset_of(self._evaluated(reference)))
                inner = self._referred_to(reference, depth)
                blocks += [each.within(transforms, own_ids[rows], *ids) for each in inner]
        return blocks

    def _referred_to(self, reference: Any, depth: int) -> list[Block]:
        if isinstance(reference, Object):
            return [Block([_plain(self._evaluated(reference))])]
        if isinstance(reference, Collection):
            return self._members(self._evaluated(reference), depth, by_nodes=True)
        if not (mesh := reference.mesh):
            return self._instanced_by(reference, depth)
        _require(not mesh.is_editmode)
        return [Block([mesh], ids=(FIRST,)), *self._instanced_by(reference, depth, FIRST + 1)]

    def _members(self, collection: Collection, depth: int, by_nodes: bool = False) -> list[Block]:
        """The first block has its plain objects, and the others what its empties instance."""
        _require(depth < ID_LEVELS - 1)
        _require(not any(c.hide_viewport for c in (collection, *collection.children_recursive)))
        shown = {id_: ob for id_, ob in enumerate(collection.all_objects) if not ob.hide_viewport}
        if by_nodes:  # which give each shown object two ids, the second for what it instances
            shown = dict(zip(count(0, 2), shown.values()))
        by_instanced: dict[Collection | None, dict[int, Object]] = defaultdict(dict)
        for id_, member in shown.items():
            by_instanced[collection_of(member)][id_] = member
        plain = by_instanced.pop(None, {})
        index, ids = np.arange(len(plain), dtype=np.int32), np.array(list(plain), np.int32)
        sources = list(map(_plain, plain.values()))
        blocks = [Block(sources, index, (_transforms_of(sources),), (ids,))]
        for inner, empties in by_instanced.items():
            spaces = product(_transforms_of(empties.values()), _offset_of(inner))
            ids = np.array(list(empties), np.int32) + by_nodes
            first, *deeper = (each.within(spaces, ids) for each in self._members(inner, depth + 1))
            # Blender places an object in the innermost instance before it applies the outer ones.
            blocks += [first._replace(transforms=(reduce(product, first.transforms),)), *deeper]
        return blocks

    def _evaluated(self, data: Any) -> Any:
        return data.original.evaluated_get(self._depsgraph)


def _require(is_usual: bool) -> None:
    if not is_usual:
        raise UnusualInstancerError


def _plain(source: Object) -> Object:
    _require(source.is_evaluated and source.show_instancer_for_viewport)
    _require(shows_only_itself(source))
    _require(not (source.parent and instances_children(source.parent)))  # Blender hides it
    return source


def _transforms_of(objects: Iterable[Object]) -> Transforms:
    return np.array(list(map(matrix_of, objects)), np.float32).reshape(-1, 4, 4).transpose(1, 2, 0)


def _offset_of(collection: Collection) -> Transforms:
    offset = IDENTITY.copy()
    offset[:3, 3, 0] -= collection.instance_offset
    return offset
