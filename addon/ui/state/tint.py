"""Shows what was picked in Object Mode, where Blender shows no selected elements."""

from typing import TYPE_CHECKING

import bpy

from .. import tool
from .activity import Refreshing, is_busy, redraw_viewports

if TYPE_CHECKING:
    from ..draw.picked import PickedShapes


class Tint(Refreshing):
    """Runs while a window has the tool in Object Mode."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: dict[int, PickedShapes] = {}  # by the object's session_uid
        self.add_drawing("POST_VIEW", self._draw)
        self.refresh_soon()

    def refresh(self, waits: bool) -> None:
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                if _is_wanted():
                    self._update(waits)
                    return
        self.stop()

    def _update(self, waits: bool) -> None:
        from ..draw.picked import objects_with_picks, shapes_of

        before, is_final = self.shapes, False
        if not is_busy(bpy.context.window):  # while an object is moved, its shapes hold
            self.shapes = {}
            if waits or not self.would_stall():
                is_final, wanted = True, objects_with_picks(bpy.context)
                with self.reading():
                    if wanted and self.has_read(bpy.context):
                        self.shapes, is_final = shapes_of(bpy.context, wanted, before, waits)
        if self.shapes != before:
            redraw_viewports()
        self.refresh_unless(is_final)

    def _draw(self) -> None:
        from ..draw.picked import draw_shapes

        if not _is_wanted():
            self.refresh_soon()
        elif self.shapes and bpy.context.space_data.overlay.show_overlays:
            draw_shapes(bpy.context, self.shapes)


def _is_wanted() -> bool:
    return bool(bpy.context.mode == "OBJECT" and tool.is_active(bpy.context))
