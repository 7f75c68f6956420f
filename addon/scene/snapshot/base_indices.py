"""Maps evaluated faces, edges and vertices through modifiers, to those that the user can edit.

Blender does not expose its own map, so each base element gets two integer attributes and the stack
runs again. One holds index + 1, which leaves 0 for elements that have no source. The other is a
hash of that, so it exposes an element whose attributes are the average of several.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from operator import mod, mul
from typing import Any

import bpy
import numpy as np
from bpy.types import BlendData, Depsgraph, Mesh, Object

from ..depsgraph.private_depsgraph import Evaluation, evaluate_privately
from ..depsgraph.proxies import NO_PROXIES, Proxies
from ..depsgraph.scratch import scratch_copy
from ..depsgraph.scratch_nodes import ScratchNodes
from ..modifiers import is_on
from .mesh import MeshCopy, converted_mesh, evaluated_mesh, read_whole_numbers
from .prototypes import Prototype

# Products fit 31 bits, and the hash survives Blender's mixing in float32.
_PERIOD, _FACTOR, _HASH_RANGE = 46337, 40503, 2**24 - 3


def map_in_place(
    domains: Sequence[str],
    prototypes: Collection[Prototype],
    depsgraph: Depsgraph,
    proxies: Proxies,
) -> None:
    """Numbers the depsgraph's own copy of each mesh, which leaves the user's alone.

    Skips a mesh in Edit Mode, where the numbers would land in the user's BMesh, and one that
    another object shows as it is: as a Boolean's cutter, say, that would lend them.
    """
    bases = {each.object.data for each in prototypes}
    shared = {each for each in bases if each.users > 1}
    twins = [ob for ob in bpy.data.objects if ob.data in shared] if shared else []
    shown = {each.evaluated_get(depsgraph).data for each in twins}
    with_attributes = {"preserve_all_data_layers": True, "depsgraph": depsgraph}
    for prototype in prototypes:
        base = prototype.object.data.evaluated_get(depsgraph)
        if base.is_editmode or base in shown or not base.is_evaluated:
            continue
        evaluated = proxies.evaluated(prototype.object, depsgraph)
        active = base.attributes.active_index
        try:
            _write_numbers(base, domains)
            if proxies is NO_PROXIES:
                with converted_mesh(evaluated, **with_attributes) as mesh:
                    _read_numbers(mesh, domains, prototype.mesh)
            else:  # the object is ours alone, which allows the quicker way
                _read_numbers(evaluated.to_mesh(**with_attributes), domains, prototype.mesh)
                evaluated.to_mesh_clear()
        finally:
            for name in (name for domain in domains for name in _names(domain)):
                if name in base.attributes:
                    base.attributes.remove(base.attributes[name])
            if base.attributes.active_index != active:
                base.attributes.active_index = active


def map_by_copies(
    domains: Sequence[str], prototypes: Collection[Prototype], depsgraph: Depsgraph
) -> None:
    """Evaluates a copy of each object, which nodes number first. All must be evaluated alike."""
    evaluation = next(iter(prototypes)).evaluation | Evaluation.UNHIDDEN
    render = Evaluation.RENDER in evaluation
    copies: dict[Object, Object] = {}

    def numbered_copies(scratch: BlendData) -> list[Object]:
        nodes = _numbering_nodes(scratch, domains)
        for original in {each.object for each in prototypes}:
            copy = copies[original] = scratch_copy(original)
            for modifier in copy.modifiers[:]:
                # Nothing can go above Multires, and Edit Mode does not run it.
                if modifier.type == "MULTIRES" or not is_on(
                    modifier, render, copy.data.is_editmode
                ):
                    copy.modifiers.remove(modifier)
            nodes.run_first_on(copy)
        return list(copies.values())

    def read(private: Depsgraph, proxies: Proxies) -> None:
        for each in prototypes:
            with evaluated_mesh(proxies.evaluated(copies[each.object], private)) as mesh:
                _read_numbers(mesh, domains, each.mesh)

    evaluate_privately(depsgraph, (), evaluation, read, numbered_copies)


def _names(domain: str) -> tuple[str, str]:
    return f"raypick_{domain}_number", f"raypick_{domain}_check"


def _hash(number: Any, times: Callable[..., Any] = mul, modulo: Callable[..., Any] = mod) -> Any:
    """Of an array, or with other operations, of a node's output."""
    scrambled = modulo(times(modulo(number, _PERIOD), _FACTOR), _PERIOD)
    return modulo(times(scrambled, scrambled), _HASH_RANGE)


def _write_numbers(mesh: Mesh, domains: Sequence[str]) -> None:
    for domain in domains:
        numbers = np.arange(1, mesh.attributes.domain_size(domain) + 1, dtype=np.int32)
        for name, values in zip(_names(domain), (numbers, _hash(numbers)), strict=True):
            items = mesh.attributes.new(name, "INT", domain).data
            items.foreach_set("value", values)
            if len(values) and items[0].value != values[0]:  # it skips a linked mesh silently
                for item, value in zip(items, values.tolist(), strict=True):
                    item.value = value


def _read_numbers(numbered: Mesh, domains: Sequence[str], target: MeshCopy) -> None:
    # Blender does not promise that a second run of the stack repeats the first.
    repeats = target.has_faces_of(numbered)
    for domain in domains:
        numbers, checks = (
            read_whole_numbers(numbered, name, "INT", domain) for name in _names(domain)
        )
        if numbers is None or checks is None or not repeats:
            target.set_base_indices(domain, np.full(target.sizes[domain], -1, np.int32))
        else:
            target.set_base_indices(domain, np.where(checks == _hash(numbers), numbers - 1, -1))


def _numbering_nodes(scratch: BlendData, domains: Sequence[str]) -> ScratchNodes:
    nodes = ScratchNodes(scratch)

    def compute(operation: str, left: Any, right: Any) -> Any:
        return nodes.add("FunctionNodeIntegerMath", {0: left, 1: right}, operation=operation)

    number = compute("ADD", nodes.add("GeometryNodeInputIndex", {}), 1)
    values = number, _hash(number, partial(compute, "MULTIPLY"), partial(compute, "MODULO"))
    nodes.store(
        "INT", [(d, *each) for d in domains for each in zip(_names(d), values, strict=True)]
    )
    return nodes
