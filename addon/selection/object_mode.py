"""Selecting objects, and with them the faces that Tab will show."""

import bpy

from .settings import assign, use_face_mode
from .stored_faces import has_selected_faces, select_stored_faces
from .targets import Targets, faces_by_mesh


def select_in_object_mode(targets: Targets, mode: str, is_click: bool) -> bool:
    layer_objects = bpy.context.view_layer.objects
    before = set(layer_objects.selected)
    selected_data = {each.data for each in before}
    selectable = [each for each in targets if each.visible_get() and not each.hide_select]
    newly_selected_data = {each.data for each in selectable} - selected_data

    changed = False
    for mesh, faces in faces_by_mesh(targets).items():
        if mesh.is_editmode:  # in another scene, whose selection is not ours to change
            continue
        if mesh not in newly_selected_data:
            changed |= select_stored_faces(mesh, faces, mode, is_click)
        elif mode != "SUB":
            # An unselected object shows no selected faces, whatever its mesh remembers.
            changed |= select_stored_faces(mesh, faces, "SET", is_click)
        changed |= mode != "SUB" and use_face_mode()

    after = set() if mode == "SET" else set(before)
    for target in selectable:
        if mode in ("SET", "ADD") or target not in before:
            keep = mode != "SUB"
        elif len(targets[target]):
            keep = has_selected_faces(target.data)
        else:
            # As in Blender, Shift-click first makes a selected object active.
            keep = mode == "XOR" and is_click and target != layer_objects.active
        (after.add if keep else after.discard)(target)
    for each in before ^ after:
        each.select_set(each in after)
    changed |= before != set(layer_objects.selected)

    chosen = [each for each in selectable if each.select_get()]
    if chosen and mode != "SUB" and (is_click or layer_objects.active not in after):
        changed |= assign(layer_objects, "active", chosen[0])
    return changed
