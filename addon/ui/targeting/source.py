"""The object that an instance is of."""

import bpy
from bpy.types import Object

from ...results.hit import Hit
from ...scene.snapshot.mesh import MeshCopy, evaluated_mesh


def source_of(hit: Hit) -> Object | None:
    """Where Object Info hands on bare geometry, Blender does not say whose it is."""
    if hit.instancer is None or hit.object != hit.instancer:
        return hit.instancer and hit.object
    mesh, key = hit._mesh(), ("source", hit.instancer)
    if not isinstance(mesh, MeshCopy):
        return None
    if key not in mesh.later_reads:
        matches = [each for each in _used_by_nodes(hit.instancer) if _shows(each, mesh)]
        mesh.later_reads[key] = matches[0] if len(matches) == 1 else None
    return mesh.later_reads[key]


def _used_by_nodes(instancer: Object) -> list[Object]:
    trees = [each.node_group for each in instancer.modifiers if each.type == "NODES"]
    groups = bpy.data.node_groups
    used = {instancer, *(g for g in groups for tree in trees if tree and tree.contains_tree(g))}
    users = bpy.data.user_map(key_types={"OBJECT"}, value_types={"OBJECT", "NODETREE"})
    return [each for each in users if each.type == "MESH" and users[each] & used]


def _shows(candidate: Object, mesh: MeshCopy) -> bool:
    with evaluated_mesh(candidate.evaluated_get(bpy.context.view_layer.depsgraph)) as shown:
        return mesh.is_copy_of(shown)
