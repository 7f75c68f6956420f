"""The choice among the searches. All give the same answers, so only cost decides."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .numpy_search import lbvh, single_ray
from .pipeline import Ray
from .rays import HitRecord, HitRecords, Rays
from .world import World

FEW_RAYS = 8  # so many never wait for an import, a compilation or a tree
LONG_WAIT = 0.5

# Rough costs, in seconds.
SWEEP_RAY = 40e-6
SWEEP_TRIANGLE = 5e-9
BUNDLE_START = 1e-3
BUNDLE_BOX = 400e-9
BUNDLE_RAY = 5e-6
LOAD_KERNELS = 0.6
BUILD_WORLD = 400e-6
BUILD_INSTANCE = 300e-9
BUILD_MESH = 5e-6
BUILD_TRIANGLE = 50e-9


class Host(NamedTuple):
    """What a batch needs from the program that it runs in."""

    threads: int
    cache_folder: Path
    notify: Callable[[str], None]


@dataclass
class _Ledger:
    """What this process has learnt about the hierarchy."""

    backend: ModuleType | None = None  # its entry module, once the kernels are loaded
    failure: str | None = None
    told_of_failure: bool = False
    seconds_swept: float = 0.0  # since the hierarchy last had work to do


@cache
def _ledger() -> _Ledger:
    return _Ledger()


def closest_hits(world: World, rays: Rays, host: Callable[[], Host]) -> HitRecords:
    """The first crossing of each ray."""
    ledger = _ledger()
    if ledger.backend and world.tree is not None:
        return ledger.backend.closest_hits(world, rays, host().threads)
    if len(rays) <= FEW_RAYS:
        return single_ray.closest_hits(world, rays)

    # Sweeping goes on until it has cost as much as the hierarchy would, so batches that are small
    # but many get there too, and neither choice can lose more than a factor of two.
    sweep_seconds = _sweep_seconds(world, len(rays))
    if not ledger.failure and ledger.seconds_swept + sweep_seconds > _setup_seconds(world):
        surroundings = host()
        if backend := _load_hierarchy(surroundings):
            ledger.seconds_swept = 0.0
            return backend.closest_hits(world, rays, surroundings.threads)
    if ledger.failure and sweep_seconds > (seconds := _bundle_seconds(world, len(rays))):
        if seconds > LONG_WAIT and not ledger.told_of_failure:
            ledger.told_of_failure = True
            host().notify(f"Large batches are slow without Numba ({ledger.failure}).")
        return lbvh.closest_hits(world, rays)
    began = time.perf_counter()
    found = single_ray.closest_hits(world, rays)
    ledger.seconds_swept += time.perf_counter() - began
    return found


def hits_along(world: World, ray: Ray, first_only: bool) -> list[HitRecord]:
    """One ray's crossings, nearest first. Never imports, compiles or builds."""
    if first_only and world.tree is not None and (backend := _ledger().backend):
        return backend.first_crossing(world, ray)
    return single_ray.hits_along(world, ray, first_only)


def _sweep_seconds(world: World, ray_count: int) -> float:
    largest = max((len(each.triangles) for each in world.geometries), default=0)
    return ray_count * (SWEEP_RAY + SWEEP_TRIANGLE * largest)


def _bundle_seconds(world: World, ray_count: int) -> float:
    boxes = len(world) + sum(len(each.triangles) for each in world.geometries)
    return BUNDLE_START + BUNDLE_BOX * boxes + BUNDLE_RAY * ray_count


def _setup_seconds(world: World) -> float:
    bare = [len(each.triangles) for each in world.geometries if each.tree is None]
    meshes = BUILD_MESH * len(bare) + BUILD_TRIANGLE * sum(bare)
    load = 0.0 if _ledger().backend else LOAD_KERNELS
    return load + meshes + BUILD_WORLD + BUILD_INSTANCE * len(world)


def _load_hierarchy(host: Host) -> ModuleType | None:
    ledger = _ledger()
    if not ledger.backend:
        try:
            from .bvh import backend

            backend.prepare(host.cache_folder, host.notify)
        except Exception as error:  # a missing, mismatched or broken Numba raises all kinds
            ledger.failure = f"{type(error).__name__}: {error}".splitlines()[0]
        else:
            ledger.backend = backend
    return ledger.backend
