"""Follows links back through reroutes, muted nodes and groups, converting between socket types."""

from collections.abc import Callable, Mapping
from operator import getitem
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Node, NodeLink, NodeSocket, NodeTree

from ..names import name_of
from .arithmetic import average
from .color import luminance
from .program import Recorder, Triple, Value, Variable, apply, where

MOST_SOCKETS = 20_000  # groups within groups can multiply without bound
OPAQUE = (0.0, 0.0, 0.0)  # a shader's value is how much of each colour it lets straight through
TRIPLES = ("RGBA", "VECTOR", "SHADER")

# Blender 5 flattens the tree before an engine sees it, and converts only where a value is used.
INLINES_NODES = bpy.app.version >= (5, 0)

Groups = tuple[Node, ...]  # the group nodes that were entered, outermost first


class Signal(NamedTuple):
    """What a link carries."""

    value: Value
    socket_type: str
    from_node: bool = True  # or else a texture takes the UV map instead


LOOSE_END = None if INLINES_NODES else Signal(0.0, "VALUE", from_node=False)


class TooComplexError(Exception):
    pass


class NodeReader:
    """One output of one node, as a function of the node table sees it."""

    def __init__(self, compiler: "TreeCompiler", output: NodeSocket, groups: Groups) -> None:
        self.node: Node = output.node
        self.output: str = output.identifier
        self._compiler, self._groups = compiler, groups

    @property
    def is_linked(self) -> bool:
        """Whether the first input is."""
        signal = self._compiler.arriving(self.node.inputs[0], self._groups)
        return signal is not None and signal.from_node

    def input(self, key: int | str) -> Value:
        return self._compiler.value_of(self.node.inputs[key], self._groups)

    def inputs(self) -> list[Value]:
        """Those that the node's settings put to use."""
        used = [each for each in self.node.inputs if each.enabled]
        return [self._compiler.value_of(each, self._groups) for each in used]

    def at_hit(self, name: str, *arguments: Value) -> Value:
        """What the ShadingPoints method of this name gives."""
        return self._compiler.at_hit(name, *arguments)

    def rows_at_hit(self, count: int, name: str, *arguments: Value) -> Triple:
        rows = self.at_hit(name, *arguments)
        return tuple(apply(getitem, rows, index) for index in range(count))

    def uv(self, name: str = "") -> Triple:
        return *self.rows_at_hit(2, "interpolated", "UvMap", name), 0.0

    @property
    def description(self) -> str:
        return f"the {self.node.bl_label} node {name_of(self.node)!r}"

    def unknown(self, why: str = "which Ray Pick cannot evaluate") -> Value:
        """A value that makes the surface solid, if its alpha turns out to depend on it."""
        return self.at_hit("give_up", self.description, why)


class TreeCompiler:
    """Visits only the nodes that lead to the socket that it is asked about."""

    def __init__(self, node_table: Mapping[str, Callable[[NodeReader], Value]]) -> None:
        self.recorder = Recorder()
        self._node_table = node_table
        self._signals: dict[tuple[NodeSocket, Groups], Signal | None] = {}
        self._links: dict[NodeTree, dict[NodeSocket, NodeLink]] = {}

    def at_hit(self, name: str, *arguments: Value) -> Value:
        return apply(call_method, self.recorder.input, name, *arguments)

    def value_of(self, socket: NodeSocket, groups: Groups) -> Value:
        value = self.linked_value(socket, groups)
        return _default_value(socket) if value is None else value

    def linked_value(self, socket: NodeSocket, groups: Groups) -> Value | None:
        signal = self.arriving(socket, groups)
        return signal and _converted(signal, socket.type)

    def arriving(self, socket: NodeSocket, groups: Groups) -> Signal | None:
        if not socket.is_linked:
            return None
        if (tree := socket.id_data) not in self._links:  # `socket.links` scans them all each time
            self._links[tree] = {link.to_socket: link for link in tree.links}
        link = self._links[tree][socket]
        source = link.from_socket
        if link.is_muted or not (link.is_valid and source.enabled):
            return None
        if (source, groups) not in self._signals:
            if len(self._signals) > MOST_SOCKETS:
                raise TooComplexError
            self._signals[source, groups] = self._leaving(source, groups)
        return self._signals[source, groups]

    def _leaving(self, output: NodeSocket, groups: Groups) -> Signal | None:
        """None where a link from here counts as no link."""
        node = output.node
        if node.mute:
            for link in node.internal_links:
                if link.to_socket == output:
                    return _passed(self.arriving(link.from_socket, groups), output) or LOOSE_END
            return None
        if node.type == "REROUTE":
            return _passed(self.arriving(node.inputs[0], groups), output) or LOOSE_END
        if node.type == "GROUP_INPUT":
            return self._across(groups[-1], output, groups[:-1]) if groups else None
        if hasattr(node, "node_tree"):  # a group, perhaps an add-on's own kind
            inner = node.node_tree.nodes if node.node_tree else ()
            ends = (n for n in inner if n.type == "GROUP_OUTPUT" and n.is_active_output)
            return self._across(next(ends, None), output, (*groups, node))
        reader = NodeReader(self, output, groups)
        if function := self._node_table.get(node.type):
            value = function(reader)
        else:
            # Zones, switches and scripts can hand on a shader that is not opaque.
            makes_shader = node.bl_idname.startswith("ShaderNode") and node.type != "SCRIPT"
            value = OPAQUE if makes_shader and output.type == "SHADER" else reader.unknown()
        return Signal(_as_triple(value) if output.type in TRIPLES else value, output.type)

    def _across(self, node: Node | None, output: NodeSocket, groups: Groups) -> Signal | None:
        """The input of `node` that `output` stands for on the other side of a group's border."""
        for socket in node.inputs if node else ():
            if socket.identifier == output.identifier:
                counts = INLINES_NODES and not socket.hide_value
                default = Signal(_default_value(socket), socket.type, from_node=counts)
                return _passed(self.arriving(socket, groups), socket) or default
        return None


def _default_value(socket: NodeSocket) -> Value:
    if socket.type == "SHADER":
        return OPAQUE
    if socket.type in ("RGBA", "VECTOR"):
        return (*socket.default_value, 0.0)[:3]
    return float(socket.default_value) if socket.type in ("VALUE", "INT", "BOOLEAN") else 0.0


def _passed(signal: Signal | None, socket: NodeSocket) -> Signal | None:
    """Through a socket that only hands it on."""
    if signal is None:
        return None
    varies = any(isinstance(each, Variable) for each in _as_triple(signal.value))
    if INLINES_NODES and varies and socket.type != "BOOLEAN":
        return signal
    return Signal(_converted(signal, socket.type), socket.type, signal.from_node)


def _converted(signal: Signal, target: str) -> Value:
    value, source, _ = signal
    if source == target:
        return value
    if target in TRIPLES:
        return OPAQUE if target == "SHADER" else _as_triple(value)  # as a shader, a colour glows
    if isinstance(value, tuple):
        value = luminance(value) if source == "RGBA" else average(value)
    if target == "BOOLEAN":
        return where(value > 0, 1.0, 0.0)
    return np.trunc(value) if target == "INT" else value


def _as_triple(value: Value) -> Triple:
    return value if isinstance(value, tuple) else (value,) * 3


def call_method(owner: Any, name: str, *arguments: Any) -> Any:
    return getattr(owner, name)(*arguments)
