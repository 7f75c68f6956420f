"""The selection that a mesh keeps in its attributes outside Edit Mode."""

import bpy
import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

from ..scene.snapshot.mesh import read
from .settings import assign
from .targets import Faces

UV_SELECTION = (".uv_select_vert", ".uv_select_edge", ".uv_select_face")


def has_selected_faces(mesh: Mesh) -> bool:
    return bool(_read_flags(mesh, ".select_poly", len(mesh.polygons)).any())


def select_stored_faces(mesh: Mesh, faces: Faces, mode: str, is_click: bool) -> bool:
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
        changed |= assign(mesh.polygons, "active", int(faces[0]))
    return changed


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
