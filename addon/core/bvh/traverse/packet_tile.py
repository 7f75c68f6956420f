"""A tile of an image, in blocks of eight pixels: making its rays, and writing their hits."""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, uint8

from ...elementwise import Matrix, Number, select
from ...jit.kernel_cache import inline
from ...jit.signatures import Array2
from ...jit.simd import convert, lane_numbers, shuffler
from ...jit.span import Span, span_of, store
from ...pipeline import CameraParams, Ray, pixel_to_world
from ...query import RankedHit, record_of
from ...rays import HitRecord, HitRecords
from .packet_culling import BLOCK_HEIGHT, BLOCK_WIDTH
from .packet_fit import NO_TILE_RAYS, TileRays, load_block
from .scene_data import clip_to_planes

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
    """The pixels of one packet. They lie wholly in the image, so the last tiles overlap others."""

    image: Image
    column: int
    left: int
    top: int
    after: HitRecords  # the query's, for the whole image


@inline
def tile_start(index: Number, tile_size: int, image_size: int) -> Number:
    """Along one axis, elementwise."""
    start, last = index * tile_size, image_size - tile_size
    return select(start < last, start, last)


@inline
def _corner_of(tile: Tile, block: int) -> tuple[int, int]:
    return tile.left + (block & 7) * BLOCK_WIDTH, tile.top + (block >> 3) * BLOCK_HEIGHT


@inline
def rays_of(tile: Tile, block: int) -> tuple[Ray, Number]:
    """Also gives their rows among the image's rays."""
    image, (x, y), places = tile.image, _corner_of(tile, block), lane_numbers()
    x, y, (left, top) = (places & 3) + x, (places >> 2) + y, image.corner
    if len(image.rays.near):
        ray = load_block(image.rays, tile.column, block)
    else:
        ray = pixel_to_world(image.camera, convert(x + left, float64), convert(y + top, float64))
    return clip_to_planes(ray, image.planes), convert(y * image.size[0] + x, int64)


@inline
def _write_column(words: Span, start: int, width: int, first: Number, second: Number) -> None:
    store(words, start, _upper_rows(first, second))
    store(words, start + width, _lower_rows(first, second))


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
    """The hits of a block and of the one beside it."""
    first, second, (x, y) = _columns_of(left), _columns_of(right), _corner_of(tile, block)
    start, width = y * tile.image.size[0] + x, tile.image.size[0]
    _write_column(span_of(found.t), start, width, first.t, second.t)
    _write_column(span_of(found.instance), start, width, first.instance, second.instance)
    _write_column(span_of(found.triangle), start, width, first.triangle, second.triangle)
    _write_column(span_of(found.u), start, width, first.u, second.u)
    _write_column(span_of(found.v), start, width, first.v, second.v)
    _write_column(span_of(found.front), start, width, first.front, second.front)
