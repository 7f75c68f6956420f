"""Short-lived datablocks, kept out of `bpy.data`.

Removing one from there would free the list that a script's loop over `all_objects` is reading,
and adding one would make Blender rebuild the relations of the user's whole depsgraph.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import BlendData, Depsgraph, Object

from .handlers import handlers_set_aside
from .other_threads import wait_for_other_threads
from .preconditions import require_support, require_writable_data

_KINDS = ("scenes", "collections", "objects", "meshes", "node_groups")


@contextmanager
def scratch_data() -> Iterator[BlendData]:
    require_writable_data()
    wait_for_other_threads()
    with bpy.data.temp_data() as scratch:
        try:
            yield scratch
        finally:  # removal, unlike freeing the lot, gives the user's data its users back
            scratch.batch_remove([each for kind in _KINDS for each in getattr(scratch, kind)])


@contextmanager
def editing(scratch: BlendData) -> Iterator[None]:
    """Copies land in `scratch`, and edits notify nothing else. Evaluate nothing in here."""
    # Leaving the inner override drops the window, which `scratch` lacks; the outer restores it.
    with bpy.context.temp_override(window=None), bpy.context.temp_override(blend_data=scratch):
        require_support(bpy.context.blend_data == scratch)
        yield


def evaluate_alone(ob: Object, scratch: BlendData) -> Depsgraph:
    """For a scratch object that refers to none of the user's data."""
    with editing(scratch):
        scene = scratch.scenes.new("Ray Pick Alone")
        scene.collection.objects.link(ob)
    with handlers_set_aside():
        scene.frame_set(bpy.context.scene.frame_current)  # image editors follow any scene's frame
    return scene.view_layers[0].depsgraph


def scratch_copy(data: Any) -> Any:
    """Call while `editing`."""
    copy = data.copy()
    # Blender keeps a render for each scene's name, and joins metaballs that share one.
    copy.rename("Ray Pick" if copy.id_type == "SCENE" else f"Ray Pick {copy.session_uid}")
    return copy
