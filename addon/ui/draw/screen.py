"""The readout and the marquee, drawn in a region's pixels."""

from collections.abc import Sequence

import blf
import bpy
import numpy as np
from mathutils.geometry import tessellate_polygon

from ..operators.shared import Pixel
from ..shape import Shape
from .batches import Color, batch_of, draw_lines, draw_triangles, ui_scale
from .readout import Readout
from .world import CIRCLE

FONT = 0
CURSOR_GAP, CORNER_RADIUS = 24, 4  # pixels at UI scale 1
PADDING, LINE_SPACING = 0.7, 1.55  # of the text's size
SMALLEST_TEXT = 0.4  # of the interface's, where the readout must shrink to fit


def draw_stroke(path: list[Pixel], radius: int) -> None:
    """A round brush, and faintly where it has been."""
    rings = np.array(Shape("CIRCLE", path, radius).centres())[:, None] + radius * np.array(CIRCLE)
    trail = np.stack([rings[:-1, :-1], rings[:-1, 1:]], axis=2).reshape(-1, 2)
    draw_lines(batch_of("LINES", np.pad(trail, ((0, 0), (0, 1)))), (1.0, 1.0, 1.0, 0.2), 1)
    draw_marquee(rings[-1, :-1].tolist())


def draw_marquee(polygon: Sequence[Pixel]) -> None:
    """White, as Blender's own is in every theme."""
    _draw_polygon(polygon, (1.0, 1.0, 1.0, 0.05), [((0.0, 0.0, 0.0, 0.4), 3), ((1.0,) * 4, 1)])


def draw_readout(rows: Readout, cursor: Pixel) -> None:
    """A table that looks like a tooltip."""
    preferences = bpy.context.preferences
    colors = preferences.themes[0].user_interface.wcol_tooltip
    (low_x, low_y), (high_x, high_y) = _uncovered_rectangle()
    size = preferences.ui_styles[0].widget.points * ui_scale()
    _, width, height = _measure(rows, size)
    size *= max(min(1, (high_x - low_x) / width, (high_y - low_y) / height), SMALLEST_TEXT)
    label_width, width, height = _measure(rows, size)
    padding, line = PADDING * size, LINE_SPACING * size

    # Below and to the right, unless there is no room.
    (x, y), gap = cursor, CURSOR_GAP * ui_scale()
    left = x + gap if x + gap + width <= high_x else x - gap - width
    bottom = y - gap - height if y - gap - height >= low_y else y + gap
    left = round(max(min(left, high_x - width), low_x))
    bottom = round(max(min(bottom, high_y - height), low_y))
    card = _rounded_rectangle(left, bottom, width, height)
    _draw_polygon(card, (*colors.inner[:3], 0.98), [((*colors.text[:3], 0.15), 1)])

    baseline = bottom + height - padding / 2 - line + (line - size * 0.72) / 2
    for label, value in rows:
        label_left = left + padding + label_width - blf.dimensions(FONT, label)[0]
        _draw_text(label, label_left, baseline, (*colors.text[:3], 0.65))
        _draw_text(value, left + 2 * padding + label_width, baseline, (*colors.text[:3], 1.0))
        baseline -= line


def _measure(rows: Readout, size: float) -> tuple[float, float, float]:
    """The width of the labels, and the width and height of the whole. Sets the font's size."""
    blf.size(FONT, size)
    labels, values = (
        max(blf.dimensions(FONT, text)[0] for text in column) for column in zip(*rows, strict=True)
    )
    return labels, labels + values + 3 * PADDING * size, (len(rows) * LINE_SPACING + PADDING) * size


def _uncovered_rectangle() -> tuple[Pixel, Pixel]:
    """The corners of what the toolbar, the sidebar and the headers leave of the region."""
    region = bpy.context.region
    left, bottom, right, top = 0, 0, region.width, region.height
    for other in bpy.context.area.regions:
        if other.type in ("WINDOW", "HUD") or min(other.width, other.height) <= 1:
            continue
        x, y = other.x - region.x, other.y - region.y
        if other.alignment == "LEFT":
            left = max(left, x + other.width)
        elif other.alignment == "RIGHT":
            right = min(right, x)
        elif other.alignment == "BOTTOM":
            bottom = max(bottom, y + other.height)
        elif other.alignment == "TOP":
            top = min(top, y)
    return (left, bottom), (right, top)


def _rounded_rectangle(left: float, bottom: float, width: float, height: float) -> list[Pixel]:
    radius, circle = CORNER_RADIUS * ui_scale(), np.array(CIRCLE[:-1])
    sides = np.subtract((width, height), 2 * radius) * (circle > 0)
    return list(map(tuple, (left, bottom) + radius * (1 + circle) + sides))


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
