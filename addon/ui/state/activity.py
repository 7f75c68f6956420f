"""Hooks into Blender that last only while something is going on."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import ClassVar, Self

import bpy

from ..operators.shared import PICK_ERRORS, viewport_picker

REST = 0.15  # seconds without a mouse move or a change
LONGEST_HOLD = 0.05  # seconds
STEP = 0.01  # seconds. A mouse move, the hover's timer and the tint's may each take one per redraw


def redraw_viewports() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def is_busy(window: bpy.types.Window) -> bool:
    """Whether another operator, such as orbit or grab, has the mouse, or a job has the scene."""
    if bpy.context.window_manager.is_interface_locked:
        return True
    # Renders and add-ons' operators, which have a class of their own, may run all day.
    return any(
        type(each) is bpy.types.Operator and not each.bl_idname.startswith("RENDER_OT")
        for each in window.modal_operators
    )


def read_a_step(context: bpy.types.Context) -> bool:
    """Reads some more of the scene, and says whether the tool can now pick without reading."""
    picker = viewport_picker(context)
    return picker._source.read_for(STEP, picker._options)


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
    def watch(cls) -> Self:
        """The one that runs, or else a new one."""
        return cls.current or cls()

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

    @classmethod
    def stop_all(cls) -> None:
        cls.stop()
        for kind in cls.__subclasses__():
            kind.stop_all()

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


class Refreshing(Activity):
    """Follows the scene. Picking is not safe while Blender draws or evaluates, so a timer does."""

    def __init__(self) -> None:
        super().__init__()
        self._awaits_rest = self._is_outdated = self._reads_slowly = self._is_reading = False
        self._seconds_read = 0.0  # since the last pick
        self._timer = self._on_timer  # timers go by identity, and each bound method is new
        handlers = bpy.app.handlers
        for changes in (handlers.depsgraph_update_post, handlers.frame_change_post):
            self.add_handler(changes, self._on_scene_change)
        self.on_stop.callback(self.cancel_refresh)

    def refresh(self, waits: bool) -> None:
        """Only if it `waits` may this stall, or run a modifier stack to find base faces."""
        raise NotImplementedError

    def would_stall(self) -> bool:
        """Whether the scene has changed, and took long to read after its last change."""
        return self._is_outdated and self._reads_slowly

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around a pick. Where none can be made, a click says why; every mouse move should not."""
        began, was_reading, self._is_reading = time.thread_time(), self._is_reading, False
        with suppress(*PICK_ERRORS):
            yield
        seconds = self._seconds_read + time.thread_time() - began
        if self._is_outdated or was_reading:
            self._reads_slowly = seconds > LONGEST_HOLD
        self._is_outdated, self._seconds_read = False, seconds * self._is_reading

    def has_read(self, context: bpy.types.Context) -> bool:
        """`read_a_step`, while `reading`."""
        self._is_reading = not read_a_step(context)
        return not self._is_reading

    def refresh_unless(self, is_final: bool) -> None:
        """Call after `reading`, which may have flushed edits that are now accounted for."""
        self.cancel_refresh()
        if self._is_reading or not is_final:
            self.refresh_soon(at_rest=self.would_stall() or not self._is_reading)

    def refresh_soon(self, at_rest: bool = False) -> None:
        self.cancel_refresh()
        self._awaits_rest = at_rest
        bpy.app.timers.register(self._timer, first_interval=REST * at_rest)

    def cancel_refresh(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def _on_timer(self) -> None:
        windows = bpy.context.window_manager.windows
        is_playing = any(window.screen.is_animation_playing for window in windows)
        self.refresh(waits=self._awaits_rest and not is_playing)

    def _on_scene_change(self, *_: object) -> None:
        if threading.current_thread() is threading.main_thread():  # not a render's or a bake's
            self._is_outdated = True
            self.refresh_soon()
