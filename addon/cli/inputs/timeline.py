"""Going to a frame so that it looks the same whichever frames were asked for before it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import ID, Modifier, Object, Scene

from ...scene.depsgraph.view_layer import enabled_in
from ...scene.names import name_of
from .dependencies import depended_on
from .simulations import rigid_body_starts, unbaked_starts


class Timeline:
    """A simulation that is not baked is right only after every frame before has been played.

    Blender plays only what the viewport evaluates. So, until `restore`, the viewport evaluates
    each simulation that will be picked, with the settings that it will be picked with.
    """

    def __init__(self, scene: Scene, render: bool, chosen: Sequence[Object]) -> None:
        self._scene, self._undo = scene, ExitStack()
        self._needed: list[tuple[Any, str, Any]] = []
        picked = set(chosen)
        if render and not chosen:
            enabled = enabled_in(bpy.context.view_layer.layer_collection, render=True)
            picked.update(each for each in enabled if not each.hide_render)
        starts = rigid_body_starts(scene)
        simulated = {each for each in scene.objects if starts and each.rigid_body}
        for each in bpy.data.objects:
            stack = each.modifiers[:]
            for index, modifier in enumerate(stack):
                is_on = modifier.show_render if render else modifier.show_viewport
                if is_on and (own := unbaked_starts(modifier, scene)):
                    starts += own
                    simulated.add(each)
                    self._use_render_settings(stack[: index + 1] if render else ())
        if simulated:
            self._evaluate(simulated & depended_on(picked, _is_within_scene))
        # Where the viewport's settings are the render's, a frame is evaluated only once.
        for each in picked if render and not starts else ():
            self._use_render_settings(each.modifiers)
        remapped = [at * scene.render.frame_map_new // scene.render.frame_map_old for at in starts]
        self._next_to_play = min(starts + remapped, default=None)

    def go_to(self, frame: int) -> None:
        """Frames must come in ascending order."""
        if self._next_to_play is not None and self._next_to_play <= frame:
            for each in range(self._next_to_play, frame + 1):
                self._scene.frame_set(each)
                self._check_settings()
            self._next_to_play = frame + 1
        elif frame != self._scene.frame_current:
            self._scene.frame_set(frame)

    def restore(self) -> None:
        """Put the settings back as the file has them."""
        self._undo.close()

    def _use_render_settings(self, modifiers: Iterable[Modifier]) -> None:
        """A cache fits only the mesh that it was made from."""
        for modifier in modifiers:
            self._set(modifier, "show_viewport", modifier.show_render)
            if modifier.type in ("SUBSURF", "MULTIRES"):
                self._set(modifier, "levels", modifier.render_levels)
                render = self._scene.render
                if render.use_simplify:
                    self._set(render, "simplify_subdivision", render.simplify_subdivision_render)

    def _evaluate(self, simulated: Iterable[Object]) -> None:
        if hidden := [each for each in simulated if not each.visible_get()]:
            holder = bpy.data.collections.new("Ray Pick simulations")
            holder.hide_render = True
            self._undo.callback(bpy.data.collections.remove, holder)
            for each in hidden:
                self._set(each, "hide_viewport", False)
                holder.objects.link(each)
            self._scene.collection.children.link(holder)

    def _set(self, owner: Any, name: str, value: Any) -> None:
        if getattr(owner, name) != value:
            self._undo.callback(setattr, owner, name, getattr(owner, name))
            self._needed.append((owner, name, value))
            setattr(owner, name, value)

    def _check_settings(self) -> None:
        for owner, name, value in self._needed:
            if getattr(owner, name) != value:
                raise RuntimeError(
                    f"the simulation of {name_of(owner.id_data)!r} cannot be played, since "
                    f"{name} is animated or driven; bake it with that setting as in a render"
                )


def _is_within_scene(used: ID, user: ID) -> bool:
    return not isinstance(used, Scene)
