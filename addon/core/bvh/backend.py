"""Running a batch of rays through the kernels."""

from collections.abc import Callable, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard, cast

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..cameras.linear import LinearCamera, as_rows
from ..error_bounds import eye_distance
from ..jit import kernel_cache
from ..jit.kernel_cache import Kernel
from ..jit.parallel import share
from ..pipeline import CameraParams, Ray
from ..query import CLOSEST, Query
from ..rays import COLUMN_TYPES, MISS, HitRecord, HitRecords, ImageRays, PixelRays, Rays, WorldRays
from ..world import World
from .build import instance_refs, presplit_kernel, refit, swept_bvh, tlas, top_down
from .lens_images import trace_lens_image
from .lens_kernels import kernel_of
from .traverse import packet, packet_state, single, stream, swept
from .traverse.packet_culling import TILE_HEIGHT, TILE_WIDTH
from .traverse.scene_data import BatchQuery, Scene
from .traverse.stream_state import CAST, FINISHED, PIXELS, RaySource, Vectors

BUILD_KERNELS = (
    refit.list_triangles,
    refit.address_of,
    instance_refs.list_instances,
    top_down.grow,
    refit.fill_leaves,
    refit.fit_nodes,
)
STREAM_KERNELS = (presplit_kernel.slice_leaves, stream.trace_rays, single.trace_ray)
KERNELS = (*BUILD_KERNELS, *STREAM_KERNELS, packet.trace_tiles)
CHUNK = 8192  # rays that NumPy makes at a time: few enough to stay in the processor's cache
MANY_LENS_RAYS = 1 << 13  # fewer do not wait for their lens to be compiled

NO_MASK = np.empty(0, np.bool_)
_ZEROS, _TABLE = as_rows(np.zeros((2, 3))), np.empty((0, 3))
_NO_CAMERA = CameraParams(0.0, 0.0, 0.0, 0.0, 0.0, _ZEROS, _ZEROS, as_rows(np.eye(4)))
_NO_VECTORS = Vectors(_TABLE, _TABLE.astype(np.float32))
NO_RAYS = RaySource(
    FINISHED,
    _NO_CAMERA,
    _TABLE,
    _NO_VECTORS,
    _NO_VECTORS,
    _TABLE[:, 0],
    _TABLE[:, 0],
    np.empty((0, 4)),
)


def kernels_for(world: World, rays: Rays | None, query: Query) -> tuple[Kernel, ...]:
    """What a search needs: for a batch, or with None for single rays."""
    if world.is_swept:
        return *BUILD_KERNELS, swept.trace_swept
    if rays is None:
        return *BUILD_KERNELS, single.trace_ray
    if camera := _lens_camera(rays):
        lens = [kernel_of(camera.lens)] if len(rays) >= MANY_LENS_RAYS else []
        tiles = [packet.trace_tiles] if isinstance(rays, ImageRays) and camera.has_eye else []
        return *BUILD_KERNELS, *STREAM_KERNELS, *lens, *tiles
    return *BUILD_KERNELS, *([packet.trace_tiles] if _in_packets(rays, query) else STREAM_KERNELS)


def prepare(
    cache_folder: Path, report: Callable[[str], None], needed: Sequence[Kernel] = KERNELS
) -> None:
    """Compile the needed kernels if need be. The others are only loaded, if they are cached."""
    kernel_cache.prepare(needed, cache_folder, report, optional=KERNELS)


def _lens_camera(rays: Rays) -> LensCamera | None:
    """The rays' camera, if it has a lens."""
    camera = None if isinstance(rays, WorldRays) else rays.camera
    return camera if isinstance(camera, LensCamera) else None


def _in_packets(rays: Rays, query: Query) -> TypeGuard[ImageRays]:
    return (
        isinstance(rays, ImageRays)
        and isinstance(rays.camera, LinearCamera)
        and not query.leave_surface
    )


def closest_hits(world: World, rays: Rays, threads: int, query: Query = CLOSEST) -> HitRecords:
    """The first hit of each ray that the query accepts. Call `prepare` first."""
    count, found = len(rays), _empty_records(len(rays), len(world))
    after = query.after if isinstance(query.after, HitRecords) else _empty_records(0, 0)
    batch_query = BatchQuery(
        query.any_hit, _mask_of(world, query), _checked(after, count), query.leave_surface
    )
    if world.is_swept:
        trace = _swept_kernel(world, query, threads)
        share(partial(_trace_in_chunks, trace, rays, batch_query, found), count, 1024, threads)
        return found
    if _in_packets(rays, query):
        scene, image = _scene(world, tlas.ensure_tlas(world, threads)), _image(rays)
        tile_count = -(-rays.size[0] // TILE_WIDTH) * -(-rays.size[1] // TILE_HEIGHT)
        share(
            partial(packet.trace_tiles.run, scene, image, batch_query, found),
            tile_count,
            2,
            threads,
        )
        return found
    camera = _lens_camera(rays)
    if isinstance(rays, ImageRays) and camera and camera.has_eye and not query.leave_surface:
        scene = _scene(world, tlas.ensure_tlas(world, threads))
        unused = _NO_CAMERA.inverse_view, 0.0, 0.0
        image = packet_state.Image(camera.params, _planes(rays), rays.corner, rays.size, *unused)
        rows = trace_lens_image(scene, image, camera, batch_query, found, threads)
        if len(rows):
            rest_query = query._replace(after=after.subset(rows)) if len(after.t) else query
            rest = closest_hits(world, rays.subset(rows), threads, rest_query)
            for column, values in zip(found.columns, rest.columns, strict=True):
                column[rows] = values
            found.instance_was_hit[rest.instance_was_hit] = True
        return found

    scene = _scene(world, tlas.presplit(world, count, threads))
    trace = partial(stream.trace_rays.run, scene)
    if source := _source(rays):
        work = partial(trace, source, batch_query, found)
    else:
        work = partial(_trace_in_chunks, trace, rays, batch_query, found)
    share(work, count, 1024, threads)
    return found


def _scene(world: World, bvh: tlas.SceneBvh) -> Scene:
    if world.micromaps is None:
        return bvh.scene
    first_rows, grids, cells, resolution = world.micromaps
    addresses = (each.ctypes.data for each in (first_rows, grids, cells))
    return bvh.scene._replace(micromaps=(*addresses, resolution))


def first_hit(scene: Scene, ray: Ray, query: Query) -> list[HitRecord]:
    any_hit, mask, after, leave_surface, _ = query
    if after and after.instance < 0:
        return []
    mask = NO_MASK if mask is None else _mask_of(scene.geometry_index, query)
    fields = single.trace_ray.run(scene, ray, (any_hit, mask, after or MISS, leave_surface))
    hit = tuple.__new__(HitRecord, fields)  # twice as quick as `_make`
    return [hit] if hit.instance >= 0 else []


def ensure_bvh(world: World, threads: int) -> None:
    (swept_bvh.ensure_bvh if world.is_swept else tlas.ensure_tlas)(world, threads)


def first_swept_hit(world: World, ray: Ray, query: Query) -> list[HitRecord]:
    """A batch of one ray."""
    found = _empty_records(1, len(world))
    after = _empty_records(0, 0)
    if query.after:
        after = HitRecords.of([[each] for each in query.after], len(world))
    batch_query = BatchQuery(query.any_hit, _mask_of(world, query), after, query.leave_surface)
    table = np.array([(*ray.origin, *ray.direction, ray.near, ray.far)])
    source = _finished(table[:, :3], table[:, 3:6], table[:, 6], table[:, 7])
    _swept_kernel(world, query, 1)(source, batch_query, found, np.empty(0, np.uint8), 0, 1)
    return [found.at(0)] if found.instance[0] >= 0 else []


def _swept_kernel(world: World, query: Query, threads: int) -> Callable[..., None]:
    bvh = swept_bvh.ensure_bvh(world, threads)
    return partial(swept.trace_swept.run, bvh.scene, bvh.shapes, query.line_width)


def _finished(origins: Any, directions: Any, near: Any, far: Any) -> RaySource:
    origins, directions = _vectors(origins), _vectors(directions)
    return NO_RAYS._replace(origins=origins, directions=directions, near=near, far=far)


def _trace_in_chunks(
    trace: Callable[..., None], rays: Rays, query: BatchQuery, found: HitRecords,
    scratch: NDArray[np.uint8], start: int, end: int,
) -> None:  # fmt: skip
    """For a camera that the kernels do not know, NumPy makes the rays."""
    for first in range(start, end, CHUNK):
        rows = np.arange(first, min(first + CHUNK, end))
        if (source := _source(part := rays.subset(rows))) is None:
            origin, direction, near, far = part.take(rows - first)
            source = _finished(np.array(origin).T, np.array(direction).T, near, far)
        chunk_query = query._replace(after=_from_row(query.after, first))
        trace(source, chunk_query, _from_row(found, first), scratch, 0, len(rows))


def _from_row(records: HitRecords, row: int) -> HitRecords:
    return HitRecords._make(
        (*(column[row:] for column in records.columns), records.instance_was_hit)
    )


def _empty_records(count: int, instance_count: int) -> HitRecords:
    columns = (np.empty(count, dtype) for dtype in COLUMN_TYPES)
    return HitRecords._make((*columns, np.zeros(instance_count, np.bool_)))


def _checked(after: HitRecords, count: int) -> HitRecords:
    """Kernels take their arguments on trust."""
    count = count if len(after.t) else 0
    columns = (
        np.ascontiguousarray(*each).reshape(count)
        for each in zip(after.columns, COLUMN_TYPES, strict=True)
    )
    return HitRecords._make((*columns, NO_MASK))


def _mask_of(instances: Sized, query: Query) -> NDArray[np.bool_]:
    if query.mask is None:
        return NO_MASK
    return np.ascontiguousarray(query.mask, np.bool_).reshape(len(instances))


def _aligned(array: Any) -> NDArray[np.float64]:
    return np.require(array, np.float64, ["ALIGNED"])


def _vectors(table: NDArray[Any]) -> Vectors:
    if table.dtype == np.float32:
        return Vectors(np.empty((0, 3)), table)
    return Vectors(table.astype(np.float64, copy=False), np.empty((0, 3), np.float32))


def _planes(rays: Rays) -> NDArray[np.float64]:
    return np.array(rays.planes, np.float64).reshape(-1, 4)


def _source(rays: Rays) -> RaySource | None:
    """The rays as the stream kernel makes them itself, if it can."""
    source = NO_RAYS._replace(planes=_planes(rays))
    if isinstance(rays, WorldRays):
        origins, directions = _vectors(rays.origins), _vectors(rays.directions)
        near, far = _aligned(rays.near), _aligned(rays.far)
        return source._replace(
            kind=CAST, origins=origins, directions=directions, near=near, far=far
        )
    if isinstance(rays, PixelRays) and isinstance(rays.camera, LinearCamera):
        return source._replace(kind=PIXELS, camera=rays.camera.params, pixels=_aligned(rays.pixels))
    return None


def _image(rays: ImageRays) -> packet_state.Image:
    camera = cast(LinearCamera, rays.camera)
    least_w = camera.params.near if camera.has_eye else 1.0
    projection = as_rows(camera.to_pixels), eye_distance(camera), least_w
    return packet_state.Image(camera.params, _planes(rays), rays.corner, rays.size, *projection)
