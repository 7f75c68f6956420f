"""Selecting faces in the BMeshes of Edit Mode."""

import bmesh
import bpy
from bmesh.types import BMesh, BMFace
from bpy.types import Mesh

from .settings import assign, use_face_mode
from .targets import Faces, Targets, faces_by_mesh


def select_in_edit_mode(targets: Targets, mode: str, is_click: bool) -> bool:
    """Like Blender's select, this leaves alone the objects that are not being edited."""
    # A BMFace is valid only while its BMesh is held.
    edited = bpy.context.objects_in_mode_unique_data
    meshes = {each.data: bmesh.from_edit_mesh(each.data) for each in edited}
    faces_of = {
        mesh: faces
        for mesh, indices in faces_by_mesh(targets).items()
        if mesh in meshes and (faces := _shown_edit_faces(meshes[mesh], indices))
    }
    changed = bool(faces_of) and use_face_mode()
    if mode == "SET" and any(_has_other_selection(mesh, faces_of.get(mesh, [])) for mesh in meshes):
        bpy.ops.mesh.select_all(action="DESELECT")
        changed = True
    for mesh, faces in faces_of.items():
        changed |= _select_edit_faces(mesh, faces, mode, is_click)

    if is_click and faces_of and mode != "SUB":
        [target], [[face]] = targets, faces_of.values()
        if target.mode == "EDIT":
            changed |= assign(bpy.context.view_layer.objects, "active", target)
        if face.material_index < len(target.material_slots):
            changed |= assign(target, "active_material_index", face.material_index)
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
        changed |= assign(edit_mesh.faces, "active", faces[0])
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
