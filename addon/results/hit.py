"""The answer for one ray."""

import math
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ..core.cameras.camera import Camera
from ..core.elementwise import Rows, transform_point
from ..core.geometry import Geometry
from ..core.pipeline import Ray, local_to_triangle, world_to_local
from ..core.rays import HitRecord
from ..core.surface import interpolate, point_at, world_normal
from ..core.triangle import Intersection
from ..scene.snapshot.mesh import MeshCopy
from ..scene.visibility.filtered_scene import FilteredScene

_FIELDS = (
    *("instance_id", "face", "evaluated_face", "triangle", "barycentric", "location"),
    *("local_location", "normal", "front_facing", "distance", "depth", "uv", "material_index"),
    *("material_name", "matrix_world"),
)


class Sample(NamedTuple):
    """One triangle's numbers, so that a kept Hit does not keep a whole mesh in memory."""

    ray: Ray
    camera: Camera | None
    matrix: Rows
    inverse: Rows
    corners: Rows
    searched_corners: Rows  # differ from `corners` where a zero scale flattens the mesh
    uvs: Rows | None
    has_base_mesh: bool
    mesh: "weakref.ref[MeshCopy]"


@dataclass(frozen=True, eq=False, repr=False)
class Hit:
    """Where a ray met a face. Its numbers and names stay true when the scene changes."""

    object: Object  # whose mesh was hit; the instancer where there is no such object
    object_name: str
    instancer: Object | None
    instancer_name: str | None
    instance_id: tuple[int, ...] | None  # Blender's persistent id
    face: int | None  # of `object.data`: the one that the user can edit, if there is one
    evaluated_face: int
    triangle: int
    distance: float
    material_index: int
    material_name: str | None
    _sample: Sample

    @classmethod
    def at(
        cls, filtered: FilteredScene, ray: Ray, camera: Camera | None, record: HitRecord
    ) -> "Hit":
        t, instance, triangle = record[:3]
        prototype, row, world = (
            filtered.prototype_of(instance),
            filtered.rows.item(instance),
            filtered.world,
        )
        mesh, snapshot = prototype.mesh, filtered.snapshot
        corners = _corners(mesh.geometry, triangle)
        searched = world.geometries[world.geometry_index.item(instance)]
        uvs = mesh.uvs(triangle)
        sample = Sample(
            ray,
            camera,
            snapshot.matrices[row].tolist(),
            world.world_to_local[instance].tolist(),
            corners,
            corners if searched is mesh.geometry else _corners(searched, triangle),
            None if uvs is None else uvs.tolist(),
            prototype.has_base_mesh,
            weakref.ref(mesh),
        )
        face, evaluated_face = prototype.base_faces.item(triangle), mesh.faces.item(triangle)
        material = 0 if mesh.face_materials is None else mesh.face_materials.item(evaluated_face)
        slots = prototype.materials
        return cls(
            prototype.object,
            prototype.object_name,
            prototype.instancer,
            prototype.instancer_name,
            tuple(snapshot.instance_ids[row].tolist()) if prototype.instancer_name else None,
            face if face >= 0 else None,
            evaluated_face,
            triangle,
            t,
            material,
            slots[min(max(material, 0), len(slots) - 1)][0] if slots else None,
            sample,
        )

    @property
    def no_face_reason(self) -> str | None:
        if self.face is not None:
            return None
        if self._sample.has_base_mesh:
            return "A modifier made this face, and no face of the mesh is its source"
        if self.instancer_name == self.object_name:
            return "Nodes made this instance, so it has no mesh to edit"
        return "This object's surface does not come from an editable mesh"

    @property
    def depth(self) -> float:
        camera = self._sample.camera
        return camera.depth(self._sample.ray, self.distance) if camera else math.nan

    @property
    def barycentric(self) -> Vector:
        return Vector((self._intersection.u, self._intersection.v)).freeze()

    @property
    def front_facing(self) -> bool:
        return bool(self._intersection.front)

    @property
    def location(self) -> Vector:
        return Vector(point_at(self._sample.ray, self.distance)).freeze()

    @property
    def local_location(self) -> Vector:
        return self._interpolated(self._sample.corners)

    @property
    def normal(self) -> Vector:
        return Vector(world_normal(self._sample.inverse, *self._sample.searched_corners)).freeze()

    @property
    def uv(self) -> Vector | None:
        return self._sample.uvs and self._interpolated(self._sample.uvs)

    @property
    def matrix_world(self) -> Matrix:
        # A copy, but not frozen: in Blender 4.5, NumPy cannot read a frozen Matrix.
        return Matrix(self._sample.matrix)

    @property
    def local_ray(self) -> Ray:
        return world_to_local(self._sample.inverse, self._sample.ray)

    @property
    def triangle_corners(self) -> tuple[Vector, ...]:
        """A, B and C in world space."""
        matrix = self._sample.matrix
        return tuple(
            Vector(transform_point(matrix, each)).freeze() for each in self._sample.corners
        )

    def outline(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The whole face as displayed, in world space: its triangles and its border's edges.

        This needs the mesh, so ask before the scene changes.
        """
        mesh = self._sample.mesh()
        if mesh is None:
            raise ReferenceError(f"the mesh of {self.object_name!r} has changed since this hit")
        faces = mesh.faces if self.face is None or mesh.base_faces is None else mesh.base_faces
        triangles = mesh.geometry.triangles[np.flatnonzero(faces == faces[self.triangle])]
        edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        pairs, uses = np.unique(np.ascontiguousarray(edges).view(np.int64), return_counts=True)
        border = pairs[uses == 1].view(np.int32).reshape(-1, 2)
        matrix, positions = np.array(self._sample.matrix), mesh.geometry.positions
        linear, translation = matrix[:3, :3].T, matrix[:3, 3]
        return positions[triangles] @ linear + translation, positions[border] @ linear + translation

    def as_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them: objects by name, vectors as lists, NaN as None."""
        values: dict[str, Any] = {"object": self.object_name, "instancer": self.instancer_name}
        for name in _FIELDS:
            value = getattr(self, name)
            is_sequence = isinstance(value, Vector | Matrix | tuple)
            values[name] = np.array(value).tolist() if is_sequence else value
        return values if self._sample.camera else values | {"depth": None}

    @cached_property
    def _intersection(self) -> Intersection:
        return local_to_triangle(self.local_ray, *self._sample.searched_corners)

    def _interpolated(self, at_corners: Rows) -> Vector:
        u, v = self.barycentric
        components = zip(*at_corners, strict=True)
        return Vector([interpolate(a, b, c, u, v) for a, b, c in components]).freeze()

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Hit) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash((self.object_name, self.triangle, self.distance))

    def __repr__(self) -> str:
        via = "" if self.instancer_name is None else f" via {self.instancer_name!r}"
        location = ", ".join(f"{each:.6g}" for each in self.location)
        return (
            f"<Hit {self.object_name!r}{via} face {self.face} at ({location}), "
            f"distance {self.distance:.6g}>"
        )


def _corners(geometry: Geometry, triangle: int) -> Rows:
    return geometry.positions.take(geometry.triangles[triangle], 0).tolist()
