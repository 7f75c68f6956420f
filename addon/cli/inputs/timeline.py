"""Going to a frame so that it looks the same whichever frames were asked for before it."""

from collections.abc import Iterator

import bpy
from bpy.types import PointCache, Scene


class Timeline:
    """A simulation that is not baked is right only after every frame before has been played."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        starts = [cache.frame_start for cache in _point_caches(scene) if not cache.is_baked]
        if _has_simulation_nodes():
            starts.append(scene.frame_start)
        self._next_to_play = min(starts, default=None)

    def go_to(self, frame: int) -> None:
        """Frames must come in ascending order."""
        if self._next_to_play is not None and self._next_to_play <= frame:
            for each in range(self._next_to_play, frame + 1):
                self._scene.frame_set(each)
            self._next_to_play = frame + 1
        elif frame != self._scene.frame_current:
            self._scene.frame_set(frame)


def _point_caches(scene: Scene) -> Iterator[PointCache]:
    if scene.rigidbody_world and scene.rigidbody_world.enabled:
        yield scene.rigidbody_world.point_cache
    for each in bpy.data.objects:
        for modifier in each.modifiers:
            if modifier.type in ("CLOTH", "SOFT_BODY"):
                yield modifier.point_cache
            elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
                yield from (each.point_cache for each in modifier.canvas_settings.canvas_surfaces)
        for system in each.particle_systems:
            if system.settings.type == "EMITTER" or system.use_hair_dynamics:
                yield system.point_cache


def _has_simulation_nodes() -> bool:
    nodes = (node for tree in bpy.data.node_groups if tree.users for node in tree.nodes)
    return any(node.bl_idname == "GeometryNodeSimulationOutput" for node in nodes)
