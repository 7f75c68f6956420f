"""A mesh as one object shows it. All instances of that pair share one Part."""

from typing import NamedTuple

import numpy as np
from bpy.types import Material, Object
from numpy.typing import NDArray

from .base_faces import may_renumber_faces
from .meshes import MeshCopy


class Part(NamedTuple):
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
    materials: tuple[tuple[str | None, bool], ...]  # each slot's name, and its backface culling

    @property
    def holder(self) -> Object:
        """The object in the view layer, which is the one to hide or select."""
        return self.instancer or self.object

    @property
    def needs_tracing(self) -> bool:
        return self.renumbered and self.mesh.base_faces is None

    @property
    def base_faces(self) -> NDArray[np.int32]:
        """For each triangle, the face that the user can edit, or -1."""
        if not self.has_base_mesh:
            return self.mesh.no_faces
        traced = self.mesh.base_faces
        return self.mesh.faces if traced is None else traced


def read_part(
    mesh: MeshCopy,
    shown: Object,
    source: Object,
    parent: Object | None,
    original: Object,
    instancer: Object | None,
    render: bool,
) -> Part:
    """`shown` is the depsgraph's stand-in for one instance of `source`, which `parent` made."""
    has_base_mesh = source.type == "MESH" and source.data == shown.data
    editing = has_base_mesh and original.data.is_editmode
    materials = [slot.material for slot in shown.material_slots]
    makers = (shown,) if parent is None else (shown, parent)
    return Part(
        mesh,
        original,
        original.name,
        instancer,
        instancer and instancer.name,
        has_base_mesh=has_base_mesh,
        renumbered=has_base_mesh and bool(source.modifiers) and may_renumber_faces(source, render),
        hides_faces=editing or (has_base_mesh and _paints_on_shown_faces(original)),
        solid=editing or all(each.display_type not in ("WIRE", "BOUNDS") for each in makers),
        in_front=shown.show_in_front,
        seen_by_camera=all(each.visible_camera for each in makers) and not _is_fog(materials),
        materials=tuple(
            (each.name, each.use_backface_culling) if each else (None, False) for each in materials
        ),
    )


def _is_fog(materials: list[Material | None]) -> bool:
    """A mesh whose every material is a volume alone only bounds it, and has no surface."""
    for material in materials:
        output = material and material.node_tree and material.node_tree.get_output_node("ALL")
        if (
            not output
            or output.inputs["Surface"].is_linked
            or not output.inputs["Volume"].is_linked
        ):
            return False
    return bool(materials)


def _paints_on_shown_faces(original: Object) -> bool:
    mode, mesh = original.mode, original.data
    if mode.endswith("_PAINT"):
        return bool(mesh.use_paint_mask or mesh.use_paint_mask_vertex)
    return bool(mode == "SCULPT")
