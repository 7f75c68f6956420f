"""Keeps the highlight on what is under the cursor while the scene and the view change."""

import math
from typing import TYPE_CHECKING, Any, Self

import bpy
from bpy.types import Context, Event

from .. import keymap, tool
from ..operators.shared import Pixel, pixel_of
from .activity import Refreshing, is_busy
from .late_imports import import_a_step
from .tint import Tint

if TYPE_CHECKING:
    from .highlight import Highlight

# A hand may shake this many pixels between picking through and clicking.
STEADY_RADIUS = 6


class Hover(Refreshing):
    """Runs from the tool's first mouse move in a viewport until the cursor leaves it.

    It is not a modal operator, because Blender puts off auto-saving while one runs.
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.window, self.area, self.region = context.window, context.area, context.region
        self.pixel: Pixel = (0, 0)
        self.skip: int | None = None
        self.highlight: Highlight | None = None
        self.settings = tool.settings(context)
        self._picked_in: tuple[Any, ...] = ()
        self._has_left = False
        self._other_cursors: dict[bpy.types.Window, Pixel] = {}

        self.add_drawing("POST_VIEW", self._draw_element)
        self.add_drawing("POST_PIXEL", self._draw_on_screen)
        # A cursor is drawn in whichever region the mouse is, which tells when it has left ours.
        cursor = bpy.types.WindowManager.draw_cursor_add(self._on_cursor, ())
        self.on_stop.callback(bpy.types.WindowManager.draw_cursor_remove, cursor)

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

    def update(self, context: Context, *, hide: bool = False, waits: bool = False) -> None:
        was_shown, self.highlight = self.highlight is not None, None
        self._picked_in, self.settings = _view_state(context), tool.settings(context)
        keymap.follow_user(context, context.mode, self.settings.shape)
        if not import_a_step():
            self.refresh_soon()
            return
        from .highlight import highlight_at

        if context.mode == "OBJECT":
            Tint.watch()
        is_put_off = self.would_stall() and not waits
        if not (hide or is_put_off) and context.space_data.overlay.show_overlays:
            with self.reading():
                if self.has_read(context):
                    element = self.settings.element
                    self.highlight = highlight_at(context, self.pixel, self.skip, element, waits)
        if was_shown or self.highlight or self.settings.shape == "CIRCLE":
            self.region.tag_redraw()
        self.refresh_unless(not is_put_off and (not self.highlight or self.highlight.is_final))

    def refresh(self, waits: bool) -> None:
        if self._has_left or not self._region_exists():
            self.stop()
            return
        with bpy.context.temp_override(window=self.window, area=self.area, region=self.region):
            if tool.is_active(bpy.context):
                self.update(bpy.context, hide=is_busy(self.window), waits=waits)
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

    def _on_cursor(self, position: Pixel) -> None:
        window = bpy.context.window
        if window == self.window:
            has_left = bpy.context.region != self.region
        else:  # each window goes on drawing a cursor where the mouse last was in it
            has_left = self._other_cursors.setdefault(window, position) != position
        if has_left:
            self._has_left = True
            self.refresh_soon()

    def _draw_element(self) -> None:
        if bpy.context.region != self.region:
            return
        if _view_state(bpy.context) != self._picked_in:
            self.refresh_soon()
        if shown := self.highlight:
            from ..draw import world

            color = bpy.context.preferences.themes[0].user_interface.gizmo_secondary
            on_top = shown.skip > 0 or self.settings.element in ("VERT", "EDGE")
            world.draw_element(shown.triangles, shown.edges, color, on_top)
            if shown.location is not None:
                world.draw_hit_point(shown.location, shown.normal)

    def _draw_on_screen(self) -> None:
        if bpy.context.region != self.region or not (
            self.highlight or self.settings.shape == "CIRCLE"
        ):
            return
        from ..draw import screen

        if self.settings.shape == "CIRCLE" and not is_busy(self.window):
            screen.draw_stroke([self.pixel], self.settings.radius)
        if self.highlight and self.highlight.rows and self.settings.show_readout:
            screen.draw_readout(self.highlight.rows, self.pixel)


def _view_state(context: Context) -> tuple[Any, ...]:
    """What can change the hover with no mouse move and no word from the depsgraph."""
    view = context.region_data
    return (
        view.perspective_matrix.copy(),
        view.use_clip_planes,
        context.space_data.shading.type,
        context.space_data.shading.show_xray,
        context.space_data.overlay.show_overlays,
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
