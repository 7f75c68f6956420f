"""Running a batch of rays through the kernels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cameras.linear import LinearCamera, as_rows
from ..jit import kernel_cache
from ..jit.parallel import new_scratch, share
from ..pipeline import CameraParams, Ray
from ..rays import HitRecord, HitRecords, ImageRays, PixelRays, Rays, WorldRays
from ..world import World
from .build import instance_refs, presplit_kernel, refit, tlas, top_down
from .traverse import packet, packet_state, stream, stream_state
from .traverse.packet_culling import TILE_HEIGHT, TILE_WIDTH

KERNELS = (
    refit.list_triangles,
    refit.address_of,
    instance_refs.list_instances,
    top_down.grow,
    presplit_kernel.slice_leaves,
    refit.fill_leaves,
    refit.fit_nodes,
    packet.trace_tiles,
    stream.trace_rays,
)
_ZEROS = as_rows(np.zeros((2, 3)))
NO_CAMERA = CameraParams(0.0, 0.0, 0.0, 0.0, 0.0, _ZEROS, _ZEROS, as_rows(np.eye(4)))


def prepare(cache_folder: Path, notify: Callable[[str], None]) -> None:
    kernel_cache.prepare(KERNELS, cache_folder, notify)


def closest_hits(world: World, rays: Rays, threads: int) -> HitRecords:
    """The first crossing of each ray. Call `prepare` first."""
    count = len(rays)
    found = _room_for(count, world)
    if isinstance(rays, ImageRays):
        scene = tlas.forest_of(world, threads).scene
        tile_count = -(-rays.size[0] // TILE_WIDTH) * -(-rays.size[1] // TILE_HEIGHT)
        share(partial(packet.trace_tiles.run, scene, _image(rays), found), tile_count, 2, threads)
    else:
        tlas.refine(world, count, threads)
        scene = world.tree.scene
        share(partial(stream.trace_rays.run, scene, _source(rays), found), count, 1024, threads)
    return found


def first_crossing(world: World, ray: Ray) -> list[HitRecord]:
    """For one ray, in a world whose trees are built."""
    table, limits = np.array([ray.origin, ray.direction]), np.array([ray.near, ray.far])
    parts = (table, _vectors(table), _vectors(table[1:]), limits, limits[1:], np.empty((0, 4)))
    source, found = (
        stream_state.Source(stream_state.FINISHED, NO_CAMERA, *parts),
        _room_for(1, world),
    )
    stream.trace_rays.run(world.tree.scene, source, found, new_scratch(), 0, 1)
    crossing = HitRecord(found.t.item(), found.instance.item(), found.triangle.item())
    return [crossing] if crossing.instance >= 0 else []


def _room_for(count: int, world: World) -> HitRecords:
    indices = (np.empty(count, np.int32), np.empty(count, np.int32))
    return HitRecords(np.empty(count), *indices, np.zeros(len(world), np.bool_))


def _aligned(array: Any) -> NDArray[np.float64]:
    return np.require(array, np.float64, ["ALIGNED"])


def _vectors(table: NDArray[Any]) -> stream_state.Vectors:
    if table.dtype == np.float32:
        return stream_state.Vectors(np.empty((0, 3)), table)
    return stream_state.Vectors(table.astype(np.float64, copy=False), np.empty((0, 3), np.float32))


def _planes(rays: Rays) -> NDArray[np.float64]:
    return np.array(rays.planes, np.float64).reshape(-1, 4)


def _source(rays: PixelRays | WorldRays) -> stream_state.Source:
    table, column, planes = np.empty((0, 3)), np.empty(0), _planes(rays)
    if isinstance(rays, PixelRays):
        camera, pixels = _linear(rays).params, _aligned(rays.pixels)
        none = _vectors(table)
        return stream_state.Source(
            stream_state.PIXELS, camera, pixels, none, none, column, column, planes
        )
    origins, directions = _vectors(rays.origins), _vectors(rays.directions)
    near, far = _aligned(rays.near), _aligned(rays.far)
    return stream_state.Source(
        stream_state.CAST, NO_CAMERA, table, origins, directions, near, far, planes
    )


def _linear(rays: ImageRays | PixelRays) -> LinearCamera:
    assert isinstance(rays.camera, LinearCamera)
    return rays.camera


def _image(rays: ImageRays) -> packet_state.Image:
    camera = _linear(rays)
    params, inverse_view = camera.params, np.array(camera.params.inverse_view)
    eye_distance = abs(inverse_view[:3, 3]).sum()
    if not camera.has_eye:
        last = [params.width + TILE_WIDTH, params.height + TILE_HEIGHT, 1]
        eye_distance += (abs(inverse_view[:3, :2]) @ abs(camera.pixel_to_view[:2]) @ last).sum()
    projection = (
        as_rows(camera.to_pixels),
        float(eye_distance),
        params.near if camera.has_eye else 1.0,
    )
    return packet_state.Image(params, _planes(rays), rays.corner, rays.size, *projection)
