"""Reaches a depsgraph in render mode, which Blender gives only to a render engine at work.

A plain render call would fire the user's handlers, wipe a render slot and reset unkeyed values.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

import bpy
from bpy.types import Depsgraph, RenderEngine, Scene

Result = TypeVar("Result")

_SWITCHED_OFF = (
    *("use_compositing", "use_sequencer", "use_border", "use_multiview", "use_freestyle"),
    *("use_persistent_data", "use_stamp", "use_single_layer"),
)


class DepsgraphEngine(RenderEngine):
    bl_idname = "RAYPICK_DEPSGRAPH"
    bl_label = "Ray Pick (internal)"
    bl_use_postprocess = True

    visit: ClassVar[Callable[[Depsgraph], None] | None] = None

    def render(self, depsgraph: Depsgraph) -> None:
        if DepsgraphEngine.visit is not None:
            DepsgraphEngine.visit(depsgraph)


def render_copy_of(depsgraph: Depsgraph, scratch: list[Any]) -> Scene:
    """A scene with the same objects whose render does nothing but evaluate them."""
    _register_engine()
    copy = depsgraph.scene.copy()
    scratch.append(copy)
    copy.render.engine = DepsgraphEngine.bl_idname
    for setting in _SWITCHED_OFF:
        setattr(copy.render, setting, False)
    for layer in copy.view_layers:
        layer.use, layer.use_grease_pencil = layer.name == depsgraph.view_layer.name, False
    if copy.camera is None:
        data = bpy.data.cameras.new("Ray Pick")
        copy.camera = bpy.data.objects.new("Ray Pick", data)
        scratch += (copy.camera, data)
    if copy.rigidbody_world is not None:
        _replay_rigid_bodies(copy)
    return copy


def with_render_depsgraph(
    copy: Scene, scratch: list[Any], read: Callable[[Depsgraph], Result]
) -> Result:
    outcome: Future[Result] = Future()

    def visit(depsgraph: Depsgraph) -> None:
        try:
            outcome.set_result(read(depsgraph))
        except BaseException as error:  # Blender would swallow it
            outcome.set_exception(error)

    # After a render, Blender sets the frame of the context's scene again, which resets unkeyed
    # values. An empty scene takes that instead.
    decoy = bpy.data.scenes.new("Ray Pick")
    scratch.append(decoy)
    decoy.render.engine = DepsgraphEngine.bl_idname
    decoy.frame_set(copy.frame_current, subframe=copy.frame_subframe)

    # A render writes to the first Render Result by name.
    users_results = _render_results()
    if users_results:
        users_results[0].copy().name = "\x01"
    DepsgraphEngine.visit = visit
    try:
        with bpy.context.temp_override(scene=decoy, view_layer=decoy.view_layers[0]):
            bpy.ops.render.render(scene=copy.name)
    finally:
        DepsgraphEngine.visit = None
        scratch += [image for image in _render_results() if image not in users_results]
    if not outcome.done():
        raise RuntimeError("Blender would not evaluate the scene for a render; pass render=False")
    return outcome.result()


def unregister_engine() -> None:
    if bpy.app.timers.is_registered(_unregister_when_idle):
        bpy.app.timers.unregister(_unregister_when_idle)
    if DepsgraphEngine.is_registered:
        bpy.utils.unregister_class(DepsgraphEngine)


def _replay_rigid_bodies(copy: Scene) -> None:
    cache = copy.rigidbody_world.point_cache
    with bpy.context.temp_override(point_cache=cache):
        bpy.ops.ptcache.bake_from_cache()  # or unbaked bodies would stay where they start
    # On its second frame, a simulation rebuilds the bodies. The user's own still holds them, and
    # would crash at its next step.
    if copy.frame_current_final == cache.frame_start + 1:
        cache.frame_start -= 1


def _register_engine() -> None:
    if DepsgraphEngine.is_registered:
        return
    bpy.utils.register_class(DepsgraphEngine)
    if not bpy.app.background:
        bpy.app.timers.register(_unregister_when_idle, persistent=True)


def _unregister_when_idle() -> float | None:
    """Takes the engine off the user's menu. During any render, that would crash Blender."""
    if bpy.app.is_job_running("RENDER"):
        return 1.0
    bpy.utils.unregister_class(DepsgraphEngine)
    return None


def _render_results() -> list[Any]:
    return [image for image in bpy.data.images if image.type == "RENDER_RESULT"]
