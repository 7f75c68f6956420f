"""Keeps the user's handlers from seeing work that is ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Depsgraph

from .. import ADDON
from .view_layer import animates_hiding

_EVENTS = ("depsgraph_update_", "frame_change_", "render_", "object_bake_")
_LISTS = [getattr(bpy.app.handlers, n) for n in dir(bpy.app.handlers) if n.startswith(_EVENTS)]


def is_ours(handler: Any) -> bool:
    return str(getattr(handler, "__module__", "")).startswith(f"{ADDON}.")


@contextmanager
def handlers_set_aside(*, keep_ours: bool = False) -> Iterator[None]:
    saved = [(handlers, handlers[:]) for handlers in _LISTS]
    try:
        for handlers in _LISTS:
            handlers[:] = filter(is_ours, handlers) if keep_ours else ()
        yield
    finally:
        for handlers, before in saved:
            handlers[:] = before


def allow_nested_update(depsgraph: Depsgraph) -> None:
    """Call before the handlers of an update, if any may lead to another update within it.

    Before Blender 5.2, that one copies a changed scene again without evaluating its view layer,
    and the next evaluation of animated visibility crashes. A tag has both done.
    """
    if bpy.app.version < (5, 2) and depsgraph.id_type_updated("SCENE"):
        objects = (ob for ob in bpy.data.objects if ob.animation_data)
        if any(animates_hiding(each, ("hide_viewport", "hide_render")) for each in objects):
            depsgraph.scene.update_tag()


def update_quietly(depsgraph: Depsgraph) -> None:
    with handlers_set_aside():
        depsgraph.update()


@contextmanager
def unnoticed(depsgraph: Depsgraph) -> Iterator[None]:
    """For work that leaves flags in the user's depsgraph, which handlers would take for edits."""
    in_a_handler = bool(depsgraph.updates)  # then Blender is about to clear them
    with handlers_set_aside():
        try:
            yield
        finally:
            if not in_a_handler:
                depsgraph.update()
