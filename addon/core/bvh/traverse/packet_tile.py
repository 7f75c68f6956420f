"""A tile of an image, in blocks of eight pixels: making its rays, and writing their hits."""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, uint8
from numpy.typing import NDArray

from ...elementwise import Matrix, Number, select
from ...jit.kernel_cache import inline
from ...jit.signatures import Array2
from ...jit.simd import WIDTH, convert, lane, lane_numbers, minimum, shuffler
from ...jit.span import load, prefetch, span_of, store
from ...pipeline import CameraParams, Ray, pixel_to_world
from ...query import RankedHit, record_of
from ...rays import HitRecord, HitRecords
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH, HALF_HEIGHT, HALF_WIDTH
from .packet_fit import NO_TILE_RAYS, TileRays, load_block
from .scene_data import clip_to_planes

# The pixels of a tile, block by block.
_BLOCK_ROW, _BLOCK_COLUMN, _ROW, _COLUMN = np.indices((WIDTH, WIDTH, BLOCK_HEIGHT, BLOCK_WIDTH))
TILE_X = (_BLOCK_COLUMN * BLOCK_WIDTH + _COLUMN).ravel()
TILE_Y = (_BLOCK_ROW * BLOCK_HEIGHT + _ROW).ravel()
_XS, _YS = (TILE_X - HALF_WIDTH).astype(np.float32), (TILE_Y - HALF_HEIGHT).astype(np.float32)

_upper_rows = shuffler(0, 1, 2, 3, 8, 9, 10, 11)
_lower_rows = shuffler(4, 5, 6, 7, 12, 13, 14, 15)


class Image(NamedTuple):
    camera: CameraParams
    planes: Array2[np.float64]
    corner: tuple[int, int]
    size: tuple[int, int]
    abs_error: float  # how far rounding may move any point of the world against a ray
    to_pixels: Matrix  # four rows, which take a world point to x, y, w and depth
    least_w: float  # that of the near plane
    rays: TileRays = NO_TILE_RAYS  # a lens's, which then stand in for the camera and its projection


class Tile(NamedTuple):
    """The pixels of one packet."""

    image: Image
    left: int
    top: int
    after: HitRecords  # the query's, for the whole image


@inline
def offsets_of(block: int) -> tuple[Number, Number]:
    """Its pixels, from the tile's middle."""
    return load(span_of(_XS), WIDTH * block), load(span_of(_YS), WIDTH * block)


@inline
def _corner_of(tile: Tile, block: int) -> tuple[int, int]:
    return tile.left + (block & 7) * BLOCK_WIDTH, tile.top + (block >> 3) * BLOCK_HEIGHT


@inline
def rays_of(tile: Tile, block: int) -> tuple[Ray, Number]:
    """Also gives their rows among the image's rays. One outside it has row 0 and an empty range."""
    image, (x, y), places = tile.image, _corner_of(tile, block), lane_numbers()
    x, y, (left, top) = (places & 3) + x, (places >> 2) + y, image.corner
    if len(image.rays.near):
        ray = load_block(image.rays, tile.left, block)
    else:
        ray = pixel_to_world(image.camera, convert(x + left, float64), convert(y + top, float64))
    origin, direction, near, far = clip_to_planes(ray, image.planes)
    inside = (x < image.size[0]) & (y < image.size[1])
    rows = convert(select(inside, y * image.size[0] + x, 0), int64)
    return Ray(origin, direction, near, select(inside, far, -np.inf)), rows


@inline
def prefetch_hit(hits: HitRecords, row: int) -> None:
    prefetch(span_of(hits.t), row)
    prefetch(span_of(hits.instance), row)
    prefetch(span_of(hits.triangle), row)
    prefetch(span_of(hits.u), row)
    prefetch(span_of(hits.v), row)
    prefetch(span_of(hits.front), row)


@inline
def _write_column(
    array: NDArray[np.generic], tile: Tile, block: int, first: Number, second: Number
) -> None:
    (x, y), (width, height) = _corner_of(tile, block), tile.image.size
    words, start = span_of(array), y * width + x
    upper, lower = _upper_rows(first, second), _lower_rows(first, second)
    if x + WIDTH <= width and y + 1 < height:  # masked stores are slow on some processors
        store(words, start, upper)
        store(words, start + width, lower)
        return
    for row in range(minimum(height - y, 2)):
        for column in range(minimum(width - x, WIDTH)):
            words[start + row * width + column] = lane(select(row == 0, upper, lower), column)


@inline
def _columns_of(hits: RankedHit) -> HitRecord:
    """In the types of HitRecords."""
    t, instance, triangle, u, v, front = record_of(hits)
    indices = convert(instance, int32), convert(triangle, int32)
    return HitRecord(
        t, *indices, convert(u, float32), convert(v, float32), select(front, uint8(1), uint8(0))
    )


@inline
def write_pair(
    found: HitRecords, tile: Tile, block: int, left: RankedHit, right: RankedHit
) -> None:
    """The hits of a block and of the one beside it, as far as they are within the image."""
    first, second = _columns_of(left), _columns_of(right)
    _write_column(found.t, tile, block, first.t, second.t)
    _write_column(found.instance, tile, block, first.instance, second.instance)
    _write_column(found.triangle, tile, block, first.triangle, second.triangle)
    _write_column(found.u, tile, block, first.u, second.u)
    _write_column(found.v, tile, block, first.v, second.v)
    _write_column(found.front, tile, block, first.front, second.front)
