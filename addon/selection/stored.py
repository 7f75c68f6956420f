"""The selection that a mesh keeps in its attributes outside Edit Mode."""

import zlib
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

from ..core.numpy_search.batch import expand
from ..scene.names import name_of
from ..scene.snapshot.mesh import read
from .request import ELEMENTS
from .settings import assign

Flags: TypeAlias = NDArray[np.bool_]

FACE_MASK_MODES = ("WEIGHT_PAINT", "VERTEX_PAINT", "TEXTURE_PAINT")
UV_SELECTION = (".uv_select_vert", ".uv_select_edge", ".uv_select_face")
# The end of its attributes' names, their domain, and the mesh's collection.
STORAGE = {
    "VERT": ("vert", "POINT", "vertices"),
    "EDGE": ("edge", "EDGE", "edges"),
    "FACE": ("poly", "FACE", "polygons"),
}


class Selection(NamedTuple):
    """A flag for each element of one kind. Those of the other kinds follow, as in a select mode."""

    element: str
    flags: Flags
    active: int = -1


class StoredMesh:
    """In Edit Mode, this is the mesh as it was on entering. Its attributes are then not at hand."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def face_starts(self) -> NDArray[np.int32]:
        return read(self.mesh.polygons, "loop_start", np.uint32).view(np.int32)

    @cached_property
    def corners(self) -> dict[str, NDArray[np.int32]]:
        """The vertex and the edge of each face corner."""
        mesh, names = self.mesh, {"VERT": "vertex_index", "EDGE": "edge_index"}
        if mesh.is_editmode or not mesh.polygons:
            return {kind: read(mesh.loops, name, np.uint32) for kind, name in names.items()}
        return {
            kind: read(mesh.attributes[f".corner_{kind.lower()}"].data, "value", np.int32)
            for kind in names
        }

    @cached_property
    def _edge_ends(self) -> NDArray[np.int32]:
        if not self.mesh.edges:
            return np.empty((0, 2), np.int32)
        return read(self.mesh.attributes[".edge_verts"].data, "value", np.int32, 2)

    @cached_property
    def topology_checksum(self) -> str:
        counts = np.array([self.count(each) for each in ELEMENTS], np.int64)
        return _checksum([counts, self.face_starts, *self.corners.values()])

    def selection_checksum(self) -> str:
        return _checksum([np.packbits(self.flags(each)) for each in ELEMENTS])

    def count(self, element: str) -> int:
        return len(getattr(self.mesh, STORAGE[element][2]))

    def empty(self, element: str) -> Selection:
        return Selection(element, np.zeros(self.count(element), bool))

    def flags(self, element: str, name: str = "select") -> Flags:
        suffix, _, collection = STORAGE[element]
        if self.mesh.is_editmode:
            return read(getattr(self.mesh, collection), name, bool)
        # Blender leaves out an attribute that is false everywhere.
        attribute = self.mesh.attributes.get(f".{name}_{suffix}")
        return read(attribute.data, "value", bool) if attribute else self.empty(element).flags

    def read(self, element: str) -> Selection:
        return Selection(element, self.flags(element))

    def flushed(self, selection: Selection, element: str) -> Flags:
        """An element is selected if one that it is part of is, or else if all of its parts are."""
        source, flags, _ = selection
        result = self.empty(element).flags
        if source == element or not flags.any():
            return flags.copy() if source == element else result
        if source == "FACE":
            faces, starts = np.flatnonzero(flags), np.append(self.face_starts, len(self.mesh.loops))
            owners, ranks = expand(starts[faces + 1] - starts[faces])
            result[self.corners[element][starts[faces][owners] + ranks]] = True
        elif element == "VERT":
            result[self._edge_ends[flags]] = True
        elif element == "EDGE":
            result = np.asarray(flags[self._edge_ends].all(axis=1))
        elif len(result):
            result = np.logical_and.reduceat(flags[self.corners[source]], self.face_starts)
        return result

    def write(self, selection: Selection) -> bool:
        """This makes Blender evaluate the mesh again, and outdates its simulations."""
        mesh = self.mesh
        active_attribute = mesh.attributes.active and name_of(mesh.attributes.active)
        written = [self._write_flags(each, self.flushed(selection, each)) for each in ELEMENTS]
        changed = any(written)
        if changed:
            if bpy.context.scene.tool_settings.use_uv_select_sync:
                # Without these, Blender 5 derives the UV selection from the mesh's again.
                for name in UV_SELECTION:
                    if name in mesh.attributes:
                        mesh.attributes.remove(mesh.attributes[name])
            # Blender keeps its index, which may have moved.
            for attribute in mesh.attributes:
                if name_of(attribute) == active_attribute:
                    mesh.attributes.active = attribute
            mesh.update_tag()
        if selection.element == "FACE" and selection.active >= 0:
            changed |= assign(mesh.polygons, "active", selection.active)
        return changed

    def _write_flags(self, element: str, flags: Flags) -> bool:
        if np.array_equal(flags, self.flags(element)):
            return False
        suffix, domain, _ = STORAGE[element]
        name, attributes = f".select_{suffix}", self.mesh.attributes
        attribute = attributes.get(name) or attributes.new(name, "BOOLEAN", domain)
        attribute.data.foreach_set("value", flags)
        return True


def _checksum(arrays: list[NDArray[Any]]) -> str:
    return "".join(f"{zlib.crc32(each.data):08x}" for each in arrays)
