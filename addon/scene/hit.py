"""The answer for one ray."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ..core.pipeline import Lens, Ray, local_to_triangle, world_to_local
from ..core.rays import Crossing
from ..core.surface import depth_at, interpolate, point_at, world_normal
from ..core.triangle import Intersection
from .parts import Part
from .stage import Stage

_FIELDS = (
    *("object_name", "instancer_name", "instance_id", "face", "evaluated_face", "triangle"),
    *("barycentric", "location", "local_location", "normal", "front_facing", "distance", "depth"),
    *("uv", "material_index", "material_name", "matrix_world"),
)


class Hit:
    """Where a ray met a face. Frozen: its numbers and names stay true when the scene changes."""

    _stage: Stage
    _part: Part
    _ray: Ray
    _lens: Lens | None
    _crossing: Crossing

    def __init__(self, stage: Stage, ray: Ray, lens: Lens | None, crossing: Crossing) -> None:
        part = stage.part_of(crossing.instance)
        vars(self).update(_stage=stage, _part=part, _ray=ray, _lens=lens, _crossing=crossing)

    @property
    def object(self) -> Object:
        """The original object whose mesh was hit; the instancer where there is no such object."""
        return self._part.object

    @property
    def object_name(self) -> str:
        return self._part.object_name

    @property
    def instancer(self) -> Object | None:
        return self._part.instancer

    @property
    def instancer_name(self) -> str | None:
        return self._part.instancer_name

    @property
    def instance_id(self) -> tuple[int, ...] | None:
        """Blender's persistent id of the instance."""
        if self._part.instancer_name is None:
            return None
        return tuple(self._stage.snapshot.instance_ids[self._row].tolist())

    @property
    def face(self) -> int | None:
        """The face of `object.data` that the user can edit, if there is one."""
        face = self._part.base_faces.item(self._crossing.triangle)
        return face if face >= 0 else None

    @property
    def no_face_reason(self) -> str | None:
        if self.face is not None:
            return None
        if self._part.has_base_mesh:
            return "A modifier made this face, and no face of the mesh is its source"
        if self.instancer_name == self.object_name:
            return "Nodes made this instance, so it has no mesh to edit"
        return "This object's surface does not come from an editable mesh"

    @property
    def evaluated_face(self) -> int:
        return int(self._part.mesh.faces[self.triangle])

    @property
    def triangle(self) -> int:
        return self._crossing.triangle

    @property
    def distance(self) -> float:
        return self._crossing.t

    @property
    def depth(self) -> float:
        return depth_at(self._lens, self._ray, self.distance) if self._lens else math.nan

    @property
    def barycentric(self) -> Vector:
        return Vector((self._intersection.u, self._intersection.v)).freeze()

    @property
    def front_facing(self) -> bool:
        return bool(self._intersection.front)

    @property
    def location(self) -> Vector:
        return Vector(point_at(self._ray, self.distance)).freeze()

    @property
    def local_location(self) -> Vector:
        geometry = self._part.mesh.geometry
        return self._interpolated(geometry.positions[geometry.triangles[self.triangle]])

    @property
    def normal(self) -> Vector:
        return Vector(world_normal(self._inverse, *self._searched_corners)).freeze()

    @property
    def uv(self) -> Vector | None:
        mesh = self._part.mesh
        if mesh.corner_uvs is None or mesh.corners is None:
            return None
        return self._interpolated(mesh.corner_uvs[mesh.corners[self.triangle]])

    @property
    def material_index(self) -> int:
        materials = self._part.mesh.face_materials
        return 0 if materials is None else int(materials[self.evaluated_face])

    @property
    def material_name(self) -> str | None:
        slots = self._part.materials
        return slots[min(max(self.material_index, 0), len(slots) - 1)][0] if slots else None

    @property
    def matrix_world(self) -> Matrix:
        # A copy, but not frozen: in Blender 4.5, NumPy cannot read a frozen Matrix.
        return Matrix(self._stage.snapshot.matrices[self._row].tolist())

    @property
    def local_ray(self) -> Ray:
        return world_to_local(self._inverse, self._ray)

    @property
    def triangle_corners(self) -> tuple[Vector, ...]:
        """A, B and C in world space."""
        corners = self._to_world(self._part.mesh.geometry.triangles[self.triangle])
        return tuple(Vector(corner).freeze() for corner in corners)

    def outline(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The whole face as displayed, in world space: its triangles and its border's edges."""
        mesh = self._part.mesh
        faces = mesh.faces if self.face is None else self._part.base_faces
        triangles = mesh.geometry.triangles[np.flatnonzero(faces == faces[self.triangle])]
        edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        pairs, uses = np.unique(np.ascontiguousarray(edges).view(np.int64), return_counts=True)
        border = pairs[uses == 1].view(np.int32).reshape(-1, 2)
        return self._to_world(triangles), self._to_world(border)

    def as_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them: objects by name, vectors as lists, NaN as None."""
        values = {name: getattr(self, name) for name in _FIELDS}
        values["depth"] = None if self._lens is None else self.depth
        return {
            name if name == "material_name" else name.removesuffix("_name"): (
                np.array(value).tolist() if isinstance(value, Vector | Matrix | tuple) else value
            )
            for name, value in values.items()
        }

    @property
    def _row(self) -> int:
        return int(self._stage.rows[self._crossing.instance])

    @property
    def _inverse(self) -> Any:
        return self._stage.world.inverses[self._crossing.instance].tolist()

    @property
    def _searched_corners(self) -> Any:
        world = self._stage.world
        geometry = world.geometries[world.geometry_index[self._crossing.instance]]
        return geometry.positions[geometry.triangles[self.triangle]].tolist()

    @cached_property
    def _intersection(self) -> Intersection:
        return local_to_triangle(self.local_ray, *self._searched_corners)

    def _interpolated(self, at_corners: NDArray[np.float32]) -> Vector:
        a, b, c = at_corners.astype(np.float64)
        return Vector(interpolate(a, b, c, self._intersection.u, self._intersection.v)).freeze()

    def _to_world(self, vertices: NDArray[np.int32]) -> NDArray[np.float64]:
        matrix = self._stage.snapshot.matrices[self._row].astype(np.float64)
        return self._part.mesh.geometry.positions[vertices] @ matrix[:3, :3].T + matrix[:3, 3]

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"a Hit is frozen, so {name!r} cannot be changed")

    __delattr__ = __setattr__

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
