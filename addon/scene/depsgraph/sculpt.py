"""Sculpt Mode keeps strokes out of the evaluated mesh until it is told to hand them over."""

import bpy
from bpy.types import Depsgraph, Object

from .handlers import handlers_set_aside


def sculpted_object(depsgraph: Depsgraph) -> Object | None:
    active = depsgraph.view_layer.objects.active
    return active if active is not None and active.mode == "SCULPT" else None


def flush_strokes(sculpted: Object, depsgraph: Depsgraph) -> None:
    """Write the strokes to the mesh, as saving or rendering does, and evaluate it."""
    with handlers_set_aside(keep_ours=True):
        bpy.ops.ed.flush_edits()
        sculpted.data.update_tag()
        depsgraph.update()


def sculpted_multires(depsgraph: Depsgraph) -> set[Object]:
    """While it is sculpted, a Multires object evaluates to its cage, so it needs a proxy."""
    sculpted = sculpted_object(depsgraph)
    modifiers = sculpted.modifiers if sculpted else ()
    return {sculpted for each in modifiers if each.type == "MULTIRES" and each.show_viewport}


def show_as_sculpted(copy: Object) -> None:
    for modifier in copy.modifiers:
        if modifier.type == "MULTIRES":
            modifier.levels = modifier.sculpt_levels
