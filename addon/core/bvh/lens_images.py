"""Images through a lens, traced in packets one row of tiles at a time."""

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..jit.parallel import share
from ..rays import HitRecords
from .traverse.packet import trace_tiles
from .traverse.packet_culling import TILE_HEIGHT, TILE_WIDTH, TILE_X, TILE_Y
from .traverse.packet_fit import FIT_SHAPE, TileRays, fit_tiles
from .traverse.packet_tile import Image, tile_start
from .traverse.scene_data import BatchQuery, Scene


def trace_lens_image(
    scene: Scene, image: Image, camera: LensCamera, query: BatchQuery, found: HitRecords,
    threads: int,
) -> NDArray[np.intp]:  # fmt: skip
    """Gives the rays that are still to be traced: those of tiles that no projection fits."""
    (left, top), (width, height) = image.corner, image.size
    x = tile_start(np.arange(-(-width // TILE_WIDTH)), TILE_WIDTH, width)[:, None] + TILE_X
    across, eye, untraced = len(x), tuple(camera.centre.tolist()), [np.empty(0, np.intp)]
    columns = x + float(left)

    def trace_rows(scratch: NDArray[np.uint8], start: int, end: int) -> None:
        for row in range(start, end):
            y = tile_start(row, TILE_HEIGHT, height) + TILE_Y
            ray = camera.pixel_to_ray(columns, y + float(top))
            dx, dy, dz, near, far = (each.ravel() for each in (*ray.direction, ray.near, ray.far))
            rays = TileRays(eye, (dx, dy, dz), near, far, np.empty((across, *FIT_SHAPE)))
            fit_tiles.run(rays, image.abs_error)
            tiles = row * across, (row + 1) * across
            trace_tiles.run(scene, image._replace(rays=rays), query, found, scratch, *tiles)
            if len(unfit := np.flatnonzero(rays.fits[:, -1, -1] == np.inf)):
                untraced.append((y * width + x[unfit])[ray.near[unfit] <= ray.far[unfit]])

    share(trace_rows, -(-height // TILE_HEIGHT), 1, threads)
    return np.concatenate(untraced)
