"""Making the data that the scenes consist of."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Node, NodeTree, Object

from . import shapes


def new_mesh(shape: shapes.Shape, name: str = "Mesh") -> Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(shape.positions))
    mesh.loops.add(shape.faces.size)
    mesh.polygons.add(len(shape.faces))
    positions, corners = shape.positions.astype(np.float32), shape.faces.astype(np.int32)
    mesh.attributes["position"].data.foreach_set("vector", positions.ravel())
    if corners.size:
        mesh.attributes[".corner_vert"].data.foreach_set("value", corners.ravel())
    starts = np.arange(0, corners.size, corners.shape[1], dtype=np.uint32)
    mesh.polygons.foreach_set("loop_start", starts)
    mesh.update(calc_edges=True)
    return mesh


def add_object(data: Any, name: str = "Object") -> Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def add_box(centre: Any, half_sizes: Any, name: str = "Box") -> Object:
    box = add_object(
        new_mesh(shapes.Shape(shapes.BOX_CORNERS * half_sizes, shapes.BOX_FACES)), name
    )
    box.location = centre
    return box


def add_points_through_node(points: Any, node_type: str) -> tuple[NodeTree, Node]:
    """An object of loose vertices, with Geometry Nodes that pass them through one node."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    first, node, last = map(tree.nodes.new, ("NodeGroupInput", node_type, "NodeGroupOutput"))
    tree.links.new(first.outputs[0], node.inputs[0])
    tree.links.new(node.outputs[0], last.inputs[0])
    vertices = new_mesh(shapes.Shape(points, np.empty((0, 3))))
    add_object(vertices).modifiers.new("Nodes", "NODES").node_group = tree
    return tree, node


def keyframe(owner: Any, path: str, values: dict[int, Any]) -> None:
    """`values` by frame."""
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
