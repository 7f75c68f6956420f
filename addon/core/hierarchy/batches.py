"""Running a batch of rays through the kernels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..pipeline import Lens, Ray
from ..rays import Crossing, Crossings, ImageRays, PixelRays, Rays, WorldRays
from ..world import World
from . import (
    blocks,
    compiler,
    fitting,
    flights,
    forest,
    growing,
    placement,
    slicing,
    streams,
    tiles,
)
from .footprints import TILE_HEIGHT, TILE_WIDTH
from .threads import new_scratch, share

KERNELS = (
    fitting.list_triangles,
    fitting.address_of,
    placement.list_instances,
    growing.grow,
    slicing.slice_leaves,
    fitting.fill_leaves,
    fitting.fit_nodes,
    tiles.trace_tiles,
    streams.trace_rays,
)
NO_LENS = Lens(1.0, 1.0, 1.0, False, 0.0, 0.0, ((0.0,) * 4,) * 4, ((0.0,) * 4,) * 4)


def prepare(cache_folder: Path, notify: Callable[[str], None]) -> None:
    compiler.prepare(KERNELS, cache_folder, notify)


def nearest(world: World, rays: Rays, threads: int) -> Crossings:
    """The first crossing of each ray. Call `prepare` first."""
    count = len(rays)
    found = _room_for(count, world)
    if isinstance(rays, ImageRays):
        scene = forest.forest_of(world, threads).scene
        tile_count = -(-rays.size[0] // TILE_WIDTH) * -(-rays.size[1] // TILE_HEIGHT)
        share(partial(tiles.trace_tiles.run, scene, _image(rays), found), tile_count, 2, threads)
    else:
        forest.refine(world, count, threads)
        scene = world.tree.scene
        share(partial(streams.trace_rays.run, scene, _source(rays), found), count, 1024, threads)
    return found


def first_crossing(world: World, ray: Ray) -> list[Crossing]:
    """For one ray, in a world whose trees are built."""
    table, limits = np.array([ray.origin, ray.direction]), np.array([ray.near, ray.far])
    parts = (table, _vectors(table), _vectors(table[1:]), limits, limits[1:], np.empty((0, 4)))
    source, found = flights.Source(flights.FINISHED, NO_LENS, *parts), _room_for(1, world)
    streams.trace_rays.run(world.tree.scene, source, found, new_scratch(), 0, 1)
    crossing = Crossing(found.t.item(), found.instance.item(), found.triangle.item())
    return [crossing] if crossing.instance >= 0 else []


def _room_for(count: int, world: World) -> Crossings:
    indices = (np.empty(count, np.int32), np.empty(count, np.int32))
    return Crossings(np.empty(count), *indices, np.zeros(len(world), np.bool_))


def _as_rows(matrix: Any) -> Any:
    return tuple(map(tuple, np.asarray(matrix, np.float64).tolist()))


def _typed(lens: Lens) -> Lens:
    width, height, y_sign, perspective, near, far, inverse_projection, inverse_view = lens
    return Lens(
        float(width),
        float(height),
        float(y_sign),
        bool(perspective),
        float(near),
        float(far),
        _as_rows(inverse_projection),
        _as_rows([*inverse_view[:3], (0, 0, 0, 1)]),
    )


def _aligned(array: Any) -> NDArray[np.float64]:
    return np.require(array, np.float64, ["ALIGNED"])


def _vectors(table: NDArray[Any]) -> flights.Vectors:
    if table.dtype == np.float32:
        return flights.Vectors(np.empty((0, 3)), table)
    return flights.Vectors(table.astype(np.float64, copy=False), np.empty((0, 3), np.float32))


def _planes(rays: Rays) -> NDArray[np.float64]:
    return np.array(rays.planes, np.float64).reshape(-1, 4)


def _source(rays: PixelRays | WorldRays) -> flights.Source:
    table, column, planes = np.empty((0, 3)), np.empty(0), _planes(rays)
    if isinstance(rays, PixelRays):
        lens, pixels = _typed(rays.lens), _aligned(rays.pixels)
        none = _vectors(table)
        return flights.Source(flights.PIXELS, lens, pixels, none, none, column, column, planes)
    origins, directions = _vectors(rays.origins), _vectors(rays.directions)
    near, far = _aligned(rays.near), _aligned(rays.far)
    return flights.Source(flights.CAST, NO_LENS, table, origins, directions, near, far, planes)


def _image(rays: ImageRays) -> blocks.Image:
    """Run the pipeline's first three steps backwards, as one matrix."""
    lens = _typed(rays.lens)
    inverse_projection = np.array(lens.inverse_projection)
    inverse_view = np.array(lens.inverse_view)
    pixel_to_near_plane = np.array(
        [
            [2 / lens.width, 0, 1 / lens.width - 1],
            [0, 2 * lens.y_sign / lens.height, lens.y_sign * (1 / lens.height - 1)],
            [0, 0, -1],
            [0, 0, 1],
        ]
    )
    x, y, z, _ = inverse_projection @ pixel_to_near_plane
    divisor = -z[2] if lens.perspective else inverse_projection[3, 3]
    pixel_to_view = np.array([x / divisor, y / divisor, [0, 0, 1]])
    view = np.linalg.inv(inverse_view)
    depth = -view[2]
    w = depth if lens.perspective else np.array([0, 0, 0, 1])
    to_pixels = np.linalg.inv(pixel_to_view) @ [view[0], view[1], w]
    eye_distance = abs(inverse_view[:3, 3]).sum()
    if not lens.perspective:
        extent = abs(pixel_to_view[:2]) @ [lens.width + TILE_WIDTH, lens.height + TILE_HEIGHT, 1]
        eye_distance += (abs(inverse_view[:3, :2]) @ extent).sum()
    rows = _as_rows([to_pixels[0], to_pixels[1], w, depth])
    return blocks.Image(lens, _planes(rays), rays.corner, rays.size, rows, float(eye_distance))
