"""Keeps the highlight on the face under the cursor while the scene and the view change."""

import math
import threading
from contextlib import suppress
from typing import Any, Self

import bpy
from bpy.types import Context, Event, Operator

from .. import tool
from ..operators.shared import PICK_ERRORS, Pixel, pixel_of
from .activity import Activity
from .highlight import Highlight, highlight_at

# A hand may shake this many pixels between picking through and clicking.
STEADY_RADIUS = 6


def is_busy(window: bpy.types.Window) -> bool:
    """Whether another operator, such as orbit or grab, has the mouse, or a job has the scene."""
    if bpy.context.window_manager.is_interface_locked:
        return True
    # Renders and add-ons' operators, which have a class of their own, may run all day.
    return any(
        type(each) is Operator and not each.bl_idname.startswith("RENDER_OT")
        for each in window.modal_operators
    )


class Hover(Activity):
    """Runs from the tool's first mouse move in a viewport until the cursor leaves it.

    It is not a modal operator, because Blender puts off auto-saving while one runs.
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.window, self.area, self.region = context.window, context.area, context.region
        self.pixel: Pixel = (0, 0)
        self.skip: int | None = None
        self.highlight: Highlight | None = None
        self._picked_in: tuple[Any, ...] = ()
        self._timer = self._refresh  # timers go by identity, and each bound method is new

        handlers = bpy.app.handlers
        for changes in (handlers.depsgraph_update_post, handlers.frame_change_post):
            self.add_handler(changes, self._on_scene_change)
        self.add_drawing("POST_VIEW", self._draw_face)
        self.add_drawing("POST_PIXEL", self._draw_readout)
        # A cursor is drawn in whichever region the mouse is, which tells when it has left ours.
        cursor = bpy.types.WindowManager.draw_cursor_add(self._on_cursor, ())
        self.on_stop.callback(bpy.types.WindowManager.draw_cursor_remove, cursor)
        self.on_stop.callback(self._cancel_refresh)
        self._has_left = False

    @classmethod
    def at_cursor(cls, context: Context, event: Event) -> Self:
        hover = cls.current
        if hover is None or hover.region != context.region:
            hover = cls(context)
        hover._has_left = False
        if not hover.holds(event):
            hover.pixel, hover.skip = pixel_of(event), None
        return hover

    def holds(self, event: Event) -> bool:
        """Whether a face that was stepped to stays lit with the cursor there."""
        radius = STEADY_RADIUS * bpy.context.preferences.system.ui_scale
        return self.skip is not None and math.dist(pixel_of(event), self.pixel) <= radius

    def update(self, context: Context, *, hide: bool = False) -> None:
        was_shown, self.highlight = self.highlight is not None, None
        self._picked_in = _view_state(context)
        if not hide:
            with suppress(*PICK_ERRORS):  # a click says why; every mouse move should not
                self.highlight = highlight_at(context, self.pixel, self.skip)
        if was_shown or self.highlight:
            self.region.tag_redraw()
        self._cancel_refresh()  # picking may have flushed edits, which are now accounted for

    def _refresh_soon(self) -> None:
        """Picking is not safe while Blender draws or evaluates, so a timer does it."""
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)

    def _cancel_refresh(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def _refresh(self) -> None:
        if self._has_left or not self._region_exists():
            self.stop()
            return
        with bpy.context.temp_override(window=self.window, area=self.area, region=self.region):
            if tool.is_active(bpy.context):
                self.update(bpy.context, hide=is_busy(self.window))
            else:
                self.stop()

    def _region_exists(self) -> bool:
        # Comparing touches no freed memory; reading an attribute would.
        return (
            self.window in bpy.context.window_manager.windows.values()
            and self.area in self.window.screen.areas.values()
            and self.area.type == "VIEW_3D"
            and self.region in self.area.regions.values()
        )

    def _on_scene_change(self, *_: object) -> None:
        if threading.current_thread() is threading.main_thread():  # not a render's or a bake's
            self._refresh_soon()

    def _on_cursor(self, _position: Pixel) -> None:
        if bpy.context.region != self.region:
            self._has_left = True
            self._refresh_soon()

    def _draw_face(self) -> None:
        from ..draw import world

        if bpy.context.region != self.region:
            return
        if _view_state(bpy.context) != self._picked_in:
            self._refresh_soon()
        if shown := self.highlight:
            color = bpy.context.preferences.themes[0].user_interface.gizmo_secondary
            world.draw_face(shown.triangles, shown.edges, color, on_top=shown.skip > 0)
            world.draw_hit_point(shown.location, shown.normal)

    def _draw_readout(self) -> None:
        from ..draw import screen

        if bpy.context.region == self.region and self.highlight:
            screen.draw_readout(self.highlight.rows, self.pixel)


def _view_state(context: Context) -> tuple[Any, ...]:
    """What can change the hover with no mouse move and no word from the depsgraph."""
    view = context.region_data
    return (
        view.perspective_matrix.copy(),
        view.use_clip_planes,
        context.space_data.shading.type,
        context.view_layer,
        tool.is_active(context),
        is_busy(context.window),
    )


def aim_of(context: Context, event: Event) -> tuple[Pixel, int]:
    """The pixel that a click means, and how many faces it goes through: what is lit."""
    hover = Hover.current
    if hover and hover.region == context.region and hover.highlight and hover.holds(event):
        return hover.pixel, hover.highlight.skip
    return pixel_of(event), 0
