"""The way into the compiled search: which kernels some rays need, and running them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..cameras.linear import LinearCamera
from ..jit import kernel_cache
from ..jit.kernel_cache import Kernel
from ..jit.parallel import share
from ..pipeline import Ray
from ..query import CLOSEST, Query
from ..rays import MISS, HitRecord, HitRecords, ImageRays, Rays, WorldRays
from ..world import World
from .build import (
    break_even,
    flatten,
    instance_refs,
    presplit_kernel,
    prim_refs,
    refit,
    swept_bvh,
    tlas,
    top_down,
)
from .kernel_arguments import (
    NO_MASK,
    batch_query,
    empty_records,
    finished_rays,
    from_row,
    image_of,
    mask_of,
    source_of,
)
from .lens_images import trace_lens_image
from .lens_kernels import kernel_of
from .traverse import packet, packet_fit, single, stream, swept
from .traverse.packet_culling import TILE_HEIGHT, TILE_WIDTH
from .traverse.scene_data import BatchQuery, Scene

BUILD_KERNELS = (
    prim_refs.list_triangles,
    prim_refs.address_of,
    instance_refs.list_instances,
    top_down.build_subtrees,
    refit.fill_leaves,
    refit.fit_nodes,
)
BATCH_KERNELS = (*BUILD_KERNELS, presplit_kernel.slice_leaves, flatten.copy_leaves)
STREAM_KERNELS = (single.trace_ray, stream.trace_rays)
KERNELS = (*BATCH_KERNELS, *STREAM_KERNELS, packet_fit.fit_tiles, packet.trace_tiles)
CHUNK = 8192  # rays that NumPy makes at a time: few enough to stay in the processor's cache
PIXELS_PER_RAY = 16  # a better BVH saves as much on so many pixels as on one scattered ray
MOST_PADDED = 1 << 16  # a larger image that is thinner than a tile goes to the stream
MANY_LENS_RAYS = 1 << 13  # a smaller batch does not compile its lens


def kernels_for(world: World, rays: Rays | None, query: Query) -> tuple[Kernel, ...]:
    """What a search needs: for a batch, or with None for single rays."""
    if world.is_swept:
        return *BUILD_KERNELS, swept.trace_swept
    if rays is None:
        return *BUILD_KERNELS, single.trace_ray
    camera = None if isinstance(rays, WorldRays) else rays.camera
    packets = [packet.trace_tiles] if _in_packets(rays, query) else []
    if not isinstance(camera, LensCamera):
        return *BATCH_KERNELS, *(packets or STREAM_KERNELS)
    lens = [kernel_of(camera.lens)] if len(rays) >= MANY_LENS_RAYS else []
    return *BATCH_KERNELS, *STREAM_KERNELS, *lens, packet_fit.fit_tiles, *packets


def prepare(
    cache_folder: Path,
    report: Callable[[str], None],
    needed: Sequence[Kernel] = KERNELS,
    may_compile: bool = True,
) -> None:
    """Compile the needed kernels if need be. The others are only loaded, if they are cached."""
    kernel_cache.prepare(needed if may_compile else (), cache_folder, report, (*needed, *KERNELS))


def _is_thin(rays: ImageRays) -> bool:
    return rays.size[0] < TILE_WIDTH or rays.size[1] < TILE_HEIGHT


def _in_packets(rays: Rays, query: Query) -> TypeGuard[ImageRays]:
    if not isinstance(rays, ImageRays) or query.leave_surface:
        return False
    if _is_thin(rays) and not 0 < len(rays) <= MOST_PADDED:
        return False
    camera = rays.camera
    return isinstance(camera, LinearCamera) or (isinstance(camera, LensCamera) and camera.has_eye)


def closest_hits(world: World, rays: Rays, threads: int, query: Query = CLOSEST) -> HitRecords:
    """The first hit of each ray that the query accepts. Call `prepare` first."""
    if _in_packets(rays, query) and not world.is_swept:
        return _trace_packets(world, rays, threads, query)
    count, found = len(rays), empty_records(len(rays), len(world))
    wanted = batch_query(query, count, world)
    if world.is_swept:
        trace, source = _swept_kernel(world, query, threads), None
    else:
        scene, wanted = _scene_for(world, count, wanted, threads, gridded=not query.any_hit)
        trace, source = partial(stream.trace_rays.run, scene), source_of(rays)
    work = partial(trace, source) if source else partial(_trace_in_chunks, trace, rays)
    share(partial(work, wanted, found), count, 1024, threads)
    return found


def _trace_packets(world: World, rays: ImageRays, threads: int, query: Query) -> HitRecords:
    width, height = rays.size
    if _is_thin(rays):  # trace whole tiles, and cut the rays out
        padded = replace(rays, size=(max(width, TILE_WIDTH), max(height, TILE_HEIGHT)))
        y, x = np.divmod(np.arange(len(padded)), padded.size[0])
        nearest = np.minimum(y, height - 1) * width + np.minimum(x, width - 1)
        found = _trace_packets(world, padded, threads, query.subset(nearest))
        return found.subset(np.flatnonzero((x < width) & (y < height)))
    found, wanted = empty_records(len(rays), len(world)), batch_query(query, len(rays), world)
    # A world that changes with each frame has one image, which would not pay for a presplit.
    ray_count = len(rays) // PIXELS_PER_RAY if world.accel.bvh else 0
    scene, wanted = _scene_for(world, ray_count, wanted, threads, gridded=False)
    image = image_of(rays, scene)
    if not isinstance(rays.camera, LensCamera):
        tile_count = -(-width // TILE_WIDTH) * -(-height // TILE_HEIGHT)
        share(partial(packet.trace_tiles.run, scene, image, wanted, found), tile_count, 2, threads)
    elif len(rows := trace_lens_image(scene, image, rays.camera, wanted, found, threads)):
        rest = closest_hits(world, rays.subset(rows), threads, query.subset(rows))
        for column, values in zip(found.columns, rest.columns, strict=True):
            column[rows] = values
        found.instance_was_hit[rest.instance_was_hit] = True
    return found


def _scene_for(
    world: World, ray_count: int, query: BatchQuery, threads: int, gridded: bool
) -> tuple[Scene, BatchQuery]:
    """The best BVHs that these rays and those before have paid for, and the query on them."""
    own, mask = break_even.presplit(world, ray_count, threads), query.mask
    flat = break_even.flat_scene(world, ray_count, threads, mask if len(mask) else None)
    if flat and len(mask):
        query = query._replace(mask=np.append(mask, True))
    scene = (flat or own).gridded if gridded else (flat or own).scene
    if world.micromaps is not None:
        scene = scene._replace(micromaps=world.micromaps.addresses)
    return scene, query


def first_hit(scene: Scene, ray: Ray, query: Query) -> list[HitRecord]:
    any_hit, mask, after, leave_surface, *_ = query
    if after and after.instance < 0:
        return []
    mask = NO_MASK if mask is None else mask_of(scene.geometry_index, query)
    fields = single.trace_ray.run(scene, ray, (any_hit, mask, after or MISS, leave_surface))
    hit = tuple.__new__(HitRecord, fields)  # twice as quick as `_make`
    return [hit] if hit.instance >= 0 else []


def ensure_bvh(world: World, threads: int) -> None:
    (swept_bvh.ensure_bvh if world.is_swept else tlas.ensure_tlas)(world, threads)


def first_swept_hit(world: World, ray: Ray, query: Query) -> list[HitRecord]:
    """A batch of one ray."""
    found, wanted = empty_records(1, len(world)), batch_query(query, 1, world)
    table = np.array([*ray.origin, *ray.direction, ray.near, ray.far])[:, None]
    source = finished_rays(Ray(tuple(table[:3]), tuple(table[3:6]), *table[6:]))
    _swept_kernel(world, query, 1)(source, wanted, found, np.empty(0, np.uint8), 0, 1)
    return [found.at(0)] if found.instance[0] >= 0 else []


def _swept_kernel(world: World, query: Query, threads: int) -> Callable[..., None]:
    bvh = swept_bvh.ensure_bvh(world, threads)
    return partial(swept.trace_swept.run, bvh.scene, bvh.shapes, query.line_width)


def _trace_in_chunks(
    trace: Callable[..., None], rays: Rays, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    """For a camera that the kernels do not know, NumPy makes the rays."""
    for first in range(start, end, CHUNK):
        rows = np.arange(first, min(first + CHUNK, end))
        if (source := source_of(part := rays.subset(rows))) is None:
            made = part.take(rows - first)  # named, as the source holds only its addresses
            source = finished_rays(made)
        chunk_query = query._replace(after=from_row(query.after, first))
        trace(source, chunk_query, from_row(found, first), scratch, 0, len(rows))
