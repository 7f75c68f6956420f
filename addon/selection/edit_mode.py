"""Selecting in the BMeshes of Edit Mode."""

from typing import Any, TypeAlias

import bmesh
import bpy
import numpy as np
from bmesh.types import BMEdge, BMesh, BMFace, BMVert
from bpy.types import Mesh

from .request import ELEMENTS, Request
from .settings import assign, use_select_mode
from .stored import Selection
from .targets import Indices, Targets, by_mesh

Item: TypeAlias = BMVert | BMEdge | BMFace


def select_in_edit_mode(targets: Targets, request: Request) -> bool:
    """Like Blender's select, this leaves alone the objects that are not being edited."""
    element, mode = request.element, request.mode
    # An element is valid only while its BMesh is held.
    edited = bpy.context.objects_in_mode_unique_data
    meshes = {each.data: bmesh.from_edit_mesh(each.data) for each in edited}
    items_of = {
        mesh: items
        for mesh, indices in by_mesh(targets).items()
        if mesh in meshes and (items := _shown(meshes[mesh], element, indices))
    }
    if mode == "AND":
        items_of = {
            mesh: [each for each in items if each.select] for mesh, items in items_of.items()
        }
    changed = False
    is_first = not any(mesh.total_vert_sel for mesh in meshes)
    if items_of and request.adds and (mode == "SET" or is_first):
        changed = use_select_mode(element, request.is_click)
    if mode in ("SET", "AND") and any(
        _has_other_selection(mesh, element, items_of.get(mesh, [])) for mesh in meshes
    ):
        bpy.ops.mesh.select_all(action="DESELECT")
        changed = True
    for mesh, items in items_of.items():
        active = items[0] if request.is_click and request.adds else None
        changed |= _select_items(mesh, items, mode, active)

    if request.is_click and items_of and request.adds:
        [target], [[item]] = targets, items_of.values()
        if target.mode == "EDIT":
            changed |= assign(bpy.context.view_layer.objects, "active", target)
        if element == "FACE" and item.material_index < len(target.material_slots):
            changed |= assign(target, "active_material_index", item.material_index)
    return changed


def replace_selection(mesh: Mesh, selection: Selection) -> None:
    """In one mesh, where Blender's operator would deselect all that are being edited."""
    edit_mesh = bmesh.from_edit_mesh(mesh)
    for vertex in edit_mesh.verts:
        vertex.select = False
    edit_mesh.select_flush(False)
    edit_mesh.select_history.clear()
    element, flags, active = selection
    items = _shown(edit_mesh, element, np.flatnonzero(flags))
    _select_items(mesh, items, "ADD", items_in(edit_mesh, element)[active] if active >= 0 else None)
    _finish(mesh)


def items_in(edit_mesh: BMesh, element: str) -> Any:
    items = (edit_mesh.verts, edit_mesh.edges, edit_mesh.faces)[ELEMENTS.index(element)]
    items.ensure_lookup_table()
    return items


def selected_counts(mesh: Mesh) -> tuple[int, int, int]:
    return mesh.total_vert_sel, mesh.total_edge_sel, mesh.total_face_sel


def _shown(edit_mesh: BMesh, element: str, indices: Indices) -> list[Item]:
    items = items_in(edit_mesh, element)
    return [item for index in indices.tolist() if not (item := items[index]).hide]


def _has_other_selection(mesh: Mesh, element: str, items: list[Item]) -> bool:
    kept = [each for each in items if each.select]
    if selected_counts(mesh)[ELEMENTS.index(element)] > len(kept) or not kept:
        return bool(mesh.total_vert_sel)
    # Loose vertices and edges can stay selected in face mode.
    return element != "VERT" and len({v for each in kept for v in each.verts}) < mesh.total_vert_sel


def _select_items(mesh: Mesh, items: list[Item], mode: str, active: Item | None) -> bool:
    edit_mesh = bmesh.from_edit_mesh(mesh)
    history = edit_mesh.select_history
    flipped = [each for each in items if mode == "XOR" or each.select == (mode == "SUB")]
    # Neighbours share vertices, so all that goes must go before anything comes.
    going, coming = ([each for each in flipped if each.select == was] for was in (True, False))
    for each in going:
        each.select_set(False)
    for each in coming:
        each.select_set(True)
    changed = bool(flipped)

    if isinstance(active, BMFace):
        changed |= assign(edit_mesh.faces, "active", active)
    if active is not None and active.select and history.active != active:
        history.discard(active)
        history.add(active)
        changed = True
    if changed:
        _finish(mesh)
    return changed


def _finish(mesh: Mesh) -> None:
    edit_mesh = bmesh.from_edit_mesh(mesh)
    edit_mesh.select_flush_mode()
    if hasattr(edit_mesh, "uv_select_sync_valid"):  # Blender 5
        edit_mesh.uv_select_sync_valid = False
    bmesh.update_edit_mesh(mesh, loop_triangles=False, destructive=False)
