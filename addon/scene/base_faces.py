"""Traces faces through modifiers, back to the ones that the user can edit.

Blender does not expose its own map, so each base face gets two integer attributes and the stack
runs again. One holds index + 1, which leaves 0 for faces that have no source. The other is not
linear in the index, so it exposes a face whose attributes are the average of several.
"""

from collections.abc import Hashable
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Depsgraph, Mesh, Modifier, NodeTree, Object
from numpy.typing import NDArray

from .depsgraph.proxies import visible_copy
from .snapshot.mesh import (
    MeshCopy,
    Triangulation,
    converted_mesh,
    evaluated_mesh,
    read_face_attribute,
)

NUMBER, CHECK = "raypick_face_number", "raypick_face_check"
CHECK_PERIOD, CHECK_SCALE = 4093, 100  # the largest check fits 31 bits

_KEEP_FACES = {
    "ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DATA_TRANSFER",
    "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE",
    "MESH_DEFORM", "PARTICLE_SYSTEM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY",
    "SURFACE", "SURFACE_DEFORM", "UV_PROJECT", "UV_WARP", "VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX",
    "VERTEX_WEIGHT_PROXIMITY", "WARP", "WAVE", "WEIGHTED_NORMAL",
}  # fmt: skip
_COPY_OR_DIVIDE = {
    "SUBSURF",
    "MULTIRES",
    "MIRROR",
    "ARRAY",
    "SOLIDIFY",
    "TRIANGULATE",
    "EDGE_SPLIT",
}


def renumbering_modifiers(owner: Object, render: bool, editing: bool) -> list[Modifier]:
    return [
        each
        for each in owner.modifiers
        if each.type not in _KEEP_FACES and _is_on(each, render, editing)
    ]


def recipe_of(base: Mesh, renumbering: list[Modifier]) -> Hashable | None:
    """Two meshes with one recipe and the same triangles have the same base faces.

    None where that does not follow, as for a Mask that moves along a grid.
    """
    if not all(m.type in _COPY_OR_DIVIDE and not _bisects(m) for m in renumbering):
        return None
    return base.attributes.domain_size("FACE"), *(each.type for each in renumbering)


def trace_in_object_mode(original: Object, depsgraph: Depsgraph, target: MeshCopy) -> None:
    """Number the depsgraph's own copy of the mesh, which leaves the user's alone."""
    base, evaluated = original.data.evaluated_get(depsgraph), original.evaluated_get(depsgraph)
    if not base.is_evaluated:
        target.base_faces = target.no_faces
        return
    numbers = np.arange(1, len(base.polygons) + 1, dtype=np.int32)
    active = base.attributes.active_index
    try:
        _write(base, NUMBER, numbers)
        _write(base, CHECK, _check_of(numbers))
        with converted_mesh(evaluated, preserve_all_data_layers=True, depsgraph=depsgraph) as mesh:
            target.base_faces = _read_base_faces(mesh, target)
    finally:
        for name in (NUMBER, CHECK):
            if name in base.attributes:
                base.attributes.remove(base.attributes[name])
        if base.attributes.active_index != active:
            base.attributes.active_index = active


def add_numbered_copy(original: Object, collection: Collection, scratch: list[Any]) -> Object:
    """For Edit Mode, where an attribute on any copy of the mesh would land in the user's BMesh."""
    numbered = visible_copy(original, scratch)
    for modifier in list(numbered.modifiers):
        # Nothing can go above Multires, and Edit Mode does not run it.
        if modifier.type == "MULTIRES" or not _is_on(modifier, render=False, editing=True):
            numbered.modifiers.remove(modifier)
    modifier = numbered.modifiers.new(NUMBER, "NODES")
    modifier.node_group = _numbering_nodes(scratch)
    numbered.modifiers.move(numbered.modifiers.find(modifier.name), 0)
    collection.objects.link(numbered)
    return numbered


def trace_by_numbered_copy(numbered: Object, depsgraph: Depsgraph, target: MeshCopy) -> None:
    with evaluated_mesh(numbered.evaluated_get(depsgraph)) as traced:
        target.base_faces = _read_base_faces(traced, target)


def _bisects(modifier: Modifier) -> bool:
    return modifier.type == "MIRROR" and any(modifier.use_bisect_axis)


def _is_on(modifier: Modifier, render: bool, editing: bool) -> bool:
    if editing:  # then a render, too, runs the viewport's modifiers
        return bool(modifier.show_viewport and modifier.show_in_editmode)
    return bool(modifier.show_render if render else modifier.show_viewport)


def _check_of(numbers: NDArray[np.int32]) -> NDArray[np.int32]:
    return (numbers % CHECK_PERIOD) ** 2 * CHECK_SCALE


def _write(mesh: Mesh, name: str, values: NDArray[np.int32]) -> None:
    items = mesh.attributes.new(name, "INT", "FACE").data
    items.foreach_set("value", values)
    if len(values) and items[0].value != values[0]:  # `foreach_set` skips a linked mesh silently
        for item, value in zip(items, values.tolist(), strict=True):
            item.value = value


def _read_base_faces(traced: Mesh, target: MeshCopy) -> NDArray[np.int32]:
    numbers = read_face_attribute(traced, NUMBER, "INT")
    checks = read_face_attribute(traced, CHECK, "INT")
    if numbers is None or checks is None or not _has_same_faces(traced, target):
        return target.no_faces
    return np.where(checks == _check_of(numbers), numbers - 1, -1).take(target.faces)


def _has_same_faces(traced: Mesh, target: MeshCopy) -> bool:
    """Blender does not promise that a second run of the stack repeats the first."""
    same_count = len(traced.polygons) == target.faces[-1] + 1
    return same_count and np.array_equal(Triangulation(traced).vertices, target.geometry.triangles)


def _numbering_nodes(scratch: list[Any]) -> NodeTree:
    tree = bpy.data.node_groups.new(NUMBER, "GeometryNodeTree")
    scratch.append(tree)
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def add(kind: str, inputs: dict[Any, Any], **settings: str) -> Any:
        node = tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for socket, value in inputs.items():
            if isinstance(value, int | str):
                node.inputs[socket].default_value = value
            else:
                tree.links.new(value, node.inputs[socket])
        return next(iter(node.outputs), None)

    def compute(left: Any, operation: str, right: Any) -> Any:
        return add("FunctionNodeIntegerMath", {0: left, 1: right}, operation=operation)

    number = compute(add("GeometryNodeInputIndex", {}), "ADD", 1)
    remainder = compute(number, "MODULO", CHECK_PERIOD)
    check = compute(compute(remainder, "MULTIPLY", remainder), "MULTIPLY", CHECK_SCALE)
    geometry = add("NodeGroupInput", {})
    for name, value in ((NUMBER, number), (CHECK, check)):
        inputs = {"Geometry": geometry, "Name": name, "Value": value}
        geometry = add("GeometryNodeStoreNamedAttribute", inputs, data_type="INT", domain="FACE")
    add("NodeGroupOutput", {0: geometry})
    return tree
