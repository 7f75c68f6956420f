"""An evaluated mesh's attributes, vertex groups and normals, as values at triangle corners."""

from collections.abc import Callable, Collection, Hashable
from typing import TypeVar

import numpy as np
from bpy.types import Attribute, Mesh, Object
from numpy.typing import NDArray

from ..core.surface import CornerValues
from .names import name_of
from .snapshot.mesh import MeshCopy, read
from .snapshot.prototypes import Prototype
from .snapshot.snapshot import Snapshot
from .vertex_groups import group_names, read_weights

Result = TypeVar("Result")

_DTYPES = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": np.bool_}


def read_once(
    snapshot: Snapshot,
    prototypes: Collection[Prototype],
    key: Hashable,
    read: Callable[[Prototype, Object, Mesh], Result],
) -> dict[MeshCopy, Result]:
    """`Snapshot.read_meshes`, but each mesh keeps its result under `key`."""
    if unread := {each.mesh: each for each in prototypes if key not in each.mesh.later_reads}:
        for mesh, result in zip(
            unread, snapshot.read_meshes([*unread.values()], read), strict=True
        ):
            mesh.later_reads[key] = result
    return {each.mesh: each.mesh.later_reads[key] for each in prototypes}


def attribute_names(prototype: Prototype, evaluated: Object, mesh: Mesh) -> set[str]:
    attributes = (each for each in mesh.attributes if not each.is_internal and _is_numeric(each))
    return {*map(name_of, attributes), *group_names(prototype, evaluated, mesh)}


def read_attribute(
    name: str, prototype: Prototype, evaluated: Object, mesh: Mesh
) -> CornerValues | None:
    """None if the mesh has no attribute or vertex group of this name."""
    attribute = mesh.attributes.get(name)
    if attribute is not None and _is_numeric(attribute):
        return _at_corners(_values_of(attribute), attribute.domain, prototype.mesh, mesh)
    if name in (groups := group_names(prototype, evaluated, mesh)):
        return _at_corners(read_weights(mesh, groups.index(name)), "POINT", prototype.mesh, mesh)
    return None


def read_normals(prototype: Prototype, _: Object, mesh: Mesh) -> CornerValues:
    """As Cycles has them: a mesh that is flat all over has its triangles' own."""
    if mesh.normals_domain == "FACE":
        normals = read(mesh.loop_triangles, "normal", np.float32, 3)
        return CornerValues(normals, _thrice(np.arange(len(normals), dtype=np.int32)))
    normals = mesh.vertex_normals if mesh.normals_domain == "POINT" else mesh.corner_normals
    return _at_corners(
        read(normals, "vector", np.float32, 3), mesh.normals_domain, prototype.mesh, mesh
    )


def _is_numeric(attribute: Attribute) -> bool:
    return bool(attribute.data_type != "STRING")


def _values_of(attribute: Attribute) -> NDArray[np.floating]:
    """Colours are scene-linear. Integers become float64, which holds them all."""
    properties = attribute.bl_rna.properties["data"].fixed_type.properties
    described = next(
        properties[each] for each in ("vector", "color", "value") if each in properties
    )
    width = max(described.array_length, 1)
    values = read(attribute.data, described.identifier, _DTYPES[described.type], width)
    return values.astype(np.float64 if described.type == "INT" else np.float32, copy=False)


def _at_corners(
    values: NDArray[np.floating], domain: str, copy: MeshCopy, mesh: Mesh
) -> CornerValues:
    if domain == "CORNER":
        return CornerValues(values, copy.corners)
    if domain == "FACE":
        return CornerValues(values, _thrice(copy.faces))
    if domain == "EDGE":  # as in Blender, a vertex takes the mean of its edges
        ends = read(mesh.attributes[".edge_verts"].data, "value", np.int32, 2).ravel()
        count = len(mesh.vertices)
        sums = [np.bincount(ends, column.repeat(2), count) for column in values.T]
        values = (sums / np.maximum(np.bincount(ends, minlength=count), 1)).T.astype(
            values.dtype, "C"
        )
    return CornerValues(values, copy.geometry.triangles)


def _thrice(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    return rows.repeat(3).reshape(-1, 3)
