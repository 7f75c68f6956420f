"""Selecting what was picked, leaving things as Blender's own select would."""

import bmesh
import bpy

from ..results.hit import Hit
from ..scene.names import name_of
from .edit_mode import items_in, select_in_edit_mode
from .object_mode import select_in_face_mask, select_in_object_mode
from .request import MODES, Request
from .stored import FACE_MASK_MODES
from .targets import Picked, Targets, targets_of


def select(picked: Picked, mode: str = "SET") -> bool:
    """Select a `Hit`, `Hits`, `{object: faces}` or None, and say whether anything changed.

    `mode` is SET, ADD, SUB, XOR or AND. A `Hit` also becomes the active face and object.
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    return select_targets(targets_of(picked), Request(mode, is_click=isinstance(picked, Hit)))


def select_targets(targets: Targets, request: Request) -> bool:
    active = bpy.context.view_layer.objects.active
    if active is None or active.mode == "OBJECT":
        return select_in_object_mode(targets, request)
    if active.mode == "EDIT" and active.type == "MESH":
        return select_in_edit_mode(targets, request)
    if active.mode in FACE_MASK_MODES:
        return select_in_face_mask(active, targets, request)
    raise RuntimeError(
        f"faces cannot be selected while {name_of(active)!r} is in "
        f"{active.mode.replace('_', ' ').title()} Mode: switch to Object Mode"
    )


def is_selected(targets: Targets, element: str) -> bool:
    """Whether Blender shows the target of a click as selected."""
    for target, indices in targets.items():
        if target.mode == "EDIT":
            edit_mesh = bmesh.from_edit_mesh(target.data)
            return all(items_in(edit_mesh, element)[index].select for index in indices.tolist())
        return bool(target.select_get())
    return False
