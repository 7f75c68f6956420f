"""Box, lasso and circle selection."""

import math
from typing import TYPE_CHECKING

import bpy
from bpy.props import CollectionProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Operator, OperatorMousePath

from .. import tool
from ..shape import Shape
from ..state.activity import Activity
from ..state.hover import Hover
from .selecting import Selecting, finish
from .shared import PICK_ERRORS, Pixel, pixel_of, refuse

if TYPE_CHECKING:
    from ...selection.targets import Targets

SHAPES = (
    ("BOX", "Box", "Drag a rectangle"),
    ("LASSO", "Lasso", "Draw a free outline"),
    ("CIRCLE", "Circle", "Paint with a round brush"),
)
PATH_SPACING = 3  # pixels
PAINTING_MODES = ("SET", "ADD", "SUB")  # the others need the whole stroke


class Marquee(Activity):
    """The shape being dragged."""

    def __init__(self, context: Context, shape: Shape, paints: bool) -> None:
        super().__init__()
        self.region, self.mode = context.region, context.mode
        self.shape, self.path, self.paints = shape, shape.path, paints
        self.add_drawing("POST_PIXEL", self._draw)

    def extend(self, pixel: Pixel) -> None:
        if self.shape.kind == "BOX":
            self.path[1:] = [pixel]
        elif math.dist(pixel, self.path[-1]) >= PATH_SPACING:
            self.path.append(pixel)

    def move_end_to(self, pixel: Pixel) -> None:
        right, up = pixel[0] - self.path[-1][0], pixel[1] - self.path[-1][1]
        self.path[:] = [(x + right, y + up) for x, y in self.path]

    def _draw(self) -> None:
        from ..draw import screen

        if bpy.context.region != self.region:
            return
        if self.shape.kind == "CIRCLE":
            screen.draw_stroke(self.path[-1:] if self.paints else self.path, self.shape.radius)
        else:
            screen.draw_marquee(self.shape.polygon())


class VIEW3D_OT_raypick_select_area(Selecting, Operator):
    """Select what is inside a box, a lasso or a circle's stroke"""

    bl_idname = "view3d.raypick_select_area"
    bl_label = "Pick Area"

    path: CollectionProperty(
        name="Path",
        description="Opposite corners of the box, the points of the lasso, or the circle's centres",
        type=OperatorMousePath,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    shape: EnumProperty(name="Drag", items=SHAPES, options={"SKIP_SAVE"})
    radius: IntProperty(name="Radius", default=25, min=1, subtype="PIXEL", options={"SKIP_SAVE"})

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
        paints = self.shape == "CIRCLE" and self.mode in PAINTING_MODES
        self._marquee = Marquee(context, Shape(self.shape, [start], self.radius), paints)
        self._button, self._is_moving = event.type, False
        self._painted: Targets = {}
        self._outcome = {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        self._follow(context, event)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        marquee = self._marquee
        is_interrupted = context.region_data is None or context.mode != marquee.mode
        is_cancelled = event.type in ("ESC", "RIGHTMOUSE") and event.value == "PRESS"
        if is_interrupted or is_cancelled or Marquee.current is not marquee:
            self.cancel(context)
            return self._outcome  # what was painted stays, as with Blender's circle

        if event.type == "SPACE":
            self._is_moving = event.value == "PRESS" and not marquee.paints
        elif event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            self._follow(context, event)
        elif event.type == self._button and event.value == "RELEASE":
            Marquee.stop()
            # An area over millions of triangles can take seconds.
            context.window.cursor_modal_set("WAIT")
            try:
                self._select_rest(context)
            finally:
                context.window.cursor_modal_restore()
            return self._outcome
        return {"RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        Marquee.stop()

    def execute(self, context: Context) -> set[str]:
        self._painted = {}
        path = [tuple(point.loc) for point in self.path]
        return self._select(context, path, self.mode, by_mouse=False)

    def _follow(self, context: Context, event: Event) -> None:
        marquee = self._marquee
        (marquee.move_end_to if self._is_moving else marquee.extend)(pixel_of(event))
        # Moves that queue up behind a slow step come as in-between ones, and make one step.
        if marquee.paints and event.type != "INBETWEEN_MOUSEMOVE":
            self._select_rest(context)
        context.region.tag_redraw()

    def _select_rest(self, context: Context) -> None:
        """With the part of the marquee that is not in `path` yet."""
        done, path = len(self.path), self._marquee.path
        if done == len(path):
            return
        for pixel in path[done:]:
            self.path.add().loc = pixel
        goes_on = done and self.mode == "SET" and context.mode != "OBJECT"
        outcome = self._select(context, path[max(done - 1, 0) :], "ADD" if goes_on else self.mode)
        if "FINISHED" in outcome:
            self._outcome = outcome

    def _select(
        self, context: Context, path: list[Pixel], mode: str, by_mouse: bool = True
    ) -> set[str]:
        from ...selection.targets import united
        from ..targeting.drag import targets_in

        try:
            self.check_element(context)
            targets = targets_in(context, Shape(self.shape, path, self.radius), self.element)
        except PICK_ERRORS as error:
            Marquee.stop()
            return refuse(self, error)
        if context.mode == "OBJECT":  # where what becomes of an object depends on all its picks
            targets = self._painted = united(self._painted, targets)
        return finish(context, targets, mode, self.element, False, by_mouse)
