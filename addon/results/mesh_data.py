"""The fields that go back to Blender for more of a mesh: attributes, normals, vertices, edges."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.elementwise import transform_point
from ..core.face_elements import nearest_elements
from ..core.numpy_search.batch import rows_of
from ..core.ragged import groups
from ..core.surface import CornerValues
from ..scene.attributes import attribute_names, read_attribute, read_normals, read_once
from ..scene.polygons import polygons_of
from ..scene.snapshot.prototypes import Prototype

if TYPE_CHECKING:
    from .hit_data import HitData


def attribute(at: "HitData", name: str) -> Any:
    """With a last axis for its components, even if it has only one."""
    if not isinstance(name, str):
        raise TypeError(f"an attribute's name must be a string, not {name!r:.60}")
    snapshot, hit = at.filtered.snapshot, _meshes(at.prototypes)
    read = partial(read_once, snapshot, key=("attribute", name), read=partial(read_attribute, name))
    values = read(hit)
    if not (widths := _widths(hit, values)):  # then a mesh that was not hit may have it
        shown = _meshes(at.filtered.prototypes_among(np.ones(len(at.filtered.world), np.bool_)))
        names = read_once(snapshot, shown, "names", attribute_names)
        having = [each for each in shown if name in names[each.mesh]][:1]
        if not (widths := _widths(having, read(having))):
            listed = ", ".join(sorted(set().union(*names.values()))) or "none"
            raise ValueError(f"no mesh has an attribute {name!r}; they have: {listed}")
    if len(widths) > 1:
        sizes = " but ".join(f"{width} on {owner!r}" for width, owner in widths.items())
        raise ValueError(f"attribute {name!r} has different numbers of components: {sizes}")
    return at.interpolated(lambda prototype: values.get(prototype.mesh), *widths)


def smooth_normal(at: "HitData") -> Any:
    normals = read_once(at.filtered.snapshot, at.prototypes.values(), "normals", read_normals)
    return at.normal(lambda prototype: normals[prototype.mesh])


def nearest_element(at: "HitData", of_edges: bool) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """For each ray, its base face's nearest vertex or edge, and that one's nearest world point."""
    filtered = at.filtered
    instances, triangles, faces = np.atleast_1d(
        at.records.instance, at.records.triangle, at.field("face")
    )
    points = np.reshape(at.field("local_location"), (-1, 3)).astype(np.float32)
    elements, places = np.full(len(faces), -1, np.int32), np.full((len(faces), 3), np.nan)

    rows = np.flatnonzero(faces >= 0)
    by_owner = groups(filtered.prototype_index[instances[rows]])
    prototypes = [filtered.prototypes[index] for index in by_owner]
    polygons = polygons_of(filtered.snapshot, prototypes)
    owned = (rows[each] for each in by_owner.values())
    for prototype, (shown, mapping), own in zip(prototypes, polygons, owned, strict=True):
        on_faces = prototype.mesh.faces[triangles[own]]
        placed, which = np.unique(instances[own], return_inverse=True)
        matrices = filtered.snapshot.matrices[filtered.rows[placed], :3].astype(np.float64)
        elements[own], local = nearest_elements(
            shown, mapping, of_edges, on_faces, points[own].astype(np.float64), matrices, which
        )
        places[own] = np.transpose(transform_point(rows_of(matrices, which), tuple(local.T)))
    return elements, places


def _meshes(prototypes: dict[int, Prototype]) -> list[Prototype]:
    return [each for each in prototypes.values() if not each.mesh.kind]


def _widths(
    prototypes: Iterable[Prototype], values: dict[Any, CornerValues | None]
) -> dict[int, str]:
    """For each number of components, an object on which the attribute has so many."""
    found = ((values[each.mesh], each.object_name) for each in prototypes)
    return {each.values.shape[1]: name for each, name in found if each}
