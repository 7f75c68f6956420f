"""Selecting what was picked, leaving things as Blender's own select would."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import bpy  # isort: skip
import bmesh
import numpy as np
from bmesh.types import BMesh, BMFace
from bpy.types import Mesh, Object
from numpy.typing import ArrayLike, NDArray

from .hit import Hit
from .hits import Hits
from .meshes import read

Faces: TypeAlias = NDArray[np.intp]
Targets: TypeAlias = dict[Object, Faces]  # an object with no faces stands for itself
Picked: TypeAlias = Hit | Hits | Mapping[Object, ArrayLike] | None

MODES = ("SET", "ADD", "SUB", "XOR")
FACE_MODE = (False, False, True)
FACE_MASK_MODES = ("WEIGHT_PAINT", "VERTEX_PAINT", "TEXTURE_PAINT")
UV_SELECTION = (".uv_select_vert", ".uv_select_edge", ".uv_select_face")
NO_FACES: Faces = np.empty(0, np.intp)


def select(picked: Picked, mode: str = "SET") -> bool:
    """Select a `Hit`, `Hits`, `{object: faces}` or None, and say whether anything changed.

    `mode` is SET, ADD, SUB or XOR. A `Hit` also becomes the active face and object.
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    targets = _targets_of(picked)
    is_click = isinstance(picked, Hit)
    active = bpy.context.view_layer.objects.active
    if active is None or active.mode == "OBJECT":
        return _select_in_object_mode(targets, mode, is_click)
    if active.mode == "EDIT" and active.type == "MESH":
        return _select_in_edit_mode(targets, mode, is_click)
    if active.mode in FACE_MASK_MODES:
        return _select_stored_faces(active.data, targets.get(active, NO_FACES), mode, is_click)
    raise RuntimeError(
        f"faces cannot be selected while {active.name!r} is in "
        f"{active.mode.replace('_', ' ').title()} Mode: switch to Object Mode"
    )


def is_read_only(mesh: Mesh) -> bool:
    return not mesh.is_editable or mesh.override_library is not None


def _targets_of(picked: Picked) -> Targets:
    """Everything is checked here, so that an error leaves the selection alone."""
    faces_of: Mapping[Object, Any]
    if picked is None:
        faces_of = {}
    elif isinstance(picked, Hit):
        is_own_face = picked.instancer is None and picked.face is not None
        faces_of = {picked.instancer or picked.object: [picked.face] if is_own_face else []}
    elif isinstance(picked, Hits):
        faces_of = _faces_by_object(picked)
    elif isinstance(picked, Mapping):
        faces_of = picked
    else:
        raise TypeError(
            f"picked must be a Hit, Hits, {{object: faces}} or None, not {type(picked).__name__}"
        )
    return {target: _checked_faces(target, faces) for target, faces in faces_of.items()}


def _faces_by_object(hits: Hits) -> Targets:
    instancer_index = hits.instancer_index[hits.hit]
    is_instance = instancer_index >= 0
    targets = {
        hits.instancers[index]: NO_FACES for index in np.unique(instancer_index[is_instance])
    }

    # One sort groups the rows by object; face -1 becomes 0.
    object_index = hits.object_index[hits.hit][~is_instance].astype(np.int64)
    pairs = np.sort(object_index << 32 | hits.face[hits.hit][~is_instance] + 1)
    indices, starts = np.unique(pairs >> 32, return_index=True)
    for index, group in zip(indices, np.split(pairs & 0xFFFFFFFF, starts)[1:], strict=True):
        targets[hits.objects[index]] = group[group > 0] - 1
    return targets


def _checked_faces(target: Object, indices: ArrayLike) -> Faces:
    if not isinstance(target, Object):
        raise TypeError(f"picked must have objects as keys, not {type(target).__name__}")
    try:
        mesh = target.data if target.type == "MESH" else None
    except ReferenceError:
        raise ValueError("picked refers to an object that no longer exists") from None
    faces = np.ravel(indices)
    if not faces.size:
        return NO_FACES
    if faces.dtype.kind not in "iu":
        raise TypeError(f"picked must give the faces of {target.name!r} as whole numbers")
    count = 0
    if mesh is not None:
        count = len(bmesh.from_edit_mesh(mesh).faces if mesh.is_editmode else mesh.polygons)
    for face in (faces.min(), faces.max()):
        if not 0 <= face < count:
            raise ValueError(f"picked has face {face} of {target.name!r}, which has {count} faces")
    return NO_FACES if is_read_only(mesh) else faces.astype(np.intp)


def _faces_by_mesh(targets: Targets) -> dict[Mesh, Faces]:
    """Each face once. Linked duplicates share one selection."""
    groups: dict[Mesh, list[Faces]] = {}
    for target, faces in targets.items():
        if len(faces):
            groups.setdefault(target.data, []).append(faces)
    return {
        mesh: np.flatnonzero(np.bincount(np.concatenate(each))) for mesh, each in groups.items()
    }


def _assign(owner: Any, name: str, value: Any) -> bool:
    """Write only a new value, since any write makes Blender evaluate again."""
    changed = bool(getattr(owner, name) != value)
    if changed:
        setattr(owner, name, value)
    return changed


def _select_in_object_mode(targets: Targets, mode: str, is_click: bool) -> bool:
    layer_objects = bpy.context.view_layer.objects
    before = set(layer_objects.selected)
    selected_data = {each.data for each in before}
    selectable = [each for each in targets if each.visible_get() and not each.hide_select]
    newly_selected_data = {each.data for each in selectable} - selected_data

    changed = False
    for mesh, faces in _faces_by_mesh(targets).items():
        if mesh.is_editmode:  # in another scene, whose selection is not ours to change
            continue
        if mesh not in newly_selected_data:
            changed |= _select_stored_faces(mesh, faces, mode, is_click)
        elif mode != "SUB":
            # An unselected object shows no selected faces, whatever its mesh remembers.
            changed |= _select_stored_faces(mesh, faces, "SET", is_click)
        changed |= mode != "SUB" and _use_face_mode()

    after = set() if mode == "SET" else set(before)
    for target in selectable:
        if mode in ("SET", "ADD") or target not in before:
            keep = mode != "SUB"
        elif len(targets[target]):
            keep = bool(_read_flags(target.data, ".select_poly", len(target.data.polygons)).any())
        else:
            # As in Blender, Shift-click first makes a selected object active.
            keep = mode == "XOR" and is_click and target != layer_objects.active
        (after.add if keep else after.discard)(target)
    for each in before ^ after:
        each.select_set(each in after)
    changed |= before != set(layer_objects.selected)

    chosen = [each for each in selectable if each.select_get()]
    if chosen and mode != "SUB" and (is_click or layer_objects.active not in after):
        changed |= _assign(layer_objects, "active", chosen[0])
    return changed


def _use_face_mode() -> bool:
    settings = bpy.context.scene.tool_settings
    if tuple(settings.mesh_select_mode) == FACE_MODE:
        return False
    if bpy.context.mode == "EDIT_MESH":
        bpy.ops.mesh.select_mode(type="FACE")  # the setting alone reaches only the active mesh
    else:
        settings.mesh_select_mode = FACE_MODE
    return True


def _read_flags(mesh: Mesh, name: str, count: int) -> NDArray[np.bool_]:
    """Blender leaves out an attribute that is false everywhere."""
    attribute = mesh.attributes.get(name)
    return read(attribute.data, "value", bool) if attribute else np.zeros(count, bool)


def _write_flags(mesh: Mesh, name: str, domain: str, flags: NDArray[np.bool_]) -> bool:
    if np.array_equal(flags, _read_flags(mesh, name, len(flags))):
        return False
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, "BOOLEAN", domain)
    attribute.data.foreach_set("value", flags)
    return True


def _select_stored_faces(mesh: Mesh, faces: Faces, mode: str, is_click: bool) -> bool:
    """Select in a mesh outside Edit Mode, with the edges and vertices that Tab will expect."""
    count = len(mesh.polygons)
    if not count:
        return False
    selected = np.zeros(count, bool) if mode == "SET" else _read_flags(mesh, ".select_poly", count)
    selected[faces] = ~selected[faces] if mode == "XOR" else mode != "SUB"
    selected &= ~_read_flags(mesh, ".hide_poly", count)

    starts = read(mesh.polygons, "loop_start", np.uint32)
    sizes = np.diff(starts, append=len(mesh.loops)).astype(np.intp)
    corners = np.repeat(selected, sizes)
    active_attribute = getattr(mesh.attributes.active, "name", "")
    changed = _write_flags(mesh, ".select_poly", "FACE", selected)
    for kind, domain, elements in (("vert", "POINT", mesh.vertices), ("edge", "EDGE", mesh.edges)):
        element_of_corner = read(mesh.attributes[f".corner_{kind}"].data, "value", np.int32)
        flags = np.zeros(len(elements), bool)
        flags[element_of_corner[corners]] = True
        changed |= _write_flags(mesh, f".select_{kind}", domain, flags)

    if changed:
        if bpy.context.scene.tool_settings.use_uv_select_sync:
            # Without these, Blender 5 derives the UV selection from the mesh's again.
            for name in UV_SELECTION:
                if name in mesh.attributes:
                    mesh.attributes.remove(mesh.attributes[name])
        if active_attribute in mesh.attributes:  # Blender keeps its index, which may have moved
            mesh.attributes.active = mesh.attributes[active_attribute]
        mesh.update_tag()
    if is_click and len(faces) and selected[faces[0]]:
        changed |= _assign(mesh.polygons, "active", int(faces[0]))
    return changed


def _select_in_edit_mode(targets: Targets, mode: str, is_click: bool) -> bool:
    """Like Blender's select, this leaves alone the objects that are not being edited."""
    # A BMFace is valid only while its BMesh is held.
    edited = bpy.context.objects_in_mode_unique_data
    meshes = {each.data: bmesh.from_edit_mesh(each.data) for each in edited}
    faces_of = {
        mesh: faces
        for mesh, indices in _faces_by_mesh(targets).items()
        if mesh in meshes and (faces := _shown_edit_faces(meshes[mesh], indices))
    }
    changed = bool(faces_of) and _use_face_mode()
    if mode == "SET" and any(_has_other_selection(mesh, faces_of.get(mesh, [])) for mesh in meshes):
        bpy.ops.mesh.select_all(action="DESELECT")
        changed = True
    for mesh, faces in faces_of.items():
        changed |= _select_edit_faces(mesh, faces, mode, is_click)

    if is_click and faces_of and mode != "SUB":
        [target], [[face]] = targets, faces_of.values()
        if target.mode == "EDIT":
            changed |= _assign(bpy.context.view_layer.objects, "active", target)
        if face.material_index < len(target.material_slots):
            changed |= _assign(target, "active_material_index", face.material_index)
    return changed


def _shown_edit_faces(edit_mesh: BMesh, indices: Faces) -> list[BMFace]:
    faces = edit_mesh.faces
    faces.ensure_lookup_table()
    return [face for index in indices.tolist() if not (face := faces[index]).hide]


def _has_other_selection(mesh: Mesh, faces: list[BMFace]) -> bool:
    kept = sum(face.select for face in faces)
    if mesh.total_face_sel > kept or not kept:
        return bool(mesh.total_vert_sel)
    # Loose vertices and edges can stay selected in face mode.
    return len({v for face in faces if face.select for v in face.verts}) < mesh.total_vert_sel


def _select_edit_faces(mesh: Mesh, faces: list[BMFace], mode: str, is_click: bool) -> bool:
    edit_mesh = bmesh.from_edit_mesh(mesh)
    history = edit_mesh.select_history
    flipped = [face for face in faces if mode == "XOR" or face.select == (mode == "SUB")]
    for face in flipped:
        face.select_set(not face.select)
    changed = bool(flipped)

    if is_click and mode != "SUB":
        changed |= _assign(edit_mesh.faces, "active", faces[0])
        if faces[0].select and history.active != faces[0]:
            history.discard(faces[0])
            history.add(faces[0])
            changed = True
    if changed:
        edit_mesh.select_flush_mode()
        if hasattr(edit_mesh, "uv_select_sync_valid"):  # Blender 5
            edit_mesh.uv_select_sync_valid = False
        bmesh.update_edit_mesh(mesh, loop_triangles=False, destructive=False)
    return changed
