"""Each field of a result, declared once for `Hit`, `Hits` and every file format.

A field's `read` asks a `HitData`, which answers for one ray or for a batch. Nothing here imports
NumPy, so that the command line's help does not wait for it.
"""

from collections.abc import Callable
from enum import Enum, auto
from math import inf, nan
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .hit_data import HitData


KINDS = ("FACE", "POINT", "CURVE")


class OnSwept(Enum):
    """What a field is on points and hair."""

    AS_READ = auto()
    MISSING = auto()
    NORMAL = auto()
    LOCAL_POINT = auto()


class Field(NamedTuple):
    read: Callable[["HitData"], Any]
    dtype: str
    miss: float  # in `Hits`; a `Hit` has None for an index of -1 and for a vector of NaN
    columns: tuple[str, ...]  # in CSV and JSON
    exr_pass: tuple[str, str] | None = None  # its name, and a letter for each channel
    on_swept: OnSwept = OnSwept.AS_READ
    reads_mesh: bool = False  # it goes back to Blender, so the scene must not have changed


def _columns(prefix: str, suffixes: Any = "xyz") -> tuple[str, ...]:
    return tuple(f"{prefix}_{suffix}" for suffix in suffixes)


# In the order of their columns.
FIELDS: dict[str, Field] = {
    "face": Field(
        lambda at: at.by_triangle(lambda prototype: prototype.base_faces),
        "int32", -1, ("face",), ("Face", "X"),
    ),
    "location": Field(
        lambda at: at.point(),
        "float64", nan, _columns("world"), ("Position", "XYZ"),
    ),
    "distance": Field(
        lambda at: at.records.t,
        "float64", inf, ("distance",), ("Distance", "Z"),
    ),
    "normal": Field(
        lambda at: at.normal(),
        "float32", nan, _columns("normal"), ("Normal", "XYZ"), on_swept=OnSwept.NORMAL,
    ),
    "depth": Field(
        lambda at: at.depth(),
        "float64", inf, ("depth",), ("Depth", "Z"),
    ),
    "uv": Field(
        lambda at: at.interpolated(lambda prototype: prototype.mesh.uvs, 2),
        "float32", nan, _columns("uv", "uv"), ("UV", "UVA"), on_swept=OnSwept.MISSING,
    ),
    "material_index": Field(
        lambda at: at.by_triangle(lambda prototype: prototype.mesh.materials),
        "int32", -1, ("material_index",), ("Material", "X"),
    ),
    "evaluated_face": Field(
        lambda at: at.by_triangle(lambda prototype: prototype.mesh.faces),
        "int32", -1, ("evaluated_face",), ("EvaluatedFace", "X"), on_swept=OnSwept.MISSING,
    ),
    "triangle": Field(
        lambda at: at.records.triangle,
        "int32", -1, ("triangle",), ("Triangle", "X"), on_swept=OnSwept.MISSING,
    ),
    "barycentric": Field(
        lambda at: at.barycentric(),
        "float32", nan, _columns("barycentric", "uv"), ("Barycentric", "UVA"),
        on_swept=OnSwept.MISSING,
    ),
    "local_location": Field(
        lambda at: at.interpolated(lambda prototype: prototype.mesh.geometry.vertices, 3),
        "float32", nan, _columns("local"), ("LocalPosition", "XYZ"), on_swept=OnSwept.LOCAL_POINT,
    ),
    "front_facing": Field(
        lambda at: at.records.front,
        "bool", False, ("front_facing",), ("FrontFacing", "X"),
    ),
    "has_face": Field(
        lambda at: at.field("face") >= 0,
        "bool", False, ("has_face",),
    ),
    "instance_id": Field(
        lambda at: at.by_instance(lambda snapshot: snapshot.instance_ids, -1),
        "int32", -1, _columns("instance_id", range(8)),
    ),
    "matrix_world": Field(
        lambda at: at.by_instance(lambda snapshot: snapshot.matrices, nan),
        "float32", nan, _columns("matrix", (f"{i}{j}" for i in range(4) for j in range(4))),
    ),
    "kind": Field(
        lambda at: at.by_triangle(lambda prototype: prototype.mesh.kinds),
        "int32", -1, ("kind",), ("Kind", "X"),
    ),
    "element": Field(
        lambda at: at.by_triangle(lambda prototype: prototype.mesh.elements),
        "int32", -1, ("element",), ("Element", "X"),
    ),
    "smooth_normal": Field(
        lambda at: at.smooth_normal(),
        "float32", nan, _columns("smooth_normal"), ("SmoothNormal", "XYZ"),
        on_swept=OnSwept.NORMAL, reads_mesh=True,
    ),
    "vertex": Field(
        lambda at: at.nearest_element(of_edges=False)[0],
        "int32", -1, ("vertex",), ("Vertex", "X"), on_swept=OnSwept.MISSING, reads_mesh=True,
    ),
    "edge": Field(
        lambda at: at.nearest_element(of_edges=True)[0],
        "int32", -1, ("edge",), ("Edge", "X"), on_swept=OnSwept.MISSING, reads_mesh=True,
    ),
    "vertex_location": Field(
        lambda at: at.nearest_element(of_edges=False)[1],
        "float64", nan, _columns("vertex"), ("VertexPosition", "XYZ"),
        on_swept=OnSwept.MISSING, reads_mesh=True,
    ),
}  # fmt: skip
COPIED_FIELDS = tuple(name for name, field in FIELDS.items() if not field.reads_mesh)
