"""Box and lasso selection."""

import math
from typing import TYPE_CHECKING

import bpy
from bpy.props import CollectionProperty, EnumProperty
from bpy.types import Context, Event, Operator, OperatorMousePath

from .. import tool
from ..state.activity import Activity
from ..state.hover import Hover
from .shared import PICK_ERRORS, Pixel, mode_property, pixel_of, viewport_picker

if TYPE_CHECKING:
    from ...selection.targets import Picked

SHAPES = (
    ("BOX", "Box", "Drag a rectangle"),
    ("LASSO", "Lasso", "Draw a free outline"),
)
LASSO_SPACING = 3  # pixels


def polygon_of(shape: str, path: list[Pixel]) -> list[Pixel]:
    if shape == "LASSO" or not path:
        return path
    xs, ys = zip(*path, strict=True)
    # Out to the pixels' edges, so that the ones under the outline count.
    left, right, bottom, top = min(xs) - 0.5, max(xs) + 0.5, min(ys) - 0.5, max(ys) + 0.5
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def _seen_inside(context: Context, polygon: list[Pixel]) -> "Picked":
    picker = viewport_picker(context)
    if len(polygon) < 3:
        return None
    faces = picker.visible_faces(polygon)
    if context.mode == "EDIT_MESH":
        return faces
    return {each: faces.get(each, ()) for each in picker.visible_objects(polygon)}


class Marquee(Activity):
    """The shape being dragged."""

    def __init__(self, context: Context, shape: str, start: Pixel) -> None:
        super().__init__()
        self.region, self.mode = context.region, context.mode
        self.shape, self.path = shape, [start]
        self.add_drawing("POST_PIXEL", self._draw)

    def extend(self, pixel: Pixel) -> None:
        if self.shape == "BOX":
            self.path[1:] = [pixel]
        elif math.dist(pixel, self.path[-1]) >= LASSO_SPACING:
            self.path.append(pixel)

    def move_end_to(self, pixel: Pixel) -> None:
        right, up = pixel[0] - self.path[-1][0], pixel[1] - self.path[-1][1]
        self.path = [(x + right, y + up) for x, y in self.path]

    def _draw(self) -> None:
        from ..draw import screen

        if bpy.context.region == self.region:
            screen.draw_marquee(polygon_of(self.shape, self.path))


class VIEW3D_OT_raypick_select_area(tool.Selecting, Operator):
    """Select the faces seen inside a box or a lasso"""

    bl_idname = "view3d.raypick_select_area"
    bl_label = "Pick Area"
    bl_options = {"UNDO"}

    path: CollectionProperty(
        name="Path",
        description="Opposite corners of the box, or the points of the lasso",
        type=OperatorMousePath,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    shape: EnumProperty(name="Drag", items=SHAPES, options={"SKIP_SAVE"})
    mode: mode_property()

    def invoke(self, context: Context, event: Event) -> set[str]:
        region = context.region
        if context.region_data is None:
            return {"PASS_THROUGH"}
        Hover.stop()
        start = pixel_of(event)
        if event.value == "CLICK_DRAG":
            start = event.mouse_prev_press_x - region.x, event.mouse_prev_press_y - region.y
        self._marquee = Marquee(context, self.shape, start)
        self._marquee.extend(pixel_of(event))
        self._button, self._is_moving = event.type, False
        context.window_manager.modal_handler_add(self)
        region.tag_redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        marquee = self._marquee
        is_interrupted = context.region_data is None or context.mode != marquee.mode
        is_cancelled = event.type in ("ESC", "RIGHTMOUSE") and event.value == "PRESS"
        if is_interrupted or is_cancelled:
            self.cancel(context)
            return {"CANCELLED"}

        if event.type == "SPACE":
            self._is_moving = event.value == "PRESS"
        elif event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            (marquee.move_end_to if self._is_moving else marquee.extend)(pixel_of(event))
            context.region.tag_redraw()
        elif event.type == self._button and event.value == "RELEASE":
            Marquee.stop()
            for pixel in marquee.path:
                self.path.add().loc = pixel
            # The first large area may have to wait for the kernels to compile.
            context.window.cursor_modal_set("WAIT")
            try:
                return self.execute(context)
            finally:
                context.window.cursor_modal_restore()
        return {"RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        Marquee.stop()

    def execute(self, context: Context) -> set[str]:
        from ...selection import select

        polygon = polygon_of(self.shape, [tuple(point.loc) for point in self.path])
        try:
            seen = _seen_inside(context, polygon)
        except PICK_ERRORS as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"} if select(seen, self.mode) else {"CANCELLED"}
