"""A mesh as one object shows it. All instances of that pair share one Prototype."""

from collections.abc import Hashable
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Material, Mesh, Object

from ..depsgraph.private_depsgraph import Evaluation
from ..materials.material import MaterialCopy, Slots, read_material
from ..modifiers import modifier_signature, renumbering_modifiers
from ..names import name_of
from .instances import Occurrence
from .mesh import Indices, MeshCopy, evaluated_mesh
from .particle_hair import read_particle_hair
from .points_and_hair import SweptCopy, read_curves, read_point_cloud, segments_of_a_span

_OUTLINES = ("WIRE", "BOUNDS")
_switches = attrgetter(
    "display_type",
    "visible_camera",
    "show_in_front",
    "show_instancer_for_viewport",
    "instance_type",
)


class Prototype(NamedTuple):
    object: Object
    object_name: str
    mesh: MeshCopy
    instancer: Object | None
    instancer_name: str | None
    has_base_mesh: bool  # the mesh comes from `object.data`
    renumbered: bool  # and modifiers may have changed its faces
    hides_faces: bool
    solid: bool
    in_front: bool
    seen_by_camera: bool
    materials: Slots
    evaluation: Evaluation
    ordinal: int  # of its Occurrence
    address: int  # of the evaluated data, or of the emitter of particle hair

    @property
    def view_layer_object(self) -> Object:
        """The object in the view layer, which is the one to hide or select."""
        return self.instancer or self.object

    @property
    def is_own_mesh(self) -> bool:
        """Whether it shows its object's mesh where that object stands."""
        return self.instancer is None and self.has_base_mesh

    def needs_map(self, domain: str) -> bool:
        return self.renumbered and domain not in self.mesh.base_indices

    @property
    def base_faces(self) -> Indices:
        """For each triangle, the face that the user can edit, or -1. Map them first."""
        if self.renumbered:
            return self.mesh.base_indices["FACE"]
        return self.mesh.faces if self.has_base_mesh else self.mesh.no_faces

    def base_indices(self, domain: str) -> Indices:
        """The same for each vertex ("POINT") or "EDGE"."""
        if self.renumbered:
            return self.mesh.base_indices[domain]
        indices = np.arange(self.mesh.sizes[domain], dtype=np.int32)
        return indices if self.has_base_mesh else np.full_like(indices, -1)


class PrototypeReader:
    """For one state of one depsgraph, in which a mesh's address tells it from all others.

    Blender promises nothing that identifies a mesh from one state to the next.
    """

    def __init__(self, depsgraph: Depsgraph, evaluation: Evaluation) -> None:
        self._depsgraph, self._evaluation = depsgraph, evaluation
        self._render = Evaluation.RENDER in evaluation
        self._meshes: dict[Hashable, MeshCopy | None] = {}
        self._materials: dict[
            Material | None, MaterialCopy
        ] = {}  # thousands of objects share a few
        self._slots: dict[tuple[Material | None, ...], Slots] = {}

    def read(self, at: Occurrence, earlier: Prototype | None, reshaped: bool) -> Prototype | None:
        """None if there are no faces. Unless `reshaped`, the `earlier` mesh still holds."""
        shown, source, parent, original, instancer, ordinal, is_hair, stand_in = at
        kind = "MESH" if stand_in else shown.type
        if kind not in ("MESH", "POINTCLOUD", "CURVES"):
            return None
        data, is_mesh = stand_in or shown.data, kind == "MESH" and not is_hair
        has_base_mesh = is_mesh and source.data == data
        editing = has_base_mesh and original.data.is_editmode
        renumbering = renumbering_modifiers(source, self._render, editing) if has_base_mesh else []
        # Blender skips the modifiers of some particle objects.
        renumbered = bool(renumbering) and (
            editing or data != original.data.evaluated_get(self._depsgraph)
        )

        # Nodes can pass one mesh on to several objects, but its base faces are each object's own.
        address = (source if is_hair else data).as_pointer()
        key = (address, original) if renumbered else address
        if key not in self._meshes:
            holds = earlier and not reshaped and earlier.object == original
            # A stand-in is a copy at any address, so only an object's one mesh is known again.
            if earlier and holds and (not instancer if stand_in else earlier.address == address):
                self._meshes[key] = earlier.mesh
            elif not is_mesh:
                self._meshes[key] = self._read_swept(at, earlier.mesh if earlier else None)
            else:
                signature = modifier_signature(original.data, renumbering) if renumbered else None
                with evaluated_mesh(source) if has_base_mesh else at.shown_mesh() as mesh:
                    predecessor = earlier.mesh if earlier else None
                    self._meshes[key] = (
                        MeshCopy(mesh, predecessor, signature) if mesh.polygons else None
                    )
        if (copy := self._meshes[key]) is None:
            return None

        solid, seen_by_camera = shown.display_type not in _OUTLINES, shown.visible_camera
        if parent is not None:
            solid &= parent.display_type not in _OUTLINES
            seen_by_camera &= parent.visible_camera
        return Prototype(
            original,
            name_of(original),
            copy,
            instancer,
            instancer and name_of(instancer),
            has_base_mesh,
            renumbered,
            hides_faces=editing or (has_base_mesh and _paints_on_shown_faces(original)),
            solid=solid or editing,
            in_front=shown.show_in_front,
            seen_by_camera=seen_by_camera,
            materials=self._read_slots(materials_of(shown, stand_in)),
            evaluation=self._evaluation,
            ordinal=ordinal,
            address=address,
        )

    def _read_slots(self, materials: tuple[Material | None, ...]) -> Slots:
        if (slots := self._slots.get(materials)) is None:
            known = self._materials
            known.update((each, read_material(each)) for each in materials if each not in known)
            slots = self._slots[materials] = tuple(known[each] for each in materials)
        return slots

    def _read_swept(self, at: Occurrence, predecessor: MeshCopy | None) -> SweptCopy | None:
        segments = segments_of_a_span(self._depsgraph.scene, self._render)
        if at.is_hair:
            control = read_particle_hair(at.source, self._render, segments)
        elif at.shown.type == "CURVES":
            control = read_curves(at.shown.data, segments)
        else:
            control = read_point_cloud(at.shown.data)
        copy = control and SweptCopy(control, predecessor)
        return copy if copy and len(copy.faces) else None


def materials_of(shown: Object, stand_in: Mesh | None = None) -> tuple[Material | None, ...]:
    slots = shown.material_slots[:]
    if stand_in:
        return *stand_in.materials, *[None] * (len(slots) - len(stand_in.materials))
    return tuple([each.material for each in slots])


def display_of(evaluated: Object) -> object:
    """All that an instancer's rows take from it, and that can change without its geometry."""
    collection, slots = evaluated.instance_collection, evaluated.material_slots[:]
    used = collection and collection.original, [(each.link, each.material) for each in slots]
    return name_of(evaluated), _switches(evaluated), evaluated.original.mode, used


def _paints_on_shown_faces(original: Object) -> bool:
    mode = original.mode
    if mode.endswith("_PAINT"):
        return bool(original.data.use_paint_mask or original.data.use_paint_mask_vertex)
    return bool(mode == "SCULPT")
