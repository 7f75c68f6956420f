"""Learns from Blender's handlers what has changed since the scene was last read."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from threading import get_ident
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import ID, Collection, Depsgraph, Material, Object, Scene

from ..depsgraph.handlers import allow_nested_update, handlers_set_aside, is_ours, update_quietly
from ..depsgraph.preconditions import MAIN_THREAD, require_main_thread, require_no_driver

Hook = Callable[..., None]

_BEFORE_UPDATE, _BEFORE_FRAME = handlers.depsgraph_update_pre, handlers.frame_change_pre
_AFTER_UPDATE, _AFTER_FRAME = handlers.depsgraph_update_post, handlers.frame_change_post

# With this many updates and no pick, as in playback, following them stops until the next pick.
MOST_UPDATES = 200_000

# What a surface can depend on, as `Depsgraph.id_type_updated` names it.
_SHAPING_TYPES = (
    *("OBJECT", "MESH", "CURVE", "CURVES", "META", "KEY", "LATTICE", "ARMATURE", "ACTION"),
    *("NODETREE", "PARTICLE", "TEXTURE", "COLLECTION", "MATERIAL"),
)


@dataclass
class Edits:
    """Blender reports an edit for the edited data and for each object that depends on it."""

    objects: set[Object] = field(default_factory=set)
    reshaped: set[Object] = field(default_factory=set)  # those of them whose geometry changed
    materials: set[int] = field(default_factory=set)  # by session_uid
    others: set[ID] = field(default_factory=set)
    scene: bool = False  # selection, visibility, settings, or which data refers to which
    collections: bool = False

    def add(self, later: "Edits") -> None:
        for name, value in vars(later).items():
            vars(self)[name] |= value


class ChangeTracker:
    """The handlers are not persistent, so loading a file removes them; `flush` notices that."""

    def __init__(self, on_data_replaced: Callable[[], None]) -> None:
        self.changed = True
        # Edited since the last frame change, so perhaps unlike their animation. None: any may be.
        self.edited_by_hand: set[Object] | None = None
        self._edits: Edits | None = None  # None: anything may have changed
        self._updates_left = 0
        self.depsgraph: Depsgraph = None  # these four are as at the last `flush`
        self._scene: Scene = None
        self._frame = 0.0
        self._evaluate: Callable[[], Depsgraph]
        # Updates that have begun and not ended: now, and those that `take_edits` has allowed for.
        # Only the main thread's count, since a render's can be open at any moment of a pick.
        self._open_updates = self._known_open_updates = 0
        self._flushing = False
        self._on_data_replaced = on_data_replaced
        self._update_hook, self._update_ends = self._hooks_around(_AFTER_UPDATE, by_hand=True)
        self._frame_hook, self._frame_ends = self._hooks_around(_AFTER_FRAME, by_hand=False)
        self._hooks = [
            (_BEFORE_UPDATE, self._update_hook),
            (_BEFORE_FRAME, self._frame_hook),
            (handlers.undo_pre, self._before_data_is_replaced),
            (handlers.redo_pre, self._before_data_is_replaced),
            (handlers.load_pre, self._before_data_is_replaced),
        ]

    def is_still(self) -> bool:
        """Evaluates pending edits, and says whether all is as at the last `take_edits`."""
        if self.changed or self._open_updates or get_ident() != MAIN_THREAD:
            return False
        self._flushing = True
        try:
            depsgraph = self._evaluate()
        finally:
            self._flushing = False
        return (
            not self.changed
            and depsgraph == self.depsgraph
            and self._update_hook in _BEFORE_UPDATE
            and self._frame_hook in _BEFORE_FRAME  # loading a file removes them, and the scene
            and self._scene.frame_current_final == self._frame  # a render moves it without a word
        )

    def flush(self) -> Depsgraph:
        """The context's depsgraph with all edits evaluated, and `changed` up to date."""
        require_main_thread()
        require_no_driver()
        self._evaluate, nested = bpy.context.evaluated_depsgraph_get, self._flushing
        self._flushing = True
        try:
            # If a user's handler picks during our flush, calling it again would never end.
            with handlers_set_aside(keep_ours=True) if nested else nullcontext():
                depsgraph = self._evaluate()
        finally:
            self._flushing = nested
        for listed, hook in self._hooks:
            if hook not in listed:
                listed.append(hook)
                self._before_data_is_replaced()
        if depsgraph != self.depsgraph:
            self.depsgraph = depsgraph
            self._anything_changed()
        self._scene, self._frame = depsgraph.scene, depsgraph.scene.frame_current_final
        if depsgraph.scene_eval.frame_current_final != self._frame:
            # A view layer that was not in use, or any during a render, is left at an old frame.
            update_quietly(depsgraph)
            self._anything_changed()
        return depsgraph

    def look_outside_depsgraph(self, depsgraph: Depsgraph) -> None:
        """Edits to objects that viewports do not evaluate fire no handler, but do leave a flag."""
        in_handlers = self._update_ends in _AFTER_UPDATE or self._frame_ends in _AFTER_FRAME
        if not in_handlers and any(map(depsgraph.id_type_updated, _SHAPING_TYPES)):
            update_quietly(depsgraph)
            self.changed = True

    def may_have_edited(self, ob: Object) -> bool:
        return self._edits is None or ob in self._edits.objects

    def take_edits(self) -> Edits | None:
        """All that changed since the last call, or None if that is not known."""
        if self._open_updates > self._known_open_updates:  # a script has removed our handler
            self._anything_changed()
        edits, self._edits = self._edits, Edits()
        self.changed, self._updates_left = False, MOST_UPDATES
        self._known_open_updates = self._open_updates
        return edits

    def close(self) -> None:
        self._anything_changed()
        for each in _AFTER_UPDATE, _AFTER_FRAME, *(each for each, _ in self._hooks):
            each[:] = [hook for hook in each if getattr(hook, "__module__", None) != __name__]

    def _anything_changed(self) -> None:
        self.changed, self._edits, self.edited_by_hand = True, None, None

    def _before_data_is_replaced(self, *_: Any) -> None:
        self._anything_changed()
        self._open_updates = self._known_open_updates = 0
        self._on_data_replaced()

    def _hooks_around(self, posts: list[Any], by_hand: bool) -> tuple[Hook, Hook]:
        """For an update or a frame change: the hook that goes before it, and the last after it."""

        def before(*_: Any) -> None:
            # Ours goes first, so that a user's handler which picks never runs before we know.
            self.changed = True
            self._open_updates += get_ident() == MAIN_THREAD
            if posts[:1] != [after]:
                posts[:] = [after, *(each for each in posts if each is not after)]

        def after(_scene: Scene, depsgraph: Depsgraph) -> None:
            if not by_hand and depsgraph == self.depsgraph:
                self.edited_by_hand = set()
            self._note(depsgraph, by_hand)
            self._open_updates = max(self._open_updates - (get_ident() == MAIN_THREAD), 0)
            self._known_open_updates = min(self._known_open_updates, self._open_updates)
            if not all(map(is_ours, posts)):
                if depsgraph == self.depsgraph and last not in posts:  # not itself a nested one
                    allow_nested_update(depsgraph)
                posts.append(last)

        def last(_scene: Scene, depsgraph: Depsgraph) -> None:
            posts.remove(last)
            self._note_handlers_edits(depsgraph, by_hand)

        return before, last

    def _note_handlers_edits(self, depsgraph: Depsgraph, by_hand: bool) -> None:
        """Blender is about to evaluate what handlers have edited without a word, so do it here."""
        if depsgraph != self.depsgraph or self._edits is None:
            self._note(depsgraph, by_hand)
            return
        with handlers_set_aside():
            _AFTER_UPDATE.append(lambda *_: self._note(depsgraph, by_hand))
            depsgraph.update()

    def _note(self, depsgraph: Depsgraph, by_hand: bool) -> None:
        self.changed = True
        if depsgraph != self.depsgraph:  # ours hears of the same edits when it is evaluated
            return
        edits = self._edits
        if edits is None or self._updates_left < 0:
            self._anything_changed()
            return
        edited = self.edited_by_hand if by_hand else None
        for update in depsgraph.updates:
            self._updates_left -= 1
            data = update.id.original
            if isinstance(data, Object):
                edits.objects.add(data)
                if update.is_updated_geometry:
                    edits.reshaped.add(data)
                if edited is not None:
                    edited.add(data)
            elif isinstance(data, Scene):
                edits.scene = True
            elif isinstance(data, Collection):
                edits.scene = edits.collections = True
            elif isinstance(data, Material):
                edits.materials.add(data.session_uid)
            else:
                edits.others.add(data)
