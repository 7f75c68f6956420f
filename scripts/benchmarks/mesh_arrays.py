"""The evaluated scene as arrays, by Blender's fastest reads. It shares no code with Ray Pick."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from numpy.typing import NDArray


class PlacedMesh(NamedTuple):
    positions: NDArray[np.float32]
    triangles: NDArray[np.uint32]
    faces: NDArray[np.int32]  # of each triangle
    matrices: NDArray[np.float32]  # of each place where it stands, transposed

    def in_world(self, points: NDArray[Any]) -> NDArray[Any]:
        """The points of one copy after another."""
        if len(self.matrices) == 1 and (self.matrices == np.eye(4)).all():
            return points
        return (points @ self.matrices[:, :3, :3] + self.matrices[:, 3:, :3]).reshape(-1, 3)


def placed_meshes() -> list[PlacedMesh]:
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    meshes: dict[int, Any] = {}
    rows: dict[int, list[int]] = {}
    row = -1
    for row, instance in enumerate(instances):
        shown = instance.object
        if shown.type == "MESH" and instance.show_self:
            mesh = shown.data
            key = mesh.as_pointer()
            if key not in meshes:
                meshes[key] = _arrays_of(mesh) if mesh.polygons else None
            rows.setdefault(key, []).append(row)
    matrices = np.empty((row + 1, 4, 4), np.float32)
    instances.foreach_get("matrix_world", matrices.ravel())
    return [PlacedMesh._make((*each, matrices[rows[key]])) for key, each in meshes.items() if each]


def _arrays_of(mesh: bpy.types.Mesh) -> tuple[NDArray[Any], ...]:
    def column(items: Any, name: str, dtype: Any, width: int = 1) -> NDArray[Any]:
        values = np.empty(len(items) * width, dtype)
        items.foreach_get(name, values)
        return values

    positions = column(mesh.attributes["position"].data, "vector", np.float32, 3)
    vertices = column(mesh.attributes[".corner_vert"].data, "value", np.int32).view(np.uint32)
    triangles = vertices.take(column(mesh.loop_triangles, "loops", np.uint32, 3), mode="wrap")
    faces = column(mesh.loop_triangle_polygons, "value", np.int32)
    return positions.reshape(-1, 3), triangles.reshape(-1, 3), faces
