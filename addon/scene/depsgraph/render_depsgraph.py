"""Reaches a depsgraph in render mode, which Blender gives only to a render engine at work.

The work is a bake, because a render would add a Render Result to `bpy.data` or wipe the user's.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

import bpy
from bpy.types import BlendData, Depsgraph, Object, RenderEngine, Scene, ViewLayer

from .scratch import editing

Result = TypeVar("Result")


class DepsgraphEngine(RenderEngine):
    bl_idname = "RAYPICK_DEPSGRAPH"
    bl_label = "Ray Pick (internal)"

    # Blender makes the instance, so this is the only way to hand it anything.
    visit: ClassVar[Callable[[RenderEngine, Depsgraph], None] | None] = None

    def bake(
        self, depsgraph: Depsgraph, _ob: Any, _type: Any, _filter: Any, _x: Any, _y: Any
    ) -> None:
        if DepsgraphEngine.visit is not None:
            DepsgraphEngine.visit(self, depsgraph)


def with_render_depsgraph(
    scene: Scene,
    layer: ViewLayer,
    scratch: BlendData,
    use: Callable[[Depsgraph, Callable[[], None]], Result],
) -> Result:
    """Calls `use` with a depsgraph of a scratch scene, and a function that evaluates it."""
    outcome: Future[Result] = Future()

    def visit(engine: RenderEngine, depsgraph: Depsgraph) -> None:
        try:
            outcome.set_result(
                use(depsgraph, lambda: engine.frame_set(scene.frame_current, scene.frame_subframe))
            )
        except BaseException as error:  # Blender would swallow it
            outcome.set_exception(error)

    _register_engine()
    with editing(scratch):
        target = _bake_target(scratch)
        scene.collection.objects.link(target)
        scene.render.engine = DepsgraphEngine.bl_idname
    DepsgraphEngine.visit = visit
    try:
        with bpy.context.temp_override(
            scene=scene,
            view_layer=layer,
            object=target,
            active_object=target,
            selected_objects=[target],
        ):
            bpy.ops.object.bake(
                type="EMIT", target="VERTEX_COLORS", use_clear=False, use_selected_to_active=False
            )
    finally:
        DepsgraphEngine.visit = None
    if not outcome.done():
        raise RuntimeError("Blender would not evaluate the scene for a render; pass render=False")
    return outcome.result()


def unregister_engine() -> None:
    if bpy.app.timers.is_registered(_unregister_when_idle):
        bpy.app.timers.unregister(_unregister_when_idle)
    if DepsgraphEngine.is_registered:
        bpy.utils.unregister_class(DepsgraphEngine)


def _bake_target(scratch: BlendData) -> Object:
    mesh = scratch.meshes.new("Target")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [], [(0, 1, 2)])
    colours = mesh.color_attributes
    colours.active_color = colours.new("Colour", "BYTE_COLOR", "POINT")
    return scratch.objects.new("Target", mesh)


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
