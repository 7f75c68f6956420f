"""Box, lasso and circle selection."""

import math

import bpy
from bpy.props import CollectionProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Operator, OperatorMousePath

from .. import tool
from ..shape import Shape
from ..state.activity import Activity
from ..state.hover import Hover
from .shared import (
    PICK_ERRORS,
    Pixel,
    check_element,
    element_property,
    mode_property,
    pixel_of,
    refuse,
)

SHAPES = (
    ("BOX", "Box", "Drag a rectangle"),
    ("LASSO", "Lasso", "Draw a free outline"),
    ("CIRCLE", "Circle", "Paint with a round brush"),
)
PATH_SPACING = 3  # pixels


class Marquee(Activity):
    """The shape being dragged."""

    def __init__(self, context: Context, shape: str, radius: int, start: Pixel) -> None:
        super().__init__()
        self.region, self.mode = context.region, context.mode
        self.shape, self.radius, self.path = shape, radius, [start]
        self.add_drawing("POST_PIXEL", self._draw)

    def extend(self, pixel: Pixel) -> None:
        if self.shape == "BOX":
            self.path[1:] = [pixel]
        elif math.dist(pixel, self.path[-1]) >= PATH_SPACING:
            self.path.append(pixel)

    def move_end_to(self, pixel: Pixel) -> None:
        right, up = pixel[0] - self.path[-1][0], pixel[1] - self.path[-1][1]
        self.path = [(x + right, y + up) for x, y in self.path]

    def _draw(self) -> None:
        from ..draw import screen

        if bpy.context.region != self.region:
            return
        if self.shape == "CIRCLE":
            screen.draw_stroke(self.path, self.radius)
        else:
            screen.draw_marquee(Shape(self.shape, self.path).polygon())


class VIEW3D_OT_raypick_select_area(tool.Selecting, Operator):
    """Select what is inside a box, a lasso or a circle's stroke"""

    bl_idname = "view3d.raypick_select_area"
    bl_label = "Pick Area"
    bl_options = {"UNDO"}

    path: CollectionProperty(
        name="Path",
        description="Opposite corners of the box, the points of the lasso, or the circle's centres",
        type=OperatorMousePath,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    shape: EnumProperty(name="Drag", items=SHAPES, options={"SKIP_SAVE"})
    radius: IntProperty(name="Radius", default=25, min=1, subtype="PIXEL", options={"SKIP_SAVE"})
    mode: mode_property()
    element: element_property()

    def invoke(self, context: Context, event: Event) -> set[str]:
        region = context.region
        if context.region_data is None:
            return {"PASS_THROUGH"}
        if tool.is_active(context) and not self.properties.is_property_set("element"):
            self.element = tool.settings(context).element
        Hover.stop()
        start = pixel_of(event)
        if event.value == "CLICK_DRAG":
            start = event.mouse_prev_press_x - region.x, event.mouse_prev_press_y - region.y
        self._marquee = Marquee(context, self.shape, self.radius, start)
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
            # An area over millions of triangles can take seconds.
            context.window.cursor_modal_set("WAIT")
            try:
                return self._select(context, by_mouse=True)
            finally:
                context.window.cursor_modal_restore()
        return {"RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        Marquee.stop()

    def execute(self, context: Context) -> set[str]:
        return self._select(context, by_mouse=False)

    def _select(self, context: Context, by_mouse: bool) -> set[str]:
        from ..targeting.drag import targets_in
        from .selecting import finish

        path = [tuple(point.loc) for point in self.path]
        try:
            check_element(context, self.element)
            targets = targets_in(context, Shape(self.shape, path, self.radius), self.element)
        except PICK_ERRORS as error:
            return refuse(self, error)
        return finish(context, targets, self.mode, self.element, False, by_mouse)
