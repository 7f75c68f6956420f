"""Learns from Blender's handlers what has changed since the scene was last read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import Armature, Camera, Depsgraph, Key, Light, Mesh, Object, Scene

from ..depsgraph.handlers import handlers_set_aside, is_ours, update_quietly

# Past this many objects, reading the scene afresh is as quick as following each.
MOST_EDITED_OBJECTS = 500

# A change to one of these is reported for each object that uses it as well.
_OBJECT_DATA = (Mesh, Key, Armature, Camera, Light)

# What a surface can depend on, as `Depsgraph.id_type_updated` names it.
_SHAPING_TYPES = (
    *("OBJECT", "MESH", "CURVE", "CURVES", "META", "KEY", "LATTICE", "ARMATURE", "ACTION"),
    *("NODETREE", "PARTICLE", "TEXTURE", "COLLECTION"),
)


@dataclass
class Edits:
    """Changes that are confined to known objects."""

    objects: set[Object] = field(default_factory=set)
    reshaped: set[Object] = field(default_factory=set)  # those of them whose geometry changed
    scene: bool = False  # selection, visibility or settings


class ChangeWatcher:
    """The handlers are not persistent, so loading a file removes them; `flush` notices that."""

    def __init__(self, on_data_replaced: Callable[[], None]) -> None:
        self.changed = True
        self._edits: Edits | None = None  # None: anything may have changed
        self._depsgraph: Depsgraph | None = None
        self._unexplained_updates = 0
        self._flushing = False
        self._on_data_replaced = on_data_replaced
        handlers = bpy.app.handlers
        self._hooks = [
            (handlers.depsgraph_update_pre, self._before_update),
            (handlers.frame_change_pre, self._before_frame),
            (handlers.undo_pre, self._before_data_is_replaced),
            (handlers.redo_pre, self._before_data_is_replaced),
            (handlers.load_pre, self._before_data_is_replaced),
        ]

    def flush(self) -> Depsgraph:
        """The context's depsgraph with all edits evaluated, and `changed` up to date."""
        if self._flushing:
            # A user's handler picks during our flush; calling it again would never end.
            with handlers_set_aside(keep_ours=True):
                depsgraph = bpy.context.evaluated_depsgraph_get()
        else:
            self._flushing = True
            try:
                depsgraph = bpy.context.evaluated_depsgraph_get()
            finally:
                self._flushing = False
        for handlers, hook in self._hooks:
            if hook not in handlers:
                handlers.append(hook)
                self._before_data_is_replaced()
        if depsgraph.scene_eval.frame_current_final != depsgraph.scene.frame_current_final:
            # A view layer that was not in use, or any during a render, is left at an old frame.
            self._catch_up(depsgraph)
        if depsgraph != self._depsgraph:
            self._depsgraph = depsgraph
            self._anything_changed()
        return depsgraph

    def look_outside_depsgraph(self, depsgraph: Depsgraph) -> None:
        """Edits to objects that viewports do not evaluate fire no handler, but do leave a flag."""
        if any(map(depsgraph.id_type_updated, _SHAPING_TYPES)) and not self._in_handlers():
            self._catch_up(depsgraph)

    def take_edits(self) -> Edits | None:
        """All that changed since the last call, or None if that is more than `Edits` can say."""
        edits = None if self._unexplained_updates else self._edits
        self.changed, self._edits, self._unexplained_updates = False, Edits(), 0
        return edits

    def close(self) -> None:
        handlers = bpy.app.handlers
        posts = [handlers.depsgraph_update_post, handlers.frame_change_post]
        for each in posts + [each for each, _ in self._hooks]:
            each[:] = [hook for hook in each if getattr(hook, "__self__", None) is not self]

    def _catch_up(self, depsgraph: Depsgraph) -> None:
        update_quietly(depsgraph)
        self._anything_changed()

    def _anything_changed(self) -> None:
        self.changed, self._edits = True, None

    def _before_data_is_replaced(self, *_: Any) -> None:
        self._anything_changed()
        self._on_data_replaced()

    def _before_update(self, *_: Any) -> None:
        self.changed = True
        self._unexplained_updates += 1
        _put_first(bpy.app.handlers.depsgraph_update_post, self._after_update)

    def _before_frame(self, *_: Any) -> None:
        self._anything_changed()
        _put_first(bpy.app.handlers.frame_change_post, self._after_frame)

    def _after_update(self, _scene: Scene, depsgraph: Depsgraph) -> None:
        self.changed = True
        self._unexplained_updates = max(self._unexplained_updates - 1, 0)
        if depsgraph != self._depsgraph or not _add_updates(self._edits, depsgraph):
            self._edits = None
        self._follow_users_handlers(bpy.app.handlers.depsgraph_update_post, self._update_ends)

    def _after_frame(self, *_: Any) -> None:
        self._anything_changed()
        self._follow_users_handlers(bpy.app.handlers.frame_change_post, self._frame_ends)

    def _follow_users_handlers(self, handlers: list[Any], last: Callable[..., None]) -> None:
        """Blender evaluates what handlers edit without a word, so assume that they edit."""
        if not all(map(is_ours, handlers)):
            self._anything_changed()
            handlers.append(last)

    def _update_ends(self, *_: Any) -> None:
        self._anything_changed()
        bpy.app.handlers.depsgraph_update_post.remove(self._update_ends)

    def _frame_ends(self, *_: Any) -> None:
        self._anything_changed()
        bpy.app.handlers.frame_change_post.remove(self._frame_ends)

    def _in_handlers(self) -> bool:
        handlers = bpy.app.handlers
        return (
            self._update_ends in handlers.depsgraph_update_post
            or self._frame_ends in handlers.frame_change_post
        )


def _put_first(handlers: list[Any], hook: Callable[..., None]) -> None:
    """So that a user's handler which picks never runs before we know of the change."""
    if handlers[:1] != [hook]:
        handlers[:] = [hook, *(each for each in handlers if each != hook)]


def _add_updates(edits: Edits | None, depsgraph: Depsgraph) -> bool:
    """False if there is an update that `Edits` cannot hold."""
    if edits is None:
        return False
    for update in depsgraph.updates:
        data = update.id
        if isinstance(data, Object):
            if update.is_updated_geometry:
                edits.reshaped.add(data.original)
            edits.objects.add(data.original)
            if len(edits.objects) > MOST_EDITED_OBJECTS:
                return False
        elif isinstance(data, Scene):
            edits.scene = True
        elif not isinstance(data, _OBJECT_DATA):
            return False
    return True
