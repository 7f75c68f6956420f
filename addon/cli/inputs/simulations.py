"""The simulations that are not baked, and the frames at which they start."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Modifier, Scene


def unbaked_starts(modifier: Modifier, scene: Scene) -> list[int]:
    starts = [cache.frame_start for cache in _point_caches(modifier) if not cache.is_baked]
    # Python is not told whether a simulation zone is baked. Playing one that is does no harm.
    for bake in modifier.bakes if modifier.type == "NODES" else ():
        if bake.node and bake.node.bl_idname == "GeometryNodeSimulationOutput":
            if bake.use_custom_simulation_frame_range:
                starts.append(bake.frame_start)
            elif scene.use_custom_simulation_range:
                starts.append(scene.simulation_frame_start)
            else:
                starts.append(scene.frame_start)
    return starts


def rigid_body_starts(scene: Scene) -> list[int]:
    world = scene.rigidbody_world
    is_live = world and world.enabled and not world.point_cache.is_baked
    return [world.point_cache.frame_start] if is_live else []


def _point_caches(modifier: Modifier) -> Iterator[Any]:
    if modifier.type in ("CLOTH", "SOFT_BODY"):
        yield modifier.point_cache
    elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
        yield from (each.point_cache for each in modifier.canvas_settings.canvas_surfaces)
    elif modifier.type == "PARTICLE_SYSTEM":
        system = modifier.particle_system
        if system.settings.type == "EMITTER" or system.use_hair_dynamics:
            yield system.point_cache
