"""What a click at a pixel takes. The hover lights up the same."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from ...core.dispatch import without_waiting
from ...picker import Picker
from ...queries.elements import nearest
from ...results.hit import Hit
from ...scene.names import name_of
from ...selection.targets import NO_ELEMENTS, Targets, is_read_only
from ..draw.readout import Readout
from ..operators.shared import Pixel
from . import builtin_select
from .selectable import Selectable
from .source import source_of

ELEMENT_NAMES = {"VERT": "Vertex", "EDGE": "Edge", "FACE": "Face"}
REACH = 75  # pixels at UI scale 1, as for Blender's own click


@dataclass(frozen=True)
class Aim:
    picker: Picker  # that found the hit
    hit: Hit | None
    skip: int = 0
    layers: int = 0  # under the pixel, when picking through
    is_final: bool = True  # or else the base face is not known yet
    object: Object | None = None
    index: int | None = None  # of the object's element
    lines: NDArray[np.float64] | None = None  # (N, 2, 3): an edge, or a vertex twice

    def identity(self, element: str) -> Readout:
        """The readout's first rows. The element may lie beside the hit."""
        rows = {}
        if hit := self.hit:
            source = source_of(hit)
            rows["Object"] = name_of(source) if source else hit.object_name
            if hit.instancer_name is not None:
                rows["Instancer"] = hit.instancer_name
            index = hit.face if hit.element is None else hit.element
            rows[hit.kind.title()] = str(index) if self.is_final else "…"
        if self.index is not None:
            rows[ELEMENT_NAMES[element]] = str(self.index)
        return list(rows.items())

    def targets(self) -> Targets:
        is_element = self.object and self.index is not None and not is_read_only(self.object.data)
        indices = np.array([self.index], np.intp) if is_element else NO_ELEMENTS
        return {self.object: indices} if self.object else {}


@without_waiting()
def aim_at(
    context: Context, pixel: Pixel, element: str, skip: int | None = None, waits: bool = True
) -> Aim:
    """`skip` counts faces to pick through, and wraps around.

    Unless it `waits`, this does not run a modifier stack to find the base face.
    """
    for selectable in Selectable.in_order(context):
        aim = _along_ray(selectable, pixel, skip, waits)
        on_screen = selectable.is_editing and selectable.goes_by_screen(element)
        if not waits and (on_screen or element in ("VERT", "EDGE")):
            under_cursor = aim.hit and aim.hit.object
            objects = context.objects_in_mode if on_screen else [under_cursor]
            if not selectable.is_mapped(objects, element):
                return replace(aim, object=under_cursor, is_final=False)
        if on_screen and not aim.skip:
            aim = _with_nearest(context, selectable, aim, pixel, element)
        if aim.hit and aim.object is None:
            aim = _with_element_of_hit(selectable, aim, aim.hit, element)
        if aim.object is not None:
            break
    return aim


def _along_ray(selectable: Selectable, pixel: Pixel, skip: int | None, waits: bool) -> Aim:
    picker = selectable.picker
    if skip is not None and (hits := picker.pick_all(pixel)):
        return Aim(picker, hits[skip % len(hits)], skip % len(hits), len(hits))
    hit, is_final = (picker.pick(pixel), True) if waits else picker._pick_unmapped(pixel)
    if hit and selectable.is_buried(np.array([hit.location], np.float64))[0]:
        return Aim(picker, None)
    return Aim(picker, hit, is_final=is_final)


def _with_nearest(
    context: Context, selectable: Selectable, aim: Aim, pixel: Pixel, element: str
) -> Aim:
    """Edit Mode draws vertices, edges and, in X-ray, face dots, and a click takes the nearest."""
    shown = selectable.elements(context.objects_in_mode, element)
    reach = REACH * (context.preferences.system.ui_scale or 1)  # it is 0 without a window
    found = nearest(shown, selectable.query.view, np.array(pixel), reach, selectable.is_seen)
    if found is None or (
        element == "FACE" and aim.hit and found[:2] == (aim.hit.object, aim.hit.face)
    ):
        return aim
    if element == "FACE":  # the ray may go through that face as well
        for skip, hit in enumerate(aim.picker.pick_all(pixel)):
            if found[:2] == (hit.object, hit.face):
                return Aim(aim.picker, hit, skip)
        aim = Aim(aim.picker, None)
    return replace(aim, object=found.object, index=found.element, lines=found.segments)


def _with_element_of_hit(selectable: Selectable, aim: Aim, hit: Hit, element: str) -> Aim:
    aim = replace(aim, object=hit.instancer or hit.object)
    if hit.instancer is not None or element == "OBJECT" or hit.face is None:
        return aim
    if element == "FACE":
        return replace(aim, index=hit.face)
    index = hit.vertex if element == "VERT" else hit.edge
    shown = selectable.elements([hit.object], element)[hit.object]
    return replace(aim, index=index, lines=shown.segments(shown.indices == index))


def surfaceless_at(context: Context, aim: Aim, pixel: Pixel) -> Object | None:
    """The object that Blender's click takes, if rays cannot meet what it drew."""
    if context.mode != "OBJECT" or aim.skip or not builtin_select.is_available(context):
        return None
    if aim.hit:  # Blender's click reaches a few pixels, and must not take a surface nearby
        filtered = aim.picker._resolve().filtered
        judged = filtered.prototypes_among(np.ones(len(filtered.world), bool)).values()
        passed_over = {each.view_layer_object for each in judged}
    else:  # that reach is a help, but it takes cut-outs for solid
        solid = Picker.from_viewport(context, selectable=True, alpha_threshold=0)
        passed_over = {hit.instancer or hit.object for hit in solid.pick_all(pixel)}
    theirs = builtin_select.object_at(context, pixel, cycles=not passed_over)
    return None if theirs in passed_over else theirs
