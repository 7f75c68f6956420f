"""The faces of a mesh as displayed and as the user edits it, for finding vertices and edges."""

from collections.abc import Sequence

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.face_elements import ElementMap, Polygons
from .attributes import read_once
from .snapshot.mesh import read, read_positions
from .snapshot.prototypes import Prototype
from .snapshot.snapshot import Snapshot


def polygons_of(
    snapshot: Snapshot, prototypes: Sequence[Prototype]
) -> list[tuple[Polygons, ElementMap | None]]:
    """For prototypes with mapped base faces. There is no map where nothing is renumbered."""

    def read_both(prototype: Prototype, _: Object, mesh: Mesh) -> tuple[Polygons, Polygons | None]:
        return read_polygons(mesh), _read_base(
            prototype.object.data
        ) if prototype.renumbered else None

    polygons = read_once(snapshot, prototypes, "polygons", read_both)
    found = []
    for prototype, elements in zip(prototypes, snapshot.base_elements(prototypes), strict=True):
        shown, base = polygons[prototype.mesh]
        # A face with n corners has n - 2 triangles.
        first_triangles = shown.starts[:-1] - 2 * np.arange(len(shown.starts) - 1) if base else None
        found.append(
            (shown, base and ElementMap(base, prototype.base_faces[first_triangles], *elements))
        )
    return found


def read_polygons(mesh: Mesh) -> Polygons:
    starts = np.append(read(mesh.polygons, "loop_start", np.int32), len(mesh.loops))
    corners = (mesh.attributes[name].data for name in (".corner_vert", ".corner_edge"))
    return Polygons(read_positions(mesh), starts, *(read(e, "value", np.int32) for e in corners))


def _read_base(mesh: Mesh) -> Polygons:
    if not mesh.is_editmode:
        return read_polygons(mesh)
    with bpy.data.temp_data() as data:  # in Edit Mode, the mesh's own arrays are stale
        current, edited = data.meshes.new("Edited"), bmesh.from_edit_mesh(mesh).copy()
        edited.to_mesh(current)
        edited.free()
        return read_polygons(current)
