"""The readout and the marquee, drawn in a region's pixels."""

import math
from collections.abc import Sequence

import blf
import bpy
from mathutils.geometry import tessellate_polygon

from ..operators.shared import Pixel
from .batches import Color, batch_of, draw_lines, draw_triangles, ui_scale
from .readout import Readout

FONT = 0
PADDING, CURSOR_GAP, CORNER_RADIUS = 8, 24, 4  # pixels at UI scale 1
LINE_SPACING = 1.55


def draw_marquee(polygon: Sequence[Pixel]) -> None:
    """White, as Blender's own is in every theme."""
    _draw_polygon(polygon, (1.0, 1.0, 1.0, 0.05), [((0.0, 0.0, 0.0, 0.4), 3), ((1.0,) * 4, 1)])


def draw_readout(rows: Readout, cursor: Pixel) -> None:
    """A table that looks like a tooltip."""
    preferences = bpy.context.preferences
    colors = preferences.themes[0].user_interface.wcol_tooltip
    size = preferences.ui_styles[0].widget.points * ui_scale()
    blf.size(FONT, size)
    padding, line = PADDING * ui_scale(), round(size * LINE_SPACING)
    label_width, value_width = (
        max(blf.dimensions(FONT, text)[0] for text in column) for column in zip(*rows, strict=True)
    )
    width, height = label_width + value_width + 3 * padding, len(rows) * line + padding
    left, bottom = _place_beside(cursor, width, height)
    card = _rounded_rectangle(left, bottom, width, height)
    _draw_polygon(card, (*colors.inner[:3], 0.92), [((*colors.text[:3], 0.15), 1)])

    baseline = bottom + height - padding / 2 - line + (line - size * 0.72) / 2
    for label, value in rows:
        label_left = left + padding + label_width - blf.dimensions(FONT, label)[0]
        _draw_text(label, label_left, baseline, (*colors.text[:3], 0.65))
        _draw_text(value, left + 2 * padding + label_width, baseline, (*colors.text[:3], 1.0))
        baseline -= line


def _place_beside(cursor: Pixel, width: float, height: float) -> Pixel:
    """Below and to the right, unless the region's edge or its sidebar is in the way."""
    region, gap = bpy.context.region, CURSOR_GAP * ui_scale()
    right = region.width
    for other in bpy.context.area.regions:
        if other.type == "UI" and other.width > 1 and other.x > region.x + cursor[0]:
            right = min(right, other.x - region.x)
    x, y = cursor
    left = x + gap if x + gap + width <= right else max(x - gap - width, 0)
    bottom = y - gap - height if y - gap - height >= 0 else y + gap
    return round(left), round(bottom)


def _rounded_rectangle(left: float, bottom: float, width: float, height: float) -> list[Pixel]:
    radius = CORNER_RADIUS * ui_scale()
    xs, ys = (left + radius, left + width - radius), (bottom + radius, bottom + height - radius)
    centres = ((xs[1], ys[1]), (xs[0], ys[1]), (xs[0], ys[0]), (xs[1], ys[0]))
    return [
        (x + radius * math.cos(angle), y + radius * math.sin(angle))
        for quarter, (x, y) in enumerate(centres)
        for angle in ((quarter + step / 4) * math.pi / 2 for step in range(5))
    ]


def _draw_polygon(
    polygon: Sequence[Pixel], fill: Color, strokes: Sequence[tuple[Color, float]]
) -> None:
    points = [(x, y, 0.0) for x, y in polygon]
    corners = [points[index] for each in tessellate_polygon([points]) for index in each]
    draw_triangles(batch_of("TRIS", corners), fill)
    border = batch_of("LINE_STRIP", [*points, points[0]])
    for color, width in strokes:
        draw_lines(border, color, width)


def _draw_text(text: str, x: float, y: float, color: Color) -> None:
    blf.position(FONT, round(x), round(y), 0)
    blf.color(FONT, *color)
    blf.draw(FONT, text)
