"""A mesh's vertex groups, which Blender names only on objects and has no array of."""

import bpy
import numpy as np
from bpy.types import BlendData, Mesh, Object
from numpy.typing import NDArray

from .depsgraph.preconditions import is_data_writable
from .depsgraph.scratch import editing, evaluate_alone, scratch_copy, scratch_data
from .depsgraph.scratch_nodes import ScratchNodes
from .names import name_of
from .snapshot.mesh import read
from .snapshot.prototypes import Prototype

MOST_VERTICES_LOOPED = 1000  # which takes as long as setting nodes up


def group_names(prototype: Prototype, evaluated: Object, mesh: Mesh) -> list[str]:
    if prototype.has_base_mesh or evaluated.data == mesh:
        return list(map(name_of, evaluated.vertex_groups))
    if not is_data_writable():
        return _listed_names(prototype, evaluated)
    with scratch_data() as scratch, editing(scratch):
        return list(map(name_of, _object_with(mesh, scratch).vertex_groups))


def read_weights(mesh: Mesh, group: int) -> NDArray[np.float32]:
    """Shape (V, 1)."""
    if len(mesh.vertices) > MOST_VERTICES_LOOPED and is_data_writable():
        return _through_nodes(mesh, group)
    weights = [sum(each.weight for each in v.groups if each.group == group) for v in mesh.vertices]
    return np.array(weights, np.float32).reshape(-1, 1)


def _listed_names(prototype: Prototype, instancer: Object) -> list[str]:
    """Slow among many instances, but Blender lends each of them an object."""
    seen = set()
    for instance in bpy.context.view_layer.depsgraph.object_instances:
        if instance.parent == instancer and (shown := instance.object).data not in seen:
            seen.add(shown.data)
            if shown.type == "MESH" and prototype.mesh.is_copy_of(shown.data):
                return list(map(name_of, shown.vertex_groups))
    return []


def _through_nodes(mesh: Mesh, group: int) -> NDArray[np.float32]:
    with scratch_data() as scratch:
        with editing(scratch):
            holder, nodes = _object_with(mesh, scratch), ScratchNodes(scratch)
            holder.vertex_groups[group].name = "raypick_group"  # its own may not be UTF-8
            weight = nodes.add("GeometryNodeInputNamedAttribute", {"Name": "raypick_group"})
            nodes.store("FLOAT", [("POINT", "raypick_weight", weight)])
            nodes.run_first_on(holder)
        stored = holder.evaluated_get(evaluate_alone(holder, scratch)).data
        return read(stored.attributes["raypick_weight"].data, "value", np.float32, 1)


def _object_with(mesh: Mesh, scratch: BlendData) -> Object:
    copy = scratch_copy(mesh)
    copy.materials.clear()
    return scratch.objects.new("Ray Pick", copy)
