"""The faces of a mesh as displayed and as the user edits it, for finding vertices and edges."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.face_elements import ElementMap, Polygons
from .attributes import read_once
from .snapshot.mesh import read, read_positions
from .snapshot.prototypes import Prototype
from .snapshot.snapshot import Snapshot

ELEMENT_DOMAINS = ["POINT", "EDGE"]  # mapped together, in one run of the modifiers


def polygons_of(
    snapshot: Snapshot, prototypes: Sequence[Prototype]
) -> list[tuple[Polygons, ElementMap | None]]:
    """For prototypes with mapped base faces. There is no map where nothing is renumbered."""

    def read_both(prototype: Prototype, _: Object, mesh: Mesh) -> tuple[Polygons, Polygons | None]:
        return read_polygons(mesh), _read_base(prototype.object) if prototype.renumbered else None

    polygons = read_once(snapshot, prototypes, "polygons", read_both)
    snapshot.map_base_indices(prototypes, ELEMENT_DOMAINS)
    found = []
    for prototype in prototypes:
        shown, base = polygons[prototype.mesh]
        elements = map(prototype.base_indices, ELEMENT_DOMAINS)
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


def _read_base(base: Object) -> Polygons:
    if not base.data.is_editmode:
        return read_polygons(base.data)
    with current_mesh(base) as mesh:
        return read_polygons(mesh)


@contextmanager
def current_mesh(edited: Object) -> Iterator[Mesh]:
    """A copy of the edit mesh. The object's own mesh is as it was on entering Edit Mode."""
    with bpy.data.temp_data() as data:
        mesh, copy = data.meshes.new("Edited"), bmesh.from_edit_mesh(edited.data).copy()
        copy.to_mesh(mesh)
        copy.free()
        yield mesh
