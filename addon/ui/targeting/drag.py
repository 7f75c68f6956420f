"""What a box, a lasso or a circle's stroke takes."""

import math
from collections.abc import Iterable

import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from ...core.dispatch import without_waiting
from ...queries.areas import Area, as_area
from ...queries.context import QueryContext
from ...queries.displayed import own_prototypes
from ...queries.elements import inside
from ...queries.seen_flags import Goal
from ...queries.visible_faces import Coverage
from ...scene.snapshot.mesh import union_of
from ...scene.snapshot.prototypes import Prototype
from ...selection.targets import NO_ELEMENTS, Targets, is_read_only, united
from ..shape import Shape
from . import builtin_select
from .selectable import Selectable

MOST_OBJECTS = 200  # meshes at an area, past which a drag in a window takes only objects


class SelectionCoverage(Coverage):
    """Asks only what a selection can use: no faces of instances, and a shared mesh's only once."""

    def __init__(self, query: QueryContext, area: Area, element: str, all_objects: bool) -> None:
        """Without `all_objects`, only those that show their own mesh are looked for."""
        self._all_objects = all_objects
        super().__init__(query, area, every_face=element == "FACE", counts=False)

    def targets(self) -> Targets:
        seen, members = self._flags.seen_prototypes(), self._flags.members
        groups = {group for group, _ in seen if self._flags.asks_faces[group]}
        self._filtered.snapshot.map_base_faces(members[group] for group in groups)
        faces = {group: union_of([self._flags.seen_faces(group)[0]]) for group in groups}
        found = {each.view_layer_object: NO_ELEMENTS for _, each in seen}
        return found | {each.object: faces[group] for group, each in seen if group in faces}

    def _goal_of(self, index: int, prototype: Prototype) -> Goal:
        if not prototype.is_own_mesh:
            return Goal(prototype.view_layer_object if self._all_objects else None, None)
        # In Edit Mode, the retopology overlay then judges each object's faces where it stands.
        sharing = index if prototype.object.mode == "EDIT" else prototype.object.data
        return Goal(index, sharing if self._every_face else None)


def targets_in(context: Context, shape: Shape, element: str) -> Targets:
    """In Object Mode, a script without a window gets only the objects that are seen."""
    if len(shape.path) < (3 if shape.kind == "LASSO" else 1):
        return {}
    asks_blender = context.mode == "OBJECT" and builtin_select.is_available(context)
    found = found_in(context, shape, element, asks_blender)
    return joined(builtin_select.objects_in(context, shape) if asks_blender else found, found)


def joined(objects: Iterable[Object], found: Targets) -> Targets:
    """The objects, and those of the elements that can be selected."""
    kept = {each: some for each, some in found.items() if len(some) and not is_read_only(each.data)}
    return dict.fromkeys(objects, NO_ELEMENTS) | kept


@without_waiting()
def found_in(context: Context, shape: Shape, element: str, asks_blender: bool) -> Targets:
    """Ray Pick's own part. If it `asks_blender` for the objects, only their elements matter."""
    found: Targets = {}
    for selectable in [] if asks_blender and element == "OBJECT" else Selectable.in_order(context):
        query, on_screen = selectable.query, selectable.goes_by_screen(element)
        area = _area_of(shape, query.view.size)
        near = context.objects_in_mode if selectable.is_editing else _objects_near(query, area)
        if asks_blender and not 0 < len(near) <= MOST_OBJECTS:
            break
        if not (on_screen and (selectable.is_editing or (asks_blender and element != "FACE"))):
            found = SelectionCoverage(query, area, element, not asks_blender).targets()
        if selectable.retopology_offset is not None:
            found = _unburied(selectable, found)
        if on_screen:
            shown = selectable.elements(near, "FACE" if element == "OBJECT" else element)
            more = inside(shown, query.view, area, selectable.is_seen, shape.kind == "CIRCLE")
            return united(found, dict.fromkeys(more, NO_ELEMENTS) if element == "OBJECT" else more)
        if any(map(len, found.values())):
            break
    return found


def _area_of(shape: Shape, size: tuple[int, int]) -> Area:
    if shape.kind == "BOX":
        return Area(*np.array(shape.polygon())[::2])
    return as_area(_stroke_mask(shape, size) if shape.kind == "CIRCLE" else shape.path, size)


def _objects_near(query: QueryContext, area: Area) -> list[Object]:
    near = query.view.camera.may_see(query.filtered.world.boxes, area.low, area.high)
    prototypes = query.filtered.prototypes_among(near).values()
    return [each.object for each in prototypes if each.is_own_mesh]


def _unburied(selectable: Selectable, found: Targets) -> Targets:
    """The faces of which a triangle's corner or centroid comes out of the other objects."""
    kept = {}
    for prototype in own_prototypes(selectable.query.filtered, found.keys()):
        triangles = np.flatnonzero(np.isin(prototype.base_faces, found[prototype.object]))
        geometry, matrix = prototype.mesh.geometry, np.array(prototype.object.matrix_world)
        corners = geometry.vertices.of(triangles)
        local = np.concatenate([corners, corners.mean(axis=1, keepdims=True)], axis=1)
        points = local.reshape(-1, 3) @ matrix[:3, :3].T.astype(np.float64) + matrix[:3, 3]
        buried = selectable.is_buried(points).reshape(-1, 4).all(axis=1)
        kept[prototype.object] = np.unique(prototype.base_faces[triangles[~buried]]).astype(np.intp)
    return kept


def _stroke_mask(stroke: Shape, size: tuple[int, int]) -> NDArray[np.bool_]:
    mask, radius = np.zeros(size[::-1], bool), stroke.radius
    for x, y in stroke.centres():
        left, bottom = (max(math.ceil(each - radius), 0) for each in (x, y))
        patch = mask[bottom : max(int(y + radius) + 1, 0), left : max(int(x + radius) + 1, 0)]
        rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
        patch |= (columns + left - x) ** 2 + (rows + bottom - y) ** 2 <= radius**2
    return mask
