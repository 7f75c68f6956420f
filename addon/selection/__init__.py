"""Selecting what was picked, leaving things as Blender's own select would."""

import bpy

from ..results.hit import Hit
from .edit_mode import select_in_edit_mode
from .object_mode import select_in_object_mode
from .stored_faces import select_stored_faces
from .targets import NO_FACES, Picked, targets_of

MODES = ("SET", "ADD", "SUB", "XOR")
FACE_MASK_MODES = ("WEIGHT_PAINT", "VERTEX_PAINT", "TEXTURE_PAINT")


def select(picked: Picked, mode: str = "SET") -> bool:
    """Select a `Hit`, `Hits`, `{object: faces}` or None, and say whether anything changed.

    `mode` is SET, ADD, SUB or XOR. A `Hit` also becomes the active face and object.
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    targets = targets_of(picked)
    is_click = isinstance(picked, Hit)
    active = bpy.context.view_layer.objects.active
    if active is None or active.mode == "OBJECT":
        return select_in_object_mode(targets, mode, is_click)
    if active.mode == "EDIT" and active.type == "MESH":
        return select_in_edit_mode(targets, mode, is_click)
    if active.mode in FACE_MASK_MODES:
        return select_stored_faces(active.data, targets.get(active, NO_FACES), mode, is_click)
    raise RuntimeError(
        f"faces cannot be selected while {active.name!r} is in "
        f"{active.mode.replace('_', ' ').title()} Mode: switch to Object Mode"
    )
