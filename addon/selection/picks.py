"""What was picked of a mesh in Object Mode, noted in two of its properties.

Setting them makes Blender evaluate nothing, and it takes them through undo, files and copies.
Checksums void the note if the mesh's faces or its own selection change.
"""

import base64
import zlib

import numpy as np
from bpy.types import Mesh

from .settings import assign
from .stored import Selection, StoredMesh


def is_pending(mesh: Mesh) -> bool:
    """Whether there may be picks that the mesh's own selection does not show yet."""
    return bool(getattr(mesh, "raypick_replaces", ""))


def element_of(mesh: Mesh) -> str:
    """Of a mesh with a note, whether that still holds or not."""
    return str(mesh.raypick_picks.split(maxsplit=2)[1])


def recall(stored: StoredMesh) -> Selection | None:
    note = getattr(stored.mesh, "raypick_picks", "")  # the API also works unregistered
    if not note or not note.startswith(f"{stored.topology_checksum} "):
        return None
    _, element, active, packed = note.split()
    bits = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
    flags = np.unpackbits(bits, count=stored.count(element)).view(bool)
    if is_pending(stored.mesh):
        holds = stored.mesh.raypick_replaces == stored.selection_checksum()
    else:
        holds = np.array_equal(flags, stored.flags(element))
    return Selection(element, flags, int(active)) if holds else None


def defer(stored: StoredMesh, selection: Selection) -> bool:
    """Note the selection, and leave the mesh's own as it is."""
    changed = _note(stored, selection)
    if changed or recall(stored) is None:
        stored.mesh.raypick_replaces, changed = stored.selection_checksum(), True
    return changed


def write(stored: StoredMesh, selection: Selection) -> bool:
    """Make the selection the mesh's own."""
    changed = stored.write(selection)
    if hasattr(stored.mesh, "raypick_picks"):
        changed |= _note(stored, selection) and is_pending(stored.mesh)
        stored.mesh.property_unset("raypick_replaces")
    return changed


def write_pending(mesh: Mesh) -> None:
    stored = StoredMesh(mesh)
    if selection := recall(stored):
        write(stored, selection)
    mesh.property_unset("raypick_replaces")


def _note(stored: StoredMesh, selection: Selection) -> bool:
    element, flags, active = selection
    packed = base64.b64encode(zlib.compress(np.packbits(flags).tobytes(), 1)).decode("ascii")
    note = f"{stored.topology_checksum} {element} {active} {packed}"
    return assign(stored.mesh, "raypick_picks", note)
