"""What lights up under the cursor."""

from dataclasses import dataclass
from typing import Any

from bpy.types import Context
from mathutils import Vector

from ..draw.readout import Readout, rows_of
from ..operators.shared import Pixel, viewport_picker


@dataclass(frozen=True)
class Highlight:
    """All that is drawn for a hit, as values: drawing must not touch the scene."""

    triangles: Any
    edges: Any
    location: Vector
    normal: Vector
    rows: Readout
    skip: int


def highlight_at(context: Context, pixel: Pixel, skip: int | None = None) -> Highlight | None:
    """The work of one mouse move. `skip` counts faces to pick through, and wraps around."""
    from ..draw.clipping import cut_edges, cut_triangles, planes_of

    picker = viewport_picker(context)
    rows: Readout = []
    if skip is None:
        hit = picker.pick(pixel)
    elif hits := picker.pick_all(pixel):
        skip %= len(hits)
        hit, rows = hits[skip], [("Pick Through", f"{skip + 1} of {len(hits)}")]
    else:
        hit = None
    if hit is None:
        return None
    triangles, edges = hit.outline()
    planes = planes_of(context)
    shown = cut_triangles(triangles, planes), cut_edges(edges, planes)
    return Highlight(*shown, hit.location, hit.normal, rows + rows_of(hit), skip or 0)
