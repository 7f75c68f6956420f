"""Copies an evaluated mesh into arrays, which outlive it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import DTypeLike, NDArray

from ...core.gather.numpy_gather import look_up
from ...core.geometry import Geometry
from ...core.surface import CornerValues

Indices = NDArray[np.int32]

FACE, POINT, CURVE = range(3)  # what a primitive belongs to


class MeshCopy:
    """An evaluated mesh. Its arrays have a row for each triangle unless they say otherwise."""

    kind = FACE

    def __init__(
        self, mesh: Mesh, predecessor: "MeshCopy | None", signature: Hashable | None = None
    ) -> None:
        """The `predecessor` lends what still fits. `signature` is a `modifier_signature`."""
        self.corners: Indices | None = None  # None where they simply count up
        sizes = self.sizes = _sizes(mesh)
        if sizes["CORNER"] == 3 * sizes["FACE"]:  # which spares Blender the triangulation
            self.faces = np.arange(sizes["FACE"], dtype=np.int32)
        else:
            self.faces = read(mesh.loop_triangle_polygons, "value", np.int32)
            self.corners = read(mesh.loop_triangles, "loops", np.uint32, 3).view(np.int32)
        make = predecessor.geometry.updated if predecessor else Geometry
        self.geometry: Geometry = make(read_positions(mesh), _triangle_vertices(mesh, self.corners))

        # These two have a row for each face.
        self._slots = read_whole_numbers(mesh, "material_index", "INT", "FACE")
        self.hidden_faces = read_whole_numbers(mesh, ".hide_poly", "BOOLEAN", "FACE")

        uv_map = next((each for each in mesh.uv_layers[:] if each.active_render), None)
        self.uvs: CornerValues | None = uv_map and CornerValues(
            read(uv_map.uv, "vector", np.float32, 2), self.corners
        )

        self.later_reads: dict[Hashable, Any] = {}  # what `read_meshes` gave, by what was asked

        # For a mesh that modifiers made, by domain, as far as mapped; -1 where there is none.
        self.base_indices: dict[str, Indices] = {}
        self._signature = signature
        if signature is not None and predecessor and self._is_made_like(predecessor):
            self.base_indices = {k: v for k, v in predecessor.base_indices.items() if k == "FACE"}

    @property
    def base_faces(self) -> Indices | None:
        return self.base_indices.get("FACE")

    def set_base_indices(self, domain: str, by_element: Indices) -> None:
        """Those of faces are kept for each triangle."""
        self.base_indices[domain] = by_element[self.faces] if domain == "FACE" else by_element

    def has_faces_of(self, mesh: Mesh) -> bool:
        return _sizes(mesh) == self.sizes and np.array_equal(
            _triangle_vertices(mesh, self.corners), self.geometry.triangles
        )

    def is_copy_of(self, mesh: Mesh) -> bool:
        return self.has_faces_of(mesh) and np.array_equal(
            read_positions(mesh), self.geometry.positions, equal_nan=True
        )

    def _is_made_like(self, other: "MeshCopy") -> bool:
        return (
            other._signature == self._signature
            and other.geometry.triangles is self.geometry.triangles
            and np.array_equal(other.faces, self.faces)
        )

    @cached_property
    def unhidden_geometry(self) -> Geometry:
        if self.hidden_faces is None or not self.hidden_faces.any():
            return self.geometry
        return self.geometry.without(self.hidden_faces[self.faces])

    @cached_property
    def kinds(self) -> Indices:
        return np.broadcast_to(np.int32(self.kind), len(self.faces))

    @property
    def elements(self) -> Indices:
        """The point or hair, of which a mesh has none."""
        return self.no_faces

    @cached_property
    def no_faces(self) -> Indices:
        return np.broadcast_to(np.int32(-1), len(self.faces))

    @cached_property
    def materials(self) -> Indices:
        if self._slots is None:
            return np.broadcast_to(np.int32(0), len(self.faces))
        return self._slots[self.elements if self.kind else self.faces]


def read(collection: Any, name: str, dtype: DTypeLike, *row_shape: int) -> NDArray[Any]:
    """`dtype` must be Blender's own, sign included, or this is 40 times slower."""
    array = np.empty((len(collection), *row_shape), dtype)
    collection.foreach_get(name, array.ravel())
    return array


def read_positions(mesh: Mesh) -> NDArray[np.float32]:
    return read(mesh.attributes["position"].data, "vector", np.float32, 3)


def _triangle_vertices(mesh: Mesh, corners: Indices | None) -> Indices:
    """Asking `loop_triangles` for its vertices is a hundred times slower."""
    by_corner = read(mesh.attributes[".corner_vert"].data, "value", np.int32)
    return by_corner.reshape(-1, 3) if corners is None else look_up(by_corner, corners)


def _sizes(mesh: Mesh) -> dict[str, int]:
    points, edges, faces = len(mesh.vertices), len(mesh.edges), len(mesh.polygons)
    return {"POINT": points, "EDGE": edges, "FACE": faces, "CORNER": len(mesh.loops)}


def read_whole_numbers(mesh: Mesh, name: str, data_type: str, domain: str) -> NDArray[Any] | None:
    attribute = mesh.attributes.get(name)
    if attribute is None or attribute.domain != domain or attribute.data_type != data_type:
        return None
    return read(attribute.data, "value", np.int32 if data_type == "INT" else np.bool_)


def union_of(face_lists: Sequence[NDArray[np.integer]]) -> NDArray[np.intp]:
    """Each face once, in order. Counting is quicker than the sort in `np.unique`."""
    return np.flatnonzero(np.bincount(np.concatenate(face_lists)))


def evaluated_mesh(evaluated: Object) -> AbstractContextManager[Mesh]:
    """The object's mesh with arrays in it, which in Edit Mode it may lack until converted."""
    mesh = evaluated.data
    return converted_mesh(evaluated) if mesh.is_editmode else nullcontext(mesh)


@contextmanager
def converted_mesh(evaluated: Object, **options: Any) -> Iterator[Mesh]:
    """Not by `to_mesh`, which would free the mesh that the user's script got from it, nor in
    `bpy.data`, which would make Blender rebuild its depsgraph.
    """
    with bpy.data.temp_data() as data:
        mesh = data.meshes.new_from_object(evaluated, **options)
        try:
            yield mesh
        finally:
            data.meshes.remove(mesh, do_unlink=False)  # gives its materials their users back
