"""Writes that say whether they changed anything, which decides whether there is an undo step."""

from typing import Any

import bpy

from .request import ELEMENTS


def assign(owner: Any, name: str, value: Any) -> bool:
    """Write only a new value, since any write makes Blender evaluate again."""
    changed = bool(getattr(owner, name) != value)
    if changed:
        setattr(owner, name, value)
    return changed


def select_mode() -> list[str]:
    """The elements that it has, finest first."""
    flags = bpy.context.scene.tool_settings.mesh_select_mode
    return [element for element, is_on in zip(ELEMENTS, flags, strict=True) if is_on]


def use_select_mode(element: str, is_click: bool) -> bool:
    """A click keeps a mode of several elements. More faces would select the ones in between."""
    if select_mode() == [element] or (is_click and element in select_mode()):
        return False
    if bpy.context.mode == "EDIT_MESH":
        bpy.ops.mesh.select_mode(type=element)  # the setting alone reaches only the active mesh
    else:
        bpy.context.scene.tool_settings.mesh_select_mode = [each == element for each in ELEMENTS]
    return True
