"""Images through a lens, traced in packets one row of tiles at a time."""

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..jit.parallel import share
from ..rays import HitRecords
from .traverse.packet import trace_tiles
from .traverse.packet_culling import TILE_HEIGHT, TILE_WIDTH
from .traverse.packet_fit import TileRays
from .traverse.packet_tile import TILE_X, TILE_Y, Image
from .traverse.scene_data import BatchQuery, Scene


def trace_lens_image(
    scene: Scene, image: Image, camera: LensCamera, query: BatchQuery, found: HitRecords,
    threads: int,
) -> NDArray[np.intp]:  # fmt: skip
    """Gives the rays that are still to be traced: those of tiles that no projection fits."""
    (left, top), (width, height) = image.corner, image.size
    x = np.arange(0, width, TILE_WIDTH)[:, None] + TILE_X
    across, columns = len(x), np.minimum(x, width - 1) + float(left)
    eye, untraced = tuple(camera.centre.tolist()), [np.empty(0, np.intp)]

    def trace_rows(scratch: NDArray[np.uint8], start: int, end: int) -> None:
        for row in range(start, end):
            y = row * TILE_HEIGHT + TILE_Y
            ray = camera.pixel_to_ray(columns, np.minimum(y, height - 1) + float(top))
            dx, dy, dz, near, far = (each.ravel() for each in (*ray.direction, ray.near, ray.far))
            rays = TileRays(eye, (dx, dy, dz), near, far, np.zeros(across, np.uint8))
            tiles = row * across, (row + 1) * across
            trace_tiles.run(scene, image._replace(rays=rays), query, found, scratch, *tiles)
            if len(unfit := np.flatnonzero(rays.unfit)):
                wanted = (ray.near[unfit] <= ray.far[unfit]) & (x[unfit] < width) & (y < height)
                untraced.append((y * width + x[unfit])[wanted])

    share(trace_rows, -(-height // TILE_HEIGHT), 1, threads)
    return np.concatenate(untraced)
