"""What a box, a lasso or a circle's stroke takes."""

import math

import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from ...core.dispatch import without_waiting
from ...queries.areas import Area, as_area
from ...queries.context import QueryContext
from ...queries.displayed import own_prototypes
from ...queries.elements import inside
from ...queries.visible_faces import Coverage
from ...selection.targets import NO_ELEMENTS, Targets, is_read_only
from ..operators.shared import Pixel, polygon_of, stroke_centres
from . import builtin_select
from .selectable import Selectable

MOST_OBJECTS = 200  # meshes at an area, past which a drag in a window takes only objects


def targets_in(
    context: Context, shape: str, path: list[Pixel], radius: int, element: str
) -> Targets:
    """In Object Mode, a script without a window gets only the objects that are seen."""
    selectables = Selectable.in_order(context)
    query = selectables[0].query
    size = query.view.size
    if len(path) < (3 if shape == "LASSO" else 1):
        return {}
    if shape == "CIRCLE":
        path = stroke_centres(path, radius)
    area = as_area(
        _stroke_mask(path, radius, size) if shape == "CIRCLE" else polygon_of(shape, path), size
    )
    asks_blender = context.mode == "OBJECT" and builtin_select.is_available(context)
    if asks_blender and (
        element == "OBJECT" or not 0 < len(_objects_near(query, area)) <= MOST_OBJECTS
    ):
        selectables = []

    found: Targets = {}
    with without_waiting():
        for selectable in selectables:
            found = _found_in(context, selectable, area, element, touching=shape == "CIRCLE")
            if selectable.goes_by_screen(element) or any(map(len, found.values())):
                break
    with_elements = {
        each: indices
        for each, indices in found.items()
        if len(indices) and not is_read_only(each.data)
    }
    objects = builtin_select.objects_in(context, shape, path, radius) if asks_blender else found
    return dict.fromkeys(objects, NO_ELEMENTS) | with_elements


def _found_in(
    context: Context, selectable: Selectable, area: Area, element: str, touching: bool
) -> Targets:
    query, found = selectable.query, {}
    on_screen = selectable.goes_by_screen(element)
    if not (selectable.is_editing and on_screen):
        coverage = Coverage(query, area, every_face=element == "FACE", counts=False)
        faces = coverage.faces() if element == "FACE" else {}
        found = {each: faces.get(each, NO_ELEMENTS).astype(np.intp) for each in coverage.objects()}
    if selectable.retopology_offset is not None:
        found = _unburied(selectable, found)
    if not on_screen:
        return found

    objects = context.objects_in_mode if selectable.is_editing else _objects_near(query, area)
    kind = "FACE" if element == "OBJECT" else element
    shown = selectable.elements(objects, kind)
    for each, indices in inside(shown, query.view, area, selectable.is_seen, touching).items():
        both = np.union1d(found.get(each, NO_ELEMENTS), indices)
        found[each] = NO_ELEMENTS if element == "OBJECT" else both
    return found


def _objects_near(query: QueryContext, area: Area) -> list[Object]:
    near = query.view.camera.may_see(query.filtered.world.boxes, area.low, area.high)
    prototypes = query.filtered.prototypes_among(near).values()
    return [each.object for each in prototypes if each.instancer is None and each.has_base_mesh]


def _unburied(selectable: Selectable, found: Targets) -> Targets:
    """The faces of which a triangle's corner or centroid comes out of the other objects."""
    kept = {}
    for prototype in own_prototypes(selectable.query.filtered, found.keys()):
        triangles = np.flatnonzero(np.isin(prototype.base_faces, found[prototype.object]))
        geometry, matrix = prototype.mesh.geometry, np.array(prototype.object.matrix_world)
        corners = geometry.positions[geometry.triangles[triangles]]
        local = np.concatenate([corners, corners.mean(axis=1, keepdims=True)], axis=1)
        points = local.reshape(-1, 3) @ matrix[:3, :3].T.astype(np.float64) + matrix[:3, 3]
        buried = selectable.is_buried(points).reshape(-1, 4).all(axis=1)
        kept[prototype.object] = np.unique(prototype.base_faces[triangles[~buried]]).astype(np.intp)
    return kept


def _stroke_mask(path: list[Pixel], radius: int, size: tuple[int, int]) -> NDArray[np.bool_]:
    mask = np.zeros(size[::-1], bool)
    for x, y in path:
        left, bottom = (max(math.ceil(each - radius), 0) for each in (x, y))
        patch = mask[bottom : max(int(y + radius) + 1, 0), left : max(int(x + radius) + 1, 0)]
        rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
        patch |= (columns + left - x) ** 2 + (rows + bottom - y) ** 2 <= radius**2
    return mask
