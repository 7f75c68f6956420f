"""What lights up under the cursor."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Context
from mathutils import Vector

from ...results.hit import Hit
from ..draw.clipping import Floats, cut_edges, cut_triangles, planes_of
from ..draw.readout import Readout, measures_of
from ..operators.shared import Pixel
from ..targeting.click import aim_at

NO_TRIANGLES: Floats = np.empty((0, 3, 3))
NO_EDGES: Floats = np.empty((0, 2, 3))
# Pairs of corners of `Object.bound_box`.
BOX_EDGES = np.reshape(
    [0, 1, 1, 2, 2, 3, 3, 0, 4, 5, 5, 6, 6, 7, 7, 4, 0, 4, 1, 5, 2, 6, 3, 7], (-1, 2)
)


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
    hit = aim.hit
    if aim.object is None and aim.is_final:
        return None
    triangles, edges = NO_TRIANGLES, NO_EDGES if aim.lines is None else aim.lines
    if hit and element == "OBJECT" and hit.object != hit.instancer:
        edges = _bounds_of(context, hit)
    elif hit and aim.lines is None:
        triangles, edges = hit.outline()
    rows = [("Pick Through", f"{aim.skip + 1} of {aim.layers}")] if aim.layers else []
    rows += aim.identity(element) + (measures_of(hit) if hit else [])
    planes = planes_of(context)
    shown = cut_triangles(triangles, planes), cut_edges(edges, planes)
    return Highlight(*shown, hit and hit.location, hit and hit.normal, rows, aim.skip, aim.is_final)


def _bounds_of(context: Context, hit: Hit) -> Floats:
    corners = hit.object.evaluated_get(context.view_layer.depsgraph).bound_box
    return np.array([hit.matrix_world @ Vector(each) for each in corners])[BOX_EDGES]
