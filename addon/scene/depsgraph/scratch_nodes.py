"""Short-lived Geometry Nodes, for what Blender's Python cannot read."""

from collections.abc import Iterable
from typing import Any

from bpy.types import BlendData, Object


class ScratchNodes:
    """Use it while `editing`."""

    def __init__(self, scratch: BlendData) -> None:
        self._tree = scratch.node_groups.new("Ray Pick", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self._tree.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )

    def add(self, kind: str, inputs: dict[Any, Any], **settings: str) -> Any:
        """Returns the new node's first output."""
        node = self._tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for socket, value in inputs.items():
            if isinstance(value, int | str):
                node.inputs[socket].default_value = value
            else:
                self._tree.links.new(value, node.inputs[socket])
        return next(iter(node.outputs), None)

    def store(self, data_type: str, attributes: Iterable[tuple[str, str, Any]]) -> None:
        """Completes the tree. Each attribute is a domain, a name and a node's output."""
        geometry = self.add("NodeGroupInput", {})
        for domain, name, value in attributes:
            inputs = {"Geometry": geometry, "Name": name, "Value": value}
            geometry = self.add(
                "GeometryNodeStoreNamedAttribute", inputs, data_type=data_type, domain=domain
            )
        self.add("NodeGroupOutput", {0: geometry})

    def instance_on_points(self) -> None:
        """Completes the tree."""
        inputs = {
            "Points": self.add("NodeGroupInput", {}),
            "Instance": self.add("GeometryNodeMeshLine", {}),
        }
        self.add("NodeGroupOutput", {0: self.add("GeometryNodeInstanceOnPoints", inputs)})

    def run_first_on(self, scratch_object: Object) -> None:
        modifiers = scratch_object.modifiers
        modifiers.new("Ray Pick", "NODES").node_group = self._tree
        modifiers.move(len(modifiers) - 1, 0)
