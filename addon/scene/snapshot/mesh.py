"""Copies an evaluated mesh into arrays, which outlive it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import DTypeLike, NDArray

from ...core.geometry import Geometry
from ...core.surface import CornerValues


class MeshCopy:
    """An evaluated mesh. Its arrays have a row for each triangle unless they say otherwise."""

    def __init__(self, mesh: Mesh, predecessor: "MeshCopy | None") -> None:
        positions = read_positions(mesh)
        triangulation = Triangulation(mesh)
        make_geometry = predecessor.geometry.updated if predecessor else Geometry
        self.geometry: Geometry = make_geometry(positions, triangulation.vertices)
        self.faces = triangulation.faces

        # These two have a row for each face.
        self.face_materials = read_face_attribute(mesh, "material_index", "INT")
        self.hidden_faces = read_face_attribute(mesh, ".hide_poly", "BOOLEAN")

        uv_map = next((each for each in mesh.uv_layers if each.active_render), None)
        self.uvs: CornerValues | None = uv_map and CornerValues(
            read(uv_map.uv, "vector", np.float32, 2), triangulation.corners
        )

        # Traced on the first hit, for a mesh that modifiers made; -1 where there is none.
        self.base_faces: NDArray[np.int32] | None = None
        self._recipe: Hashable | None = None
        self._inherited: dict[Hashable, NDArray[np.int32] | None] = {}
        if predecessor and predecessor._recipe is not None and self._has_faces_of(predecessor):
            self._inherited[predecessor._recipe] = predecessor.base_faces

    def set_recipe(self, recipe: Hashable | None) -> None:
        """Say how modifiers made this mesh. If its predecessor was made alike, tracing is done."""
        self._recipe = recipe
        if self.base_faces is None:
            self.base_faces = self._inherited.get(recipe)

    def _has_faces_of(self, other: "MeshCopy") -> bool:
        same_triangles = other.geometry.triangles is self.geometry.triangles
        return same_triangles and np.array_equal(other.faces, self.faces)

    @cached_property
    def unhidden_geometry(self) -> Geometry:
        if self.hidden_faces is None or not self.hidden_faces.any():
            return self.geometry
        return self.geometry.without(self.hidden_faces[self.faces])

    @cached_property
    def no_faces(self) -> NDArray[np.int32]:
        return np.broadcast_to(np.int32(-1), len(self.faces))

    @cached_property
    def materials(self) -> NDArray[np.int32]:
        if self.face_materials is None:
            return np.broadcast_to(np.int32(0), len(self.faces))
        return self.face_materials[self.faces]


def read(collection: Any, name: str, dtype: DTypeLike, *row_shape: int) -> NDArray[Any]:
    """`dtype` must be Blender's own, sign included, or this is 40 times slower."""
    array = np.empty((len(collection), *row_shape), dtype)
    collection.foreach_get(name, array.ravel())
    return array


def read_positions(mesh: Mesh) -> NDArray[np.float32]:
    return read(mesh.attributes["position"].data, "vector", np.float32, 3)


class Triangulation:
    """Blender's triangles for a mesh. A mesh of triangles alone spares it computing them."""

    def __init__(self, mesh: Mesh) -> None:
        self.corners: NDArray[np.int32] | None = None  # None where they simply count up
        if len(mesh.loops) == 3 * len(mesh.polygons):
            self.faces = np.arange(len(mesh.polygons), dtype=np.int32)
        else:
            self.faces = read(mesh.loop_triangle_polygons, "value", np.int32)
            self.corners = read(mesh.loop_triangles, "loops", np.uint32, 3).view(np.int32)
        # Asking `loop_triangles` for its vertices is a hundred times slower.
        corner_vertices = read(mesh.attributes[".corner_vert"].data, "value", np.int32)
        if self.corners is None:
            self.vertices = corner_vertices.reshape(-1, 3)
        else:
            self.vertices = corner_vertices.take(self.corners, mode="wrap")


def read_face_attribute(mesh: Mesh, name: str, data_type: str) -> NDArray[Any] | None:
    attribute = mesh.attributes.get(name)
    if attribute is None or attribute.domain != "FACE" or attribute.data_type != data_type:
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
