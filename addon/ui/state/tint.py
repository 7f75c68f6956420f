"""Shows what was picked in Object Mode, where Blender shows no selected elements."""

from contextlib import suppress
from typing import TYPE_CHECKING

import bpy

from .. import tool
from ..operators.shared import PICK_ERRORS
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

    def refresh(self) -> None:
        from ..draw.picked import shapes_of_selected

        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                if not _is_wanted():
                    continue
                if not is_busy(window):
                    before, self.shapes = self.shapes, {}
                    with suppress(*PICK_ERRORS):
                        self.shapes = shapes_of_selected(bpy.context, before)
                    if self.shapes != before:
                        redraw_viewports()
                    self.cancel_refresh()
                return
        self.stop()

    def _draw(self) -> None:
        from ..draw.picked import draw_shapes

        if not _is_wanted():
            self.refresh_soon()
        elif self.shapes and bpy.context.space_data.overlay.show_overlays:
            draw_shapes(bpy.context, self.shapes)


def _is_wanted() -> bool:
    return bool(bpy.context.mode == "OBJECT" and tool.is_active(bpy.context))
