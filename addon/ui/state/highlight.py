"""What lights up under the cursor."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Context
from mathutils import Vector

from ...results.hit import Hit
from ...scene.names import name_of
from ..draw.clipping import Floats, cut_edges, cut_triangles, planes_of
from ..draw.readout import Readout, measures_of
from ..operators.shared import Pixel
from ..targeting.click import aim_at
from ..targeting.line_drawings import BOX_EDGES, NO_LINES
from ..targeting.surfaceless import drawing_at

NO_TRIANGLES: Floats = np.empty((0, 3, 3))


@dataclass(frozen=True)
class Highlight:
    """All that is drawn for a hit, as values: drawing must not touch the scene."""

    triangles: Floats
    edges: Floats  # a vertex is an edge of no length
    location: Vector | None
    normal: Vector | None
    rows: Readout
    skip: int
    is_final: bool


def highlight_at(
    context: Context,
    pixel: Pixel,
    skip: int | None = None,
    element: str = "FACE",
    waits: bool = False,
) -> Highlight | None:
    """The work of one mouse move. The arguments are those of `aim_at`."""
    aim = aim_at(context, pixel, element, skip, waits)
    hit, planes = aim.hit, planes_of(context)
    asks = context.mode == "OBJECT" and skip is None
    if asks and (drawing := drawing_at(context, pixel, over_surface=hit is not None)):
        name = [("Object", name_of(drawing.object))]
        return Highlight(NO_TRIANGLES, cut_edges(drawing.lines, planes), None, None, name, 0, True)
    if aim.object is None and aim.is_final:
        return None
    triangles, edges = NO_TRIANGLES, NO_LINES if aim.lines is None else aim.lines
    if hit and element == "OBJECT" and hit.object != hit.instancer:
        edges = _bounds_of(context, hit)
    elif hit and aim.lines is None:
        triangles, edges = hit.outline()
    rows = [("Pick Through", f"{aim.skip + 1} of {aim.layers}")] if aim.layers else []
    rows += aim.identity(element) + (measures_of(hit) if hit else [])
    shown = cut_triangles(triangles, planes), cut_edges(edges, planes)
    return Highlight(*shown, hit and hit.location, hit and hit.normal, rows, aim.skip, aim.is_final)


def _bounds_of(context: Context, hit: Hit) -> Floats:
    corners = hit.object.evaluated_get(context.view_layer.depsgraph).bound_box
    return np.array([hit.matrix_world @ Vector(each) for each in corners])[BOX_EDGES]
