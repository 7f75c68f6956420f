"""Which light, camera, empty, armature or wire is under the cursor, for the hover."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core.pipeline import local_to_triangle
from ...queries.areas import Floats
from ...queries.elements import Elements, nearest
from ...scene.cache.scene_cache import SCENE_CACHE
from ...scene.cameras.viewport import ViewportLocator
from ...scene.steps import Steps, run_for
from ...scene.visibility.filtered_scene import FilteredScene
from ..operators.shared import Pixel
from ..state.activity import STEP
from .line_drawings import NO_LINES, lines_of
from .selectable import Selectable

# In pixels. Blender's click narrows its reach while that holds more than one object.
REACH, REACH_OVER_A_SURFACE = 14, 5
LIGHT_RADIUS = 9  # at UI scale 1


class Drawing(NamedTuple):
    object: Object
    lines: Floats


class Drawings:
    """Of the selectable objects without a surface. There are no lines until `steps` has run."""

    def __init__(self, filtered: FilteredScene, extras: bool, bones: bool) -> None:
        self.all: list[Drawing] = []
        self.images: list[Drawing] = []
        self.points = self.lines = _as_elements([], of_points=False)
        solid = {each.view_layer_object for each in filtered.prototypes if each.solid}
        self.steps = self._read(solid, extras, bones)

    def _read(self, solid: set[Object], extras: bool, bones: bool) -> Steps[None]:
        for each in [each for each in bpy.context.selectable_objects if each not in solid]:
            shown = each.evaluated_get(bpy.context.view_layer.depsgraph)
            self.all.append(Drawing(each, lines_of(shown, extras, bones)))
            if extras and each.type == "EMPTY" and each.empty_display_type == "IMAGE" and each.data:
                self.images.append(self.all[-1])
            yield
        self.points, self.lines = (_as_elements(self.all, each) for each in (True, False))


_KNOWN: WeakKeyDictionary[FilteredScene, tuple[object, Drawings]] = WeakKeyDictionary()


def drawing_at(context: Context, pixel: Pixel, over_surface: bool) -> Drawing | None:
    """Among thousands of them, this finds nothing for the first few mouse moves after a change."""
    selectable, space = Selectable(context, on_cage=False), ViewportLocator(context).find().space
    query, overlay = selectable.query, space.overlay
    state = SCENE_CACHE.generation, overlay.show_extras, overlay.show_bones
    known_state, drawings = _KNOWN.get(query.filtered, (None, None))
    if drawings is None or known_state != state:
        _, drawings = _KNOWN[query.filtered] = state, Drawings(query.filtered, *state[1:])
    run_for(drawings.steps, STEP)

    reach = REACH_OVER_A_SURFACE if over_surface else REACH
    radius = LIGHT_RADIUS * (context.preferences.system.ui_scale or 1)
    for elements, within in ((drawings.points, reach + radius), (drawings.lines, reach)):
        shown = {None: elements} if len(elements.ends) else {}
        if found := nearest(shown, query.view, np.array(pixel), within, selectable.is_seen):
            return drawings.all[found.element]
    return _image_at(selectable, drawings.images, pixel)


def _image_at(selectable: Selectable, images: list[Drawing], pixel: Pixel) -> Drawing | None:
    ray, crossings = selectable.query.ray_through(*pixel), {}
    view = "perspective" if selectable.query.view.projection_matrix[3, 2] else "orthographic"
    for image in (each for each in images if getattr(each.object, f"show_empty_image_{view}")):
        a, b, c, d = image.lines[:, 0].tolist()
        for met in (local_to_triangle(ray, a, c, corner) for corner in (b, d)):
            if met.hit and selectable.is_seen(ray.origin + met.t * np.array([ray.direction]))[0]:
                crossings[met.t] = image
    return crossings[min(crossings)] if crossings else None


def _as_elements(drawings: list[Drawing], of_points: bool) -> Elements:
    lines = np.concatenate([NO_LINES, *(each.lines for each in drawings)])
    owners = np.repeat(np.arange(len(drawings)), np.array([len(e.lines) for e in drawings], int))
    is_light = np.array([each.object.type == "LIGHT" for each in drawings], bool)
    kept = np.flatnonzero(is_light[owners] == of_points)
    ends = np.arange(2 * len(kept)).reshape(-1, 2)
    return Elements(lines[kept].reshape(-1, 3), ends, owners[kept])
