"""Keeps the user's handlers from seeing work that is ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Depsgraph

from .. import ADDON
from .preconditions import require_writable_data

_EVENTS = ("depsgraph_update_", "frame_change_", "render_", "composite_")


def is_ours(handler: Any) -> bool:
    return str(getattr(handler, "__module__", "")).startswith(f"{ADDON}.")


@contextmanager
def handlers_set_aside(*, keep_ours: bool = False) -> Iterator[None]:
    names = [name for name in dir(bpy.app.handlers) if name.startswith(_EVENTS)]
    lists = [getattr(bpy.app.handlers, name) for name in names]
    saved = [handlers[:] for handlers in lists]
    try:
        for handlers in lists:
            handlers[:] = filter(is_ours, handlers) if keep_ours else ()
        yield
    finally:
        for handlers, before in zip(lists, saved, strict=True):
            handlers[:] = before


def update_quietly(depsgraph: Depsgraph) -> None:
    with handlers_set_aside():
        depsgraph.update()


@contextmanager
def scratch_data() -> Iterator[list[Any]]:
    """Removes the datablocks put in the list afterwards. No handler learns that they existed."""
    require_writable_data()
    scratch: list[Any] = []
    with handlers_set_aside():
        try:
            yield scratch
        finally:
            linked = bpy.context.scene.collection.objects
            if in_scene := set(scratch).intersection(linked):
                for each in in_scene:
                    linked.unlink(each)
                # Removing an object that the depsgraph still holds outdates a rigid-body cache.
                bpy.context.evaluated_depsgraph_get()
            bpy.data.batch_remove(scratch)
            bpy.context.evaluated_depsgraph_get().update()
