"""The choice among the searches. All give the same answers, so only cost decides."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .numpy_search import lbvh, single_ray
from .pipeline import Ray
from .query import CLOSEST, Query
from .rays import HitRecord, HitRecords, Rays
from .world import World

FEW_RAYS = 8  # so many never wait for an import, a compilation or a tree
LONG_WAIT = 0.5

# Rough costs, in seconds.
SINGLE_RAY = 40e-6
SINGLE_TRIANGLE = 5e-9
LBVH_START = 1e-3
LBVH_BOX = 400e-9
LBVH_RAY = 5e-6
LOAD_KERNELS = 0.6
BUILD_WORLD = 400e-6
BUILD_INSTANCE = 300e-9
BUILD_MESH = 5e-6
BUILD_TRIANGLE = 50e-9


class Host(NamedTuple):
    """What a batch needs from the program that it runs in."""

    threads: int
    cache_folder: Path
    report: Callable[[str], None]


@dataclass
class DispatchState:
    """What this process has learnt about the compiled search."""

    backend: ModuleType | None = None  # `bvh.backend`, once the kernels are loaded
    failure: str | None = None  # why they cannot be. Setting it keeps every search in NumPy
    reported_failure: bool = False
    numpy_seconds: float = 0.0  # spent on single rays since the kernels last had work to do


STATE = DispatchState()


def closest_hits(
    world: World, rays: Rays, host: Callable[[], Host], query: Query = CLOSEST
) -> HitRecords:
    """The first hit of each ray that the query accepts."""
    if STATE.backend and world.accel.bvh:
        return STATE.backend.closest_hits(world, rays, host().threads, query)
    if len(rays) <= FEW_RAYS:
        return single_ray.closest_hits(world, rays, query)

    # Ray by ray goes on until it has cost as much as a BVH would, so batches that are small but
    # many get there too, and neither choice can lose more than a factor of two.
    single_seconds = _single_seconds(world, len(rays))
    if not STATE.failure and STATE.numpy_seconds + single_seconds > _setup_seconds(world):
        surroundings = host()
        if backend := _load_backend(surroundings):
            STATE.numpy_seconds = 0.0
            return backend.closest_hits(world, rays, surroundings.threads, query)
    if STATE.failure and single_seconds > (seconds := _lbvh_seconds(world, len(rays))):
        if seconds > LONG_WAIT and not STATE.reported_failure:
            STATE.reported_failure = True
            host().report(f"Large batches are slow without Numba ({STATE.failure}).")
        return lbvh.closest_hits(world, rays, query)
    began = time.perf_counter()
    found = single_ray.closest_hits(world, rays, query)
    STATE.numpy_seconds += time.perf_counter() - began
    return found


def hits_along(world: World, ray: Ray, first_only: bool, query: Query = CLOSEST) -> list[HitRecord]:
    """One ray's hits, in order. Never imports, compiles or builds."""
    if first_only and world.accel.bvh and STATE.backend:
        return STATE.backend.first_hit(world.accel.bvh.scene, ray, query)
    return single_ray.hits_along(world, ray, first_only, query)


def _single_seconds(world: World, ray_count: int) -> float:
    largest = max((len(each.triangles) for each in world.geometries), default=0)
    return ray_count * (SINGLE_RAY + SINGLE_TRIANGLE * largest)


def _lbvh_seconds(world: World, ray_count: int) -> float:
    boxes = len(world) + sum(len(each.triangles) for each in world.geometries)
    return LBVH_START + LBVH_BOX * boxes + LBVH_RAY * ray_count


def _setup_seconds(world: World) -> float:
    bare = [len(each.triangles) for each in world.geometries if each.accel.blas is None]
    meshes = BUILD_MESH * len(bare) + BUILD_TRIANGLE * sum(bare)
    load = 0.0 if STATE.backend else LOAD_KERNELS
    return load + meshes + BUILD_WORLD + BUILD_INSTANCE * len(world)


def _load_backend(host: Host) -> ModuleType | None:
    if not STATE.backend:
        try:
            from .bvh import backend

            backend.prepare(host.cache_folder, host.report)
        except Exception as error:  # a missing, mismatched or broken Numba raises all kinds
            STATE.failure = f"{type(error).__name__}: {error}".splitlines()[0]
        else:
            STATE.backend = backend
    return STATE.backend
