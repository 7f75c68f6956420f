"""Hooks into Blender that last only while something is going on."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import ClassVar, Self

import bpy


def redraw_viewports() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


class Activity:
    """Owns handlers and timers, and removes them when it stops or a file is loaded.

    At most one of each kind runs at a time: making one stops the one before.
    """

    current: ClassVar[Self | None] = None

    def __init__(self) -> None:
        self.stop()
        type(self).current = self
        self.on_stop = ExitStack()
        self.on_stop.callback(redraw_viewports)
        self._is_loading = False
        bpy.app.handlers.load_pre.append(self._stop_for_load)

    @classmethod
    def stop(cls) -> None:
        running, cls.current = cls.current, None
        if running is None:
            return
        # Removing a handler from the list that Blender is walking would skip someone else's.
        # Loading drops it anyway.
        if not running._is_loading:
            bpy.app.handlers.load_pre.remove(running._stop_for_load)
        running.on_stop.close()

    def _stop_for_load(self, *_: object) -> None:
        self._is_loading = True
        if self.current is self:
            self.stop()

    def add_handler(self, handlers: list[Callable[..., None]], call: Callable[..., None]) -> None:
        handlers.append(call)
        self.on_stop.callback(handlers.remove, call)

    def add_drawing(self, stage: str, draw: Callable[[], None]) -> None:
        viewport = bpy.types.SpaceView3D
        handle = viewport.draw_handler_add(draw, (), "WINDOW", stage)
        self.on_stop.callback(viewport.draw_handler_remove, handle, "WINDOW")
