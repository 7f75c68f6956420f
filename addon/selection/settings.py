"""Writes that say whether they changed anything, which decides whether there is an undo step."""

from typing import Any

import bpy

FACE_MODE = (False, False, True)


def assign(owner: Any, name: str, value: Any) -> bool:
    """Write only a new value, since any write makes Blender evaluate again."""
    changed = bool(getattr(owner, name) != value)
    if changed:
        setattr(owner, name, value)
    return changed


def use_face_mode() -> bool:
    settings = bpy.context.scene.tool_settings
    if tuple(settings.mesh_select_mode) == FACE_MODE:
        return False
    if bpy.context.mode == "EDIT_MESH":
        bpy.ops.mesh.select_mode(type="FACE")  # the setting alone reaches only the active mesh
    else:
        settings.mesh_select_mode = FACE_MODE
    return True
