"""A mesh as one object shows it. All instances of that pair share one Prototype."""

from functools import cache
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Material, Object
from numpy.typing import NDArray

from ..base_faces import recipe_of, renumbering_modifiers
from .mesh import MeshCopy

NO_SURFACE = {"CAMERA", "LIGHT", "LIGHT_PROBE", "EMPTY", "SPEAKER", "ARMATURE", "LATTICE"}
_OUTLINES = ("WIRE", "BOUNDS")

Slots = tuple[tuple[str | None, bool], ...]  # each material's name, and its backface culling


class Prototype(NamedTuple):
    mesh: MeshCopy
    object: Object
    object_name: str
    instancer: Object | None
    instancer_name: str | None
    has_base_mesh: bool  # the mesh comes from `object.data`
    renumbered: bool  # and modifiers may have changed its faces
    hides_faces: bool
    solid: bool
    in_front: bool
    seen_by_camera: bool
    materials: Slots

    @property
    def view_layer_object(self) -> Object:
        """The object in the view layer, which is the one to hide or select."""
        return self.instancer or self.object

    @property
    def needs_face_map(self) -> bool:
        return self.renumbered and self.mesh.base_faces is None

    @property
    def base_faces(self) -> NDArray[np.int32]:
        """For each triangle, the face that the user can edit, or -1."""
        if not self.has_base_mesh:
            return self.mesh.no_faces
        traced = self.mesh.base_faces
        return self.mesh.faces if traced is None else traced


class PrototypeReader:
    """For one state of one depsgraph."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self._depsgraph, self._render = depsgraph, depsgraph.mode == "RENDER"
        self._read_slots = cache(_read_slots)  # thousands of objects share a few materials

    def read(
        self,
        mesh: MeshCopy,
        shown: Object,
        source: Object,
        parent: Object | None,
        original: Object,
        instancer: Object | None,
    ) -> Prototype:
        """`shown` is the depsgraph's object for one instance of `source`, made by `parent`."""
        has_base_mesh = source.type == "MESH" and source.data == shown.data
        editing = has_base_mesh and original.data.is_editmode
        materials, fog = self._read_slots(*[slot.material for slot in shown.material_slots])
        solid, seen_by_camera = shown.display_type not in _OUTLINES, shown.visible_camera
        if parent is not None:
            solid &= parent.display_type not in _OUTLINES
            seen_by_camera &= parent.visible_camera
        renumbered = False
        if has_base_mesh and (renumbering := renumbering_modifiers(source, self._render, editing)):
            # Blender skips the modifiers of some particle objects.
            renumbered = editing or shown.data != original.data.evaluated_get(self._depsgraph)
            mesh.set_recipe(recipe_of(original.data, renumbering) if renumbered else None)
        return Prototype(
            mesh,
            original,
            original.name,
            instancer,
            instancer and instancer.name,
            has_base_mesh,
            renumbered,
            hides_faces=editing or (has_base_mesh and _paints_on_shown_faces(original)),
            solid=solid or editing,
            in_front=shown.show_in_front,
            seen_by_camera=seen_by_camera and not fog,
            materials=materials,
        )


def _read_slots(*materials: Material | None) -> tuple[Slots, bool]:
    """The slots, and whether the mesh only bounds a volume."""
    slots = tuple((m.name, m.use_backface_culling) if m else (None, False) for m in materials)
    return slots, bool(materials) and all(map(_is_volume_alone, materials))


def _is_volume_alone(material: Material | None) -> bool:
    if not (material and material.node_tree):
        return False
    if bpy.app.version < (5, 0) and not material.use_nodes:
        return False
    output = material.node_tree.get_output_node("CYCLES")  # which falls back to that for all
    if output is None:
        return False
    return bool(output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)


def _paints_on_shown_faces(original: Object) -> bool:
    mode = original.mode
    if mode.endswith("_PAINT"):
        return bool(original.data.use_paint_mask or original.data.use_paint_mask_vertex)
    return bool(mode == "SCULPT")
