"""Takes snapshots, with the stand-ins and the face tracing that each kind needs."""

from collections.abc import Collection, Iterable
from typing import Any

import bpy
from bpy.types import Depsgraph, Object, Scene

from ..base_faces import (
    add_numbered_copy,
    renumbering_modifiers,
    trace_by_numbered_copy,
    trace_in_object_mode,
)
from ..depsgraph.handlers import scratch_data, update_quietly
from ..depsgraph.preconditions import require_free_renderer
from ..depsgraph.proxies import StandIns
from ..depsgraph.render_depsgraph import render_copy_of, with_render_depsgraph
from ..depsgraph.sculpt import flush_strokes, sculpted_multires
from .prototypes import Prototype
from .snapshot import Snapshot


def read_scene(
    depsgraph: Depsgraph, render: bool, hidden: Collection[Object], previous: Snapshot | None
) -> Snapshot:
    """The context's scene as viewports or a render evaluate it, and the `hidden` objects too."""
    if render:
        require_free_renderer()
    flush_strokes(depsgraph)
    replaced = set() if render else sculpted_multires(depsgraph)
    if not render and not hidden and not replaced:
        return Snapshot(depsgraph, previous)

    with scratch_data() as scratch:
        scene = render_copy_of(depsgraph, scratch) if render else depsgraph.scene
        stand_ins = StandIns()
        for original in sorted({*hidden, *replaced}, key=lambda each: each.name_full):
            stand_ins.reveal(original, scene.collection, scratch)
        edited = [each for each in bpy.data.objects if each.type == "MESH" and _is_edited(each)]
        numbered = _add_numbered_copies(edited, scene, scratch)
        stand_ins.ignored.update(numbered.values())

        def read(passing: Depsgraph) -> Snapshot:
            snapshot = Snapshot(passing, previous, stand_ins)
            # This depsgraph is about to go, so tracing cannot wait for a hit.
            shown_as = {original: copy for copy, original in stand_ins.copies.items()}
            _trace(snapshot.prototypes, passing, numbered, shown_as)
            return snapshot

        if render:
            return with_render_depsgraph(scene, scratch, read)
        return read(bpy.context.evaluated_depsgraph_get())


def map_base_faces(prototypes: Collection[Prototype]) -> None:
    """For prototypes of the current viewport snapshot that need it."""
    edited = {prototype.object for prototype in prototypes if _is_edited(prototype.object)}
    if not edited:
        depsgraph = bpy.context.view_layer.depsgraph
        in_a_handler = bool(depsgraph.updates)
        _trace(prototypes, depsgraph, {}, {})
        if not in_a_handler:  # tracing leaves a flag that handlers would take for an edit
            update_quietly(depsgraph)
        return
    with scratch_data() as scratch:
        numbered = _add_numbered_copies(edited, bpy.context.scene, scratch)
        _trace(prototypes, bpy.context.evaluated_depsgraph_get(), numbered, {})


def _is_edited(mesh_object: Object) -> bool:
    return bool(mesh_object.data.is_editmode)


def _add_numbered_copies(
    edited: Iterable[Object], scene: Scene, scratch: list[Any]
) -> dict[Object, Object]:
    return {
        original: add_numbered_copy(original, scene.collection, scratch)
        for original in edited
        if renumbering_modifiers(original, render=False, editing=True)
    }


def _trace(
    prototypes: Iterable[Prototype],
    depsgraph: Depsgraph,
    numbered: dict[Object, Object],
    shown_as: dict[Object, Object],
) -> None:
    for prototype in prototypes:
        if not prototype.needs_face_map:
            continue
        if _is_edited(prototype.object):
            trace_by_numbered_copy(numbered[prototype.object], depsgraph, prototype.mesh)
        else:
            trace_in_object_mode(
                shown_as.get(prototype.object, prototype.object), depsgraph, prototype.mesh
            )
