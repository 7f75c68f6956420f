"""Packets through a lens: a linear projection fitted to the rays of one tile.

Culling takes each ray to pass through its pixel's centre. A lens's rays miss those of the fitted
projection by a fraction of a pixel, which is measured for every ray and allowed for as slack.
"""

from typing import NamedTuple

import numpy as np
from numba import float64
from numpy.typing import NDArray

from ...elementwise import Rows, Vec3, cross, dot, l1_norm, scale, select, subtract
from ...error_bounds import ROUNDING
from ...jit.kernel_cache import Kernel, inline
from ...jit.signatures import Array3
from ...jit.simd import (
    WIDTH,
    convert,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    splat,
)
from ...jit.span import load, span_of, tuple_reader
from ...pipeline import Ray
from .packet_culling import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    BLOCKS,
    HALF_HEIGHT,
    HALF_WIDTH,
    TILE_HEIGHT,
    TILE_WIDTH,
    Frustum,
    Projection,
    offsets_of,
)

MAX_SLACK = 4.0  # pixels; with more, the stream traversal is the quicker
MARGIN = 1e-6  # for rounding: relative to a depth, and in pixels


class TileRays(NamedTuple):
    """The rays of one row of tiles, block by block."""

    eye: Vec3
    direction: tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]
    near: NDArray[np.float64]
    far: NDArray[np.float64]
    # Each tile's Projection and Frustum. Its slack is infinite if none fits.
    fits: Array3[np.float64]


FIT_SHAPE = (6, 4)
_NONE = np.empty(0)
NO_TILE_RAYS = TileRays((0.0, 0.0, 0.0), (_NONE,) * 3, _NONE, _NONE, np.empty((0, *FIT_SHAPE)))
_fits_of = tuple_reader(*FIT_SHAPE)


@inline
def load_fit(rays: TileRays, tile: int) -> tuple[Projection, Frustum]:
    x, y, w, depth, errors, frustum = _fits_of(rays.fits)[tile]
    return Projection(x, y, w, depth, *errors), Frustum(*frustum)


@inline
def load_block(rays: TileRays, tile: int, block: int) -> Ray:
    start, (x, y, z) = (tile * BLOCKS + block) * WIDTH, rays.direction
    return Ray(
        (splat(rays.eye[0]), splat(rays.eye[1]), splat(rays.eye[2])),
        (load(span_of(x), start), load(span_of(y), start), load(span_of(z), start)),
        load(span_of(rays.near), start),
        load(span_of(rays.far), start),
    )


@inline
def _direction_at(rays: TileRays, tile: int, x: int, y: int) -> Vec3:
    block = y // BLOCK_HEIGHT * WIDTH + x // BLOCK_WIDTH
    index = (tile * BLOCKS + block) * WIDTH + y % BLOCK_HEIGHT * BLOCK_WIDTH + x % BLOCK_WIDTH
    return rays.direction[0][index], rays.direction[1][index], rays.direction[2][index]


@inline
def _row(normal: Vec3, factor: float, eye: Vec3) -> Rows:
    x, y, z = scale(normal, factor)
    return x, y, z, -dot((x, y, z), eye)


@inline
def _fit(rays: TileRays, tile: int) -> tuple[Rows, Rows, Rows]:
    """Takes the tile's directions to be `middle + x * across + y * down`, and inverts that."""
    last_x, last_y = TILE_WIDTH - 1, TILE_HEIGHT - 1
    x, y = last_x // 2, last_y // 2
    across = subtract(_direction_at(rays, tile, last_x, y), _direction_at(rays, tile, 0, y))
    down = subtract(_direction_at(rays, tile, x, last_y), _direction_at(rays, tile, x, 0))
    across, down = scale(across, 1.0 / last_x), scale(down, 1.0 / last_y)
    middle = subtract(_direction_at(rays, tile, x, y), scale(across, x - HALF_WIDTH))
    middle = subtract(middle, scale(down, y - HALF_HEIGHT))
    normal = cross(across, down)
    over = 1.0 / dot(normal, middle)
    to_x, to_y = (
        _row(cross(down, middle), over, rays.eye),
        _row(cross(middle, across), over, rays.eye),
    )
    return to_x, to_y, _row(normal, over, rays.eye)


@Kernel
def fit_tiles(rays: TileRays, abs_error: float) -> None:
    for tile in range(len(rays.fits)):
        to_x, to_y, to_w = _fit(rays, tile)
        slack, near, far = splat(0.0), splat(np.inf), splat(0.0)
        for block in range(BLOCKS):
            ray, (x, y) = load_block(rays, tile, block), offsets_of(block)
            w = dot(to_w, ray.direction)
            off_x = abs(dot(to_x, ray.direction) - convert(x, float64) * w)
            off_y = abs(dot(to_y, ray.direction) - convert(y, float64) * w)
            # A failed fit gives NaN, which `maximum` would lose.
            fits = (off_x < MAX_SLACK * w) & (off_y < MAX_SLACK * w)
            slack = maximum(slack, select(fits, maximum(off_x, off_y) / w, np.inf))
            near, far = minimum(near, ray.near * w), maximum(far, ray.far * w)
        least, most = reduce_min(near) * (1 - MARGIN), reduce_max(far) * (1 + MARGIN)
        error_scale = l1_norm(to_x) + l1_norm(to_y) + l1_norm(to_w) * TILE_WIDTH
        errors = error_scale, l1_norm(to_w), abs_error, ROUNDING
        frustum = least, most, least, reduce_max(slack) + MARGIN
        _fits_of(rays.fits)[tile] = to_x, to_y, to_w, to_w, errors, frustum
