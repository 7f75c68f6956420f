"""Selecting objects, and with them the elements that Tab will show."""

import bpy
from bpy.types import Object

from . import picks
from .request import ELEMENTS, Request
from .settings import assign, select_mode, use_select_mode
from .stored import Selection, StoredMesh
from .targets import NO_ELEMENTS, Indices, Targets, by_mesh


def select_in_object_mode(targets: Targets, request: Request) -> bool:
    layer_objects = bpy.context.view_layer.objects
    before = set(layer_objects.selected)
    selectable = [each for each in targets if each.visible_get() and not each.hide_select]
    # As in Blender, Shift-click first makes a selected object active.
    activates = request.mode == "XOR" and request.is_click and layer_objects.active not in targets
    if activates and request.is_deferred:
        request = request._replace(mode="ADD")
    changed, has_elements = _select_elements(targets, request, before, selectable)

    mode = request.mode
    after = set() if mode in ("SET", "AND") else set(before)
    for target in selectable:
        if mode in ("SET", "ADD") or target not in before:
            keep = request.adds
        elif len(targets[target]) and target.data in has_elements:
            keep = has_elements[target.data]
        else:
            keep = mode == "AND" or activates
        (after.add if keep else after.discard)(target)
    for each in before ^ after:
        each.select_set(each in after)
    changed |= before != set(layer_objects.selected)

    # Blender's own drag leaves the active object alone, but Tab needs one that has the picks.
    needs_picks = request.is_deferred and not request.is_click
    chosen = [
        each for each in selectable if each.select_get() and (len(targets[each]) or not needs_picks)
    ]
    if chosen and request.adds and (request.is_click or layer_objects.active not in after):
        changed |= assign(layer_objects, "active", chosen[0])
    return changed


def _select_elements(
    targets: Targets, request: Request, selected: set[Object], selectable: list[Object]
) -> tuple[bool, dict[bpy.types.Mesh, bool]]:
    """Whether anything changed, and whether anything is left selected in each mesh."""
    selected_data = {each.data for each in selected}
    # An unselected object shows nothing selected, whatever its mesh remembers.
    afresh = {each.data for each in selectable} - selected_data
    changes = []
    for mesh, indices in by_mesh(targets).items():
        if mesh.is_editmode or (mesh in afresh and not request.adds):
            continue  # in Edit Mode it is another scene's, whose selection is not ours to change
        stored = StoredMesh(mesh)
        if mesh in afresh or request.mode == "SET":
            changes.append((stored, stored.empty("FACE"), indices))
        elif start := _start_of(stored, request):
            changes.append((stored, start, indices))

    is_first = not any(start.flags.any() for _, start, _ in changes) and not any(
        getattr(each, "raypick_picks", "") for each in selected_data
    )
    changed, has_elements = False, {}
    if changes and request.adds and (request.mode == "SET" or is_first):
        changed = use_select_mode(request.element, request.is_click)
    for stored, start, indices in changes:
        selection = _combined(stored, start, indices, request, select_mode()[0])
        changed |= (picks.defer if request.is_deferred else picks.write)(stored, selection)
        has_elements[stored.mesh] = bool(selection.flags.any())
    return changed, has_elements


def _start_of(stored: StoredMesh, request: Request) -> Selection | None:
    """What the request changes. None if it is about the object, as with Blender's own select."""
    start = picks.recall(stored)
    if start is None:
        start = stored.read(select_mode()[0])
        # The tool does not show this selection, so there is nothing to take from.
        is_unseen = request.is_deferred and not request.adds
        if is_unseen or (request.ignores_select_all and start.flags.all()):
            start = stored.empty("FACE")
    toggles_object = request.mode == "XOR" and request.is_deferred
    is_about_object = request.ignores_select_all and (toggles_object or not request.adds)
    return None if is_about_object and not start.flags.any() else start


def _combined(
    stored: StoredMesh, start: Selection, indices: Indices, request: Request, finest: str
) -> Selection:
    """In the finest elements that the request or the select mode has, so that nothing is lost."""
    element, mode = request.element, request.mode
    unit = min(element, finest, key=ELEMENTS.index)
    picked = stored.empty(element).flags
    picked[indices] = True
    picked &= ~stored.flags(element, "hide")
    was_selected = stored.flushed(start, element)

    added = {"XOR": picked & ~was_selected, "AND": picked & was_selected}.get(mode, picked)
    removed = picked & was_selected if mode in ("SUB", "XOR") else stored.empty(element).flags
    flags = stored.empty(unit).flags if mode in ("SET", "AND") else stored.flushed(start, unit)
    flags &= ~stored.flushed(Selection(element, removed), unit)
    if mode != "SUB":
        flags |= stored.flushed(Selection(element, added), unit)

    active = start.active if start.element == unit else -1
    if request.is_click and unit == element and len(indices) and flags[indices[0]]:
        active = int(indices[0])
    return Selection(unit, flags, active)


def select_in_face_mask(painted: Object, targets: Targets, request: Request) -> bool:
    stored = StoredMesh(painted.data)
    faces = targets.get(painted, NO_ELEMENTS)
    return picks.write(stored, _combined(stored, stored.read("FACE"), faces, request, "FACE"))
