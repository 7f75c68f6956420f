"""Gives the picks of Object Mode to their meshes when something is about to need them there."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bmesh
import bpy
from bpy.props import StringProperty
from bpy.types import Depsgraph, Mesh, Scene

from .activity import Activity

if TYPE_CHECKING:
    from ...selection.stored import Selection

SIMULATIONS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}


@dataclass
class Arrival:
    """Picks that went into Edit Mode. Blender had stored Tab's undo step by then, without them."""

    selection: "Selection"
    replaces: str
    look: tuple[int, ...] | None  # of the mesh in that step; None once a later one looks the same

    def show(self, mesh: Mesh) -> None:
        from ...selection.edit_mode import items_in, replace_selection

        edit_mesh = bmesh.from_edit_mesh(mesh)
        # The active face outlasts Select All, so changing it sets that step apart from later ones.
        faces = items_in(edit_mesh, "FACE")
        faces.active = None if faces.active else faces[-1]
        replace_selection(mesh, self.selection)


class PendingPicks(Activity):
    """Runs from a file's first deferred pick on, since undo can bring any of them back."""

    def __init__(self) -> None:
        super().__init__()
        self._arrivals: dict[int, Arrival] = {}  # by the mesh's session_uid
        handlers = bpy.app.handlers
        self.add_handler(handlers.depsgraph_update_post, self._on_update)
        self.add_handler(handlers.undo_post, self._on_undo)
        self.add_handler(handlers.redo_post, self._on_undo)
        self.add_handler(handlers.save_pre, _write_if_harmless)

    def _on_update(self, _scene: Scene, depsgraph: Depsgraph) -> None:
        from ...selection import picks
        from ...selection.stored import FACE_MASK_MODES

        active = depsgraph.view_layer.objects.active
        if active is None or threading.current_thread() is not threading.main_thread():
            return
        if active.mode in FACE_MASK_MODES and picks.is_pending(active.data):
            picks.write_pending(active.data)
        if active.mode != "EDIT" and not self._arrivals:
            return
        edited = {mesh.session_uid: mesh for mesh in bpy.data.meshes if mesh.is_editmode}
        self._arrivals = {uid: each for uid, each in self._arrivals.items() if uid in edited}
        for uid, mesh in edited.items():
            if picks.is_pending(mesh):
                self._arrive(mesh)
            elif uid in self._arrivals and self._arrivals[uid].look == _look_of(mesh):
                self._arrivals[uid].look = None

    def _arrive(self, mesh: Mesh) -> None:
        from ...selection import picks
        from ...selection.stored import StoredMesh

        stored = StoredMesh(mesh)
        selection, replaces = picks.recall(stored), mesh.raypick_replaces
        mesh.property_unset("raypick_replaces")
        look = _look_of(mesh)
        # One operator may enter Edit Mode and edit, with no update in between.
        if selection and look[:3] == (len(mesh.vertices), len(mesh.edges), len(mesh.polygons)):
            self._arrivals[mesh.session_uid] = arrival = Arrival(selection, replaces, look)
            arrival.show(mesh)

    def _on_undo(self, *_: object) -> None:
        for mesh in bpy.data.meshes if self._arrivals else ():
            if arrival := self._arrivals.get(mesh.session_uid):
                if mesh.is_editmode:
                    if arrival.look == _look_of(mesh):
                        arrival.show(mesh)
                elif not mesh.raypick_replaces:  # undo keeps a mesh that it takes for unchanged
                    mesh.raypick_replaces = arrival.replaces


def _look_of(mesh: Mesh) -> tuple[int, ...]:
    from ...selection.edit_mode import selected_counts

    edit_mesh = bmesh.from_edit_mesh(mesh)
    sizes = map(len, (edit_mesh.verts, edit_mesh.edges, edit_mesh.faces))
    return *sizes, *selected_counts(mesh), getattr(edit_mesh.faces.active, "index", -1)


def _pending_meshes() -> list[Mesh]:
    return [mesh for mesh in bpy.data.meshes if mesh.raypick_replaces and mesh.is_editable]


def _has_simulations() -> bool:
    return any(scene.rigidbody_world for scene in bpy.data.scenes) or any(
        modifier.type in SIMULATIONS or (modifier.type == "NODES" and modifier.bakes)
        for each in bpy.data.objects
        for modifier in each.modifiers
    )


def _write_if_harmless(*_: object) -> None:
    """So that the picks hold without the add-on too. Any mesh may feed a simulation's cache."""
    meshes = [mesh for mesh in _pending_meshes() if not mesh.is_editmode]
    if meshes and not _has_simulations():
        from ...selection.picks import write_pending

        for mesh in meshes:
            write_pending(mesh)


@bpy.app.handlers.persistent
def _watch_if_needed(*_: object) -> None:
    if _pending_meshes():
        PendingPicks.watch()


def register() -> None:
    Mesh.raypick_picks = StringProperty(options={"HIDDEN"})
    Mesh.raypick_replaces = StringProperty(options={"HIDDEN"})
    if bpy.app.binary_path:  # the bpy module has no tool to click with
        bpy.app.handlers.load_post.append(_watch_if_needed)
        bpy.app.timers.register(_watch_if_needed)  # the open file cannot be read just yet


def unregister() -> None:
    if bpy.app.binary_path:
        bpy.app.handlers.load_post.remove(_watch_if_needed)
    if bpy.app.timers.is_registered(_watch_if_needed):
        bpy.app.timers.unregister(_watch_if_needed)
    _write_if_harmless()
    del Mesh.raypick_picks, Mesh.raypick_replaces
