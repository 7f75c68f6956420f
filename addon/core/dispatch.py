"""The choice among the searches. All give the same answers, so only cost decides."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .cameras.linear import LinearCamera
from .numpy_search import lbvh, raster, single_ray
from .pipeline import Ray
from .query import CLOSEST, Query
from .rays import HitRecord, HitRecords, Rays, WorldRays
from .swept_spheres.merge import in_order, merge_closest
from .world import World

FEW_RAYS = 8  # a batch of up to this size never imports, compiles or builds
LONG_WAIT = 0.5
RUN_GAP = 1e-3  # a longer pause between single rays ends a run, so hovering never makes one
RUN_STEP = 5e-3  # how often a run asks whether it has cost as much as a BVH would

# Rough costs, in seconds.
SINGLE_RAY = 40e-6
SINGLE_TRIANGLE = 5e-9
BATCH_START = 1e-3
SOUP_TRIANGLE = 100e-9
LBVH_BOX = 300e-9
LBVH_RAY = 20e-6
RASTER_TRIANGLE = 100e-9
RASTER_RAY = 400e-9
RASTER_INSTANCES = 8  # that a ray is taken to pass near. Only those are projected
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

    backend: ModuleType | None = None  # `bvh.backend`, once Numba is imported
    failure: str | None = None  # why it cannot be used. Setting this keeps every search in NumPy
    reported_failure: bool = False
    may_wait: bool = True  # for an import or a compilation
    batch_seconds: float = 0.0  # spent in NumPy since the kernels last had work to do
    run_seconds: float = 0.0  # the same for the current run of single rays
    run_end: float = 0.0


STATE = DispatchState()


@contextmanager
def without_waiting() -> Iterator[None]:
    """For the viewport: kernels are never compiled, and are loaded only for a batch that NumPy
    would take longer over than that does.
    """
    before, STATE.may_wait = STATE.may_wait, False
    try:
        yield
    finally:
        STATE.may_wait = before


def closest_hits(
    world: World, rays: Rays, host: Callable[[], Host], query: Query = CLOSEST
) -> HitRecords:
    """The first hit of each ray that the query accepts."""
    if world.swept is None:
        return _closest_of_one_kind(world, rays, host, query)
    query = query._replace(only_identity=False)  # merging goes by distance
    found = _closest_of_one_kind(world, rays, host, query)
    return merge_closest(world, rays, found, _closest_of_one_kind(world.swept, rays, host, query))


def _closest_of_one_kind(
    world: World, rays: Rays, host: Callable[[], Host], query: Query
) -> HitRecords:
    backend = _ready_backend(world, rays, query)
    if backend and world.accel.bvh:
        return backend.closest_hits(world, rays, host().threads, query)
    if len(rays) <= FEW_RAYS:
        return single_ray.closest_hits(world, rays, query)

    # NumPy goes on until it has cost as much as a BVH would, so batches that are small but many
    # get there too, and neither choice can lose more than a factor of two.
    single_seconds = _single_seconds(world, len(rays))
    breaks_even = STATE.batch_seconds + single_seconds > _setup_seconds(world, backend)
    if breaks_even and (backend := backend or _load_backend(host, world, rays, query)):
        STATE.batch_seconds = 0.0
        return backend.closest_hits(world, rays, host().threads, query)
    seconds, search = min(_numpy_searches(world, rays), key=itemgetter(0))
    if STATE.failure and not STATE.reported_failure and seconds > LONG_WAIT:
        STATE.reported_failure = True
        host().report(f"Large batches are slow without Numba ({STATE.failure}).")
    began = time.perf_counter()
    found = search.closest_hits(world, rays, query)
    STATE.batch_seconds += time.perf_counter() - began
    return found


def hits_along(
    world: World, ray: Ray, first_only: bool, query: Query = CLOSEST,
    host: Callable[[], Host] | None = None,
) -> list[HitRecord]:  # fmt: skip
    """One ray's hits, in order. Only given a host, and in a long run of rays, does this ever
    import, compile or build.
    """
    bvh, backend = world.accel.bvh, STATE.backend
    if first_only and bvh and backend and world.is_swept:
        found = backend.first_swept_hit(world, ray, query)
    elif first_only and bvh and backend and backend.single.trace_ray.ready:
        found = backend.first_hit(bvh.scene, ray, query)
    else:
        found = _hits_in_numpy(world, ray, first_only, query, host)
    if world.swept is None:
        return found
    found = in_order(world, ray, found + hits_along(world.swept, ray, first_only, query, host))
    return found[:1] if first_only else found


def _hits_in_numpy(
    world: World, ray: Ray, first_only: bool, query: Query, host: Callable[[], Host] | None
) -> list[HitRecord]:
    began = time.perf_counter()
    found = single_ray.hits_along(world, ray, first_only, query)
    if first_only and host:
        earlier = STATE.run_seconds if began - STATE.run_end < RUN_GAP else 0.0
        STATE.run_seconds = earlier + time.perf_counter() - began
        if earlier // RUN_STEP < STATE.run_seconds // RUN_STEP and earlier:
            _build_at_break_even(world, host)
        STATE.run_end = time.perf_counter()
    return found


def _build_at_break_even(world: World, host: Callable[[], Host]) -> None:
    backend = _ready_backend(world, None, CLOSEST)
    if STATE.run_seconds > _setup_seconds(world, backend):
        if backend := backend or _load_backend(host, world, None, CLOSEST):
            backend.ensure_bvh(world, host().threads)
        STATE.run_seconds = 0.0


def _single_seconds(world: World, ray_count: int) -> float:
    largest = max((each.primitive_count for each in world.geometries), default=0)
    return ray_count * (SINGLE_RAY + SINGLE_TRIANGLE * largest)


def _numpy_searches(world: World, rays: Rays) -> Iterator[tuple[float, ModuleType]]:
    """Those that can serve these rays, each after its cost."""
    yield _single_seconds(world, len(rays)), single_ray
    sizes = np.array([*(each.primitive_count for each in world.geometries), 0], np.int64)
    soup = world.accel.soup
    start = BATCH_START + (0.0 if soup else SOUP_TRIANGLE * sizes.sum())
    boxes = len(world) + (0 if soup and soup.trees else sizes.sum())
    yield start + LBVH_BOX * boxes + LBVH_RAY * len(rays), lbvh
    linear = not isinstance(rays, WorldRays) and isinstance(rays.camera, LinearCamera)
    if linear and not world.is_swept:
        share = min(RASTER_INSTANCES * len(rays) / max(len(world), 1), 1.0)
        placed = len(world) + share * sizes[world.geometry_index].sum()
        yield start + RASTER_TRIANGLE * placed + RASTER_RAY * len(rays), raster


def _setup_seconds(world: World, ready_backend: ModuleType | None) -> float:
    unbuilt = [each.primitive_count for each in world.geometries if each.accel.blas is None]
    meshes = BUILD_MESH * len(unbuilt) + BUILD_TRIANGLE * sum(unbuilt)
    load = 0.0 if ready_backend else LOAD_KERNELS
    return load + meshes + BUILD_WORLD + BUILD_INSTANCE * len(world)


def _ready_backend(world: World, rays: Rays | None, query: Query) -> ModuleType | None:
    """The backend, if it has the kernels for these rays, or with None for single rays."""
    backend = STATE.backend
    return (
        backend
        if backend and all(each.ready for each in backend.kernels_for(world, rays, query))
        else None
    )


def _load_backend(
    host: Callable[[], Host], world: World, rays: Rays | None, query: Query
) -> ModuleType | None:
    patience = math.inf
    if not STATE.may_wait:
        patience = min(cost for cost, _ in _numpy_searches(world, rays)) if rays else 0.0
    if STATE.failure or patience < LONG_WAIT + LOAD_KERNELS:
        return None
    _, cache_folder, report = host()
    try:
        from .bvh import backend

        needed = backend.kernels_for(world, rays, query)
        backend.prepare(cache_folder, report, needed, may_compile=STATE.may_wait)
    except Exception as error:  # a missing, mismatched or broken Numba raises all kinds
        STATE.failure = f"{type(error).__name__}: {error}".splitlines()[0]
        return None
    STATE.backend = backend
    return _ready_backend(world, rays, query)
