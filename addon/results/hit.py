"""The answer for one ray."""

import math
import weakref
from collections.abc import Callable
from copy import copy
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector
from numpy.typing import NDArray

from ..core.cameras.camera import Camera
from ..core.elementwise import transform_point
from ..core.pipeline import Ray, world_to_local
from ..core.rays import HitRecord
from ..scene.cache.scene_cache import SCENE_CACHE
from ..scene.snapshot.mesh import MeshCopy
from ..scene.snapshot.prototypes import Prototype
from ..scene.visibility.filtered_scene import FilteredScene
from .fields import COPIED_FIELDS, FIELDS, KINDS, Field, OnSwept
from .hit_data import OneHit
from .mesh_data import attribute


class Hit:
    """Where a ray met a face. Its numbers and names stay true when the scene changes."""

    __slots__ = ("_at",)

    object: Object  # whose mesh was hit; the instancer where there is no such object
    object_name: str
    instancer: Object | None
    instancer_name: str | None
    instance_id: tuple[int, ...] | None  # Blender's persistent id
    face: int | None  # of `object.data`: the one that the user can edit, if there is one
    no_face_reason: str | None
    has_face: bool
    kind: str  # "FACE", "POINT" or "CURVE"
    element: int | None  # the index of the point or curve
    evaluated_face: int | None
    triangle: int | None
    barycentric: Vector | None
    location: Vector
    local_location: Vector
    normal: Vector
    front_facing: bool
    distance: float
    depth: float
    uv: Vector | None
    material_index: int
    material_name: str | None
    matrix_world: Matrix
    smooth_normal: Vector
    vertex: int | None  # the nearest of `face`, as displayed
    edge: int | None
    vertex_location: Vector | None
    local_ray: Ray
    triangle_corners: tuple[Vector, ...]  # A, B and C in world space; none for points and hair
    _mesh: "weakref.ref[MeshCopy]"

    def __init__(self, at: "LazyHit") -> None:
        self._at = at

    def attribute(self, name: str) -> float | Vector:
        """An attribute, UV map, colour or vertex group here; NaN if this mesh lacks it."""
        values = attribute(self._at.current(), name)
        return Vector(values).freeze() if len(values) > 1 else values[0]

    def outline(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The whole face as displayed, in world space: its triangles and its border's edges.

        This needs the mesh, so ask before the scene changes.
        """
        if self.kind != "FACE":
            return np.empty((0, 3, 3)), np.empty((0, 2, 3))
        if (mesh := self._mesh()) is None:
            raise ReferenceError(f"the mesh of {self.object_name!r} has changed since this hit")
        faces = mesh.faces if self.face is None or mesh.base_faces is None else mesh.base_faces
        triangles = mesh.geometry.triangles[np.flatnonzero(faces == faces[self.triangle])]
        edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        pairs, uses = np.unique(np.ascontiguousarray(edges).view(np.int64), return_counts=True)
        border = pairs[uses == 1].view(np.int32).reshape(-1, 2)
        matrix, positions = np.array(self.matrix_world, np.float64), mesh.geometry.positions
        linear, translation = matrix[:3, :3].T, matrix[:3, 3]
        return positions[triangles] @ linear + translation, positions[border] @ linear + translation

    def as_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them: objects by name, vectors as lists, NaN as None."""
        values: dict[str, Any] = {"object": self.object_name, "instancer": self.instancer_name}
        for name in (*COPIED_FIELDS, "material_name"):
            value = getattr(self, name)
            is_sequence = isinstance(value, Vector | Matrix | tuple)
            values[name] = np.array(value).tolist() if is_sequence else value
        del values["has_face"]
        return values | {"depth": None} if math.isnan(self.depth) else values

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Hit) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash((self.object_name, self.triangle, self.distance))

    def __repr__(self) -> str:
        via = "" if self.instancer_name is None else f" via {self.instancer_name!r}"
        location = ", ".join(f"{each:.6g}" for each in self.location)
        what = f"{self.kind.lower()} {self.face if self.element is None else self.element}"
        return (
            f"<Hit {self.object_name!r}{via} {what} at ({location}), distance {self.distance:.6g}>"
        )


class LazyHit(OneHit):
    """Reads the scene until that is outdated. Then it copies every field and drops the
    scene, so that a kept Hit does not keep whole meshes in memory.
    """

    __slots__ = ("__weakref__", "copies")

    def __init__(
        self,
        filtered: FilteredScene,
        prototype: Prototype,
        ray: Ray,
        camera: Camera | None,
        record: HitRecord,
    ) -> None:
        self.filtered, self.ray, self.camera, self.records = filtered, ray, camera, record
        self.prototype = prototype
        self.copies: dict[str, Any] | None = None
        readers = SCENE_CACHE.readers
        readers.add(weakref.ref(self, readers.discard))

    def current(self) -> "LazyHit":
        """For going back to Blender, which may find the scene changed and detach this one."""
        if self.copies is not None:
            raise ReferenceError(
                f"the scene has changed since this hit on {self.copies['object_name']!r}"
            )
        return copy(self)

    def _detach(self) -> None:
        self.copies = {name: _READS[name](self) for name in _COPIED}
        del self.filtered, self.prototype


def _no_face_reason(at: OneHit) -> str | None:
    if at.field("has_face"):
        return None
    if at.prototype.mesh.kind:
        return "Points and hair have no faces"
    if at.prototype.has_base_mesh:
        return "A modifier made this face, and no face of the mesh is its source"
    if at.prototype.instancer_name == at.prototype.object_name:
        return "Nodes made this instance, so it has no mesh to edit"
    return "This object's surface does not come from an editable mesh"


def _material_name(at: OneHit) -> str | None:
    index, slots = at.field("material_index"), at.prototype.materials
    return slots[min(max(index, 0), len(slots) - 1)][0] if slots else None


def _triangle_corners(at: OneHit) -> tuple[Vector, ...]:
    if at.prototype.mesh.kind:
        return ()
    matrix = at.field("matrix_world")
    corners = at.prototype.mesh.geometry.vertices.of(at.records.triangle).tolist()
    return tuple(Vector(transform_point(matrix, each)).freeze() for each in corners)


def _local_ray(at: OneHit) -> Ray:
    return world_to_local(at.filtered.world.world_to_local[at.records.instance].tolist(), at.ray)


def _converter(field: Field) -> Callable[[Any], Any] | None:
    """From a field's plain numbers to what a Hit gives."""
    width = len(field.columns)
    if field is FIELDS["kind"]:
        return KINDS.__getitem__
    if field.dtype == "int32":
        if width == 1:
            return lambda index: None if index < 0 else index
        return lambda ids: None if max(ids) < 0 else tuple(ids)  # a level may be negative
    if width == 16:
        return Matrix  # a copy, but not frozen: in Blender 4.5, NumPy cannot read a frozen Matrix
    if width > 1:
        return lambda numbers: None if math.isnan(numbers[0]) else Vector(numbers).freeze()
    return None


def _property(name: str) -> property:
    if name == "distance":  # what loops read most, and a record outlives the scene
        return property(attrgetter("_at.records.t"))
    read, convert = _READS[name], _converter(FIELDS[name]) if name in FIELDS else None
    reads_mesh = name not in _COPIED

    def get(hit: Hit) -> Any:
        at = hit._at
        if reads_mesh:
            value = read(at.current())
        else:
            value = read(at) if at.copies is None else at.copies[name]
        return convert(value) if convert else value

    return property(get)


_READS: dict[str, Callable[[OneHit], Any]] = {
    **{
        name: field.read if field.on_swept is OnSwept.AS_READ else methodcaller("field", name)
        for name, field in FIELDS.items()
    },
    **{
        name: attrgetter(f"prototype.{name}")
        for name in ("object", "object_name", "instancer", "instancer_name")
    },
    "no_face_reason": _no_face_reason,
    "material_name": _material_name,
    "triangle_corners": _triangle_corners,
    "local_ray": _local_ray,
    "_mesh": lambda at: weakref.ref(at.prototype.mesh),
}
_COPIED = [name for name in _READS if name in COPIED_FIELDS or name not in FIELDS]
for _name in _READS:
    setattr(Hit, _name, _property(_name))
