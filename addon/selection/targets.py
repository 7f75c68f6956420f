"""What was picked, as objects and the elements of each that can be selected."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import bmesh
import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import ArrayLike

from ..core.numpy_search.batch import Indices
from ..core.ragged import groups
from ..results.hit import Hit
from ..results.hits import Hits
from ..scene.names import name_of
from ..scene.snapshot.mesh import union_of

Targets: TypeAlias = dict[Object, Indices]  # an object with no elements stands for itself
Picked: TypeAlias = Hit | Hits | Mapping[Object, ArrayLike] | None

NO_ELEMENTS: Indices = np.empty(0, np.intp)


def targets_of(picked: Picked) -> Targets:
    """Everything is checked here, so that an error leaves the selection alone."""
    faces_of: Mapping[Object, Any]
    if picked is None:
        faces_of = {}
    elif isinstance(picked, Hit):
        is_own_face = picked.instancer is None and picked.face is not None
        faces_of = {picked.instancer or picked.object: [picked.face] if is_own_face else []}
    elif isinstance(picked, Hits):
        faces_of = _faces_by_object(picked)
    elif isinstance(picked, Mapping):
        faces_of = picked
    else:
        raise TypeError(
            f"picked must be a Hit, Hits, {{object: faces}} or None, not {type(picked).__name__}"
        )
    return {target: _checked_faces(target, faces) for target, faces in faces_of.items()}


def by_mesh(targets: Targets) -> dict[Mesh, Indices]:
    """Linked duplicates share one selection."""
    shared: dict[Mesh, list[Indices]] = {}
    for target, indices in targets.items():
        if len(indices):
            shared.setdefault(target.data, []).append(indices)
    return {mesh: union_of(each) for mesh, each in shared.items()}


def united(first: Targets, second: Targets) -> Targets:
    both = {each: union_of([first[each], second[each]]) for each in first.keys() & second.keys()}
    return first | second | both


def is_read_only(mesh: Mesh) -> bool:
    return not mesh.is_editable or mesh.override_library is not None


def _faces_by_object(hits: Hits) -> Targets:
    instancer_index = hits.instancer_index[hits.hit]
    is_instance = instancer_index >= 0
    targets = {
        hits.instancers[index]: NO_ELEMENTS for index in np.unique(instancer_index[is_instance])
    }

    object_index, faces = (each[hits.hit][~is_instance] for each in (hits.object_index, hits.face))
    for index, rows in groups(object_index).items():
        targets[hits.objects[index]] = faces[rows[faces[rows] >= 0]].astype(np.intp)
    return targets


def _checked_faces(target: Object, indices: ArrayLike) -> Indices:
    if not isinstance(target, Object):
        raise TypeError(f"picked must have objects as keys, not {type(target).__name__}")
    try:
        mesh = target.data if target.type == "MESH" else None
    except ReferenceError:
        raise ValueError("picked refers to an object that no longer exists") from None
    faces = np.ravel(indices)
    if not faces.size:
        return NO_ELEMENTS
    if faces.dtype.kind not in "iu":
        raise TypeError(f"picked must give the faces of {name_of(target)!r} as whole numbers")
    count = 0
    if mesh is not None:
        count = len(bmesh.from_edit_mesh(mesh).faces if mesh.is_editmode else mesh.polygons)
    for face in (faces.min(), faces.max()):
        if not 0 <= face < count:
            raise ValueError(
                f"picked has face {face} of {name_of(target)!r}, which has {count} faces"
            )
    return NO_ELEMENTS if is_read_only(mesh) else faces.astype(np.intp)
