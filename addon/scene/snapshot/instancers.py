"""What an object instances and how often, found without listing the instances."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Collection, Depsgraph, Object
from numpy.typing import NDArray

from ..depsgraph.view_layer import NO_SURFACE, instanced_descendants, instances_children
from .mesh import read

MOST_INSTANCES = 5_000_000


class Instanced(NamedTuple):
    total: float  # nested ones too; for particles, an estimate
    sources: frozenset[Object]  # hidden ones too


NOTHING = Instanced(0, frozenset())


class InstanceCounter:
    """For one state of one depsgraph."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self._depsgraph = depsgraph
        self._switch = "hide_render" if depsgraph.mode == "RENDER" else "hide_viewport"
        self._known: dict[Object | Collection, Instanced] = {}

    @cached_property
    def descendants(self) -> dict[Object, list[Object]]:
        return instanced_descendants()

    def made_by(self, evaluated: Object) -> Instanced:
        parts = (
            [(1.0, self._of_geometry(geometry))] if (geometry := nodes_output(evaluated)) else []
        )
        if evaluated.instance_type == "COLLECTION" and evaluated.instance_collection:
            parts.append((1, self._of(evaluated.instance_collection.original)))
        elif instances_children(evaluated):
            mesh = evaluated.data if evaluated.type == "MESH" else None
            domain = "POINT" if evaluated.instance_type == "VERTS" else "FACE"
            times = mesh.attributes.domain_size(domain) if mesh else 1
            parts += [(times, self._of(child)) for child in self.descendants[evaluated.original]]
        for system in evaluated.particle_systems:
            settings, times = system.settings.original, len(system.particles)
            times += len(system.child_particles)
            if settings.render_type == "OBJECT" and settings.instance_object:
                parts.append((times, self._of(settings.instance_object)))
            elif settings.render_type == "COLLECTION" and (group := settings.instance_collection):
                share = 1 if settings.use_whole_collection else max(len(group.all_objects), 1)
                parts.append((times / share, self._of(group)))
        return _sum(parts)

    def _of(self, source: Object | Collection) -> Instanced:
        """One instance of an original object or collection."""
        if source not in self._known:
            self._known[source] = NOTHING  # Blender, too, stops at a cycle
            if isinstance(source, Collection):
                members = source.all_objects
                found = _sum(
                    [(not getattr(each, self._switch), self._of(each)) for each in members]
                )
            else:
                found = self.made_by(source.evaluated_get(self._depsgraph))
                found = Instanced(found.total + 1, found.sources | {source})
            self._known[source] = found
        return self._known[source]

    def _of_geometry(self, geometry: Any) -> Instanced:
        points = geometry.instances_pointcloud()
        if points is None:
            return NOTHING
        references = geometry.instance_references()
        index = read(points.attributes[".reference_index"].data, "value", np.int32)
        parts = []
        for times, each in zip(np.bincount(index).tolist(), references, strict=False):
            if isinstance(each, Object | Collection):
                parts.append((times, self._of(each.original)))
            elif each is not None:
                parts += [(times, Instanced(1, frozenset())), (times, self._of_geometry(each))]
        return _sum(parts)


def shows_only_itself(evaluated: Object) -> bool:
    """Whether the depsgraph would list the object once, with no instances."""
    if evaluated.is_instancer or (evaluated.type != "MESH" and evaluated.type not in NO_SURFACE):
        return False
    if not evaluated.modifiers:
        return True
    geometry = nodes_output(evaluated)
    others = geometry and (geometry.instances_pointcloud(), geometry.curves, geometry.pointcloud)
    return not (
        evaluated.particle_systems or (others and (any(others) or evaluated.type != "MESH"))
    )


def collection_of(ob: Object) -> Collection | None:
    is_empty = ob.type == "EMPTY" and not ob.modifiers
    return ob.instance_collection if is_empty and ob.instance_type == "COLLECTION" else None


def local_transforms(evaluated: Object) -> NDArray[np.float32] | None:
    """Of the instances that the object's nodes output, transposed."""
    geometry = nodes_output(evaluated)
    points = geometry and geometry.instances_pointcloud()
    if points is None:
        return None
    return read(points.attributes["instance_transform"].data, "value", np.float32, 4, 4)


def require_few_enough(totals: Iterable[float]) -> None:
    if (total := sum(totals)) > MOST_INSTANCES:
        raise RuntimeError(
            f"the scene has {total:,.0f} instances, over the limit of {MOST_INSTANCES:,}"
        )


def nodes_output(evaluated: Object) -> Any:
    has_nodes = any(each.type == "NODES" for each in evaluated.modifiers)
    return geometry_of(evaluated) if has_nodes else None


def geometry_of(evaluated: Object) -> Any:
    try:
        return evaluated.evaluated_geometry() if evaluated.is_evaluated else None
    except TypeError:  # it is hidden, so Blender has skipped its geometry
        return None


def _sum(parts: Sequence[tuple[float, Instanced]]) -> Instanced:
    sources = [each.sources for _, each in parts]
    shared = sources[0] if len(sources) == 1 else frozenset().union(*sources)
    return Instanced(sum(times * each.total for times, each in parts), shared)
