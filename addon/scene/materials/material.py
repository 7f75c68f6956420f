"""What picking needs of a material, copied so that it outlives the depsgraph."""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Node

from ..names import name_of
from .arithmetic import average, clamp
from .node_tree import TooComplexError, TreeCompiler
from .nodes import NODES
from .program import Program, Variable


class Surface(NamedTuple):
    """What one Material Output makes of a face."""

    alpha: float | Program = 1.0  # a program takes ShadingPoints
    volume_only: bool = False


class MaterialCopy(NamedTuple):
    name: str | None = None
    culls_backfaces: bool = False
    in_cycles: Surface = Surface()
    in_eevee: Surface = Surface()
    session_uid: int = 0

    def __hash__(self) -> int:
        return self.session_uid  # hashing the programs would take far longer


NO_MATERIAL = MaterialCopy()
Slots = tuple[MaterialCopy, ...]


class Shading(NamedTuple):
    """How the view layer and the engine take materials."""

    shows_alpha: bool  # unless a picker says otherwise
    eevee: bool
    override: MaterialCopy | None

    @classmethod
    def current(cls, shows_alpha: bool, eevee: bool) -> "Shading":
        layer = bpy.context.view_layer
        override = layer.material_override
        evaluated = override and override.evaluated_get(layer.depsgraph)
        return cls(shows_alpha, eevee, evaluated and read_material(evaluated))

    def slots(self, assigned: Slots) -> Slots:
        """What is drawn in place of an object's own slots; at least one."""
        return (self.override,) if self.override else assigned or (NO_MATERIAL,)

    def surface(self, material: MaterialCopy) -> Surface:
        return material.in_eevee if self.eevee else material.in_cycles


def read_material(material: Material | None) -> MaterialCopy:
    """Give it the evaluated material, which has the animated values."""
    if material is None:
        return NO_MATERIAL
    in_cycles = in_eevee = Surface()
    if material.node_tree and (bpy.app.version >= (5, 0) or material.use_nodes):
        cycles, eevee = map(material.node_tree.get_output_node, ("CYCLES", "EEVEE"))
        in_cycles = _compile(cycles)
        in_eevee = in_cycles if eevee == cycles else _compile(eevee)
    uid = material.original.session_uid
    return MaterialCopy(name_of(material), material.use_backface_culling, in_cycles, in_eevee, uid)


def _compile(output: Node | None) -> Surface:
    if output is None:
        return Surface()
    compiler = TreeCompiler(NODES)
    try:
        with np.errstate(all="ignore"):
            transparency = compiler.linked_value(output.inputs["Surface"], ())
            if transparency is None:
                volume_only = compiler.linked_value(output.inputs["Volume"], ()) is not None
                return Surface(0.0 if volume_only else 1.0, volume_only)
            alpha = average(tuple(clamp(1 - each) for each in transparency))
    except (TooComplexError, RecursionError):
        alpha = compiler.at_hit("give_up", "its node tree", "which is too large to evaluate")
    if isinstance(alpha, Variable):
        return Surface(compiler.recorder.program_for(alpha))
    return Surface(float(np.float32(alpha)))
