"""A batch's rays as the kernels read them: a column of the caller's arrays for each number."""

from typing import NamedTuple

import numpy as np
from numba import float32, float64

from ...elementwise import Number
from ...jit.kernel_cache import inline
from ...jit.signatures import Array2
from ...jit.simd import WIDTH, lane
from ...jit.span import load, prefetch, span_at, stack_alloc, tuple_reader
from ...pipeline import CameraParams, Ray, pixel_to_world
from ...rays import cast_ray
from .scene_data import clip_to_planes

PIXELS, CAST, FINISHED = range(3)  # kinds of source; finished rays are taken as they are
RAY_NUMBERS = 8
BUFFER_SIZE = RAY_NUMBERS * WIDTH
ROWS_AHEAD = 64


class RaySource(NamedTuple):
    """Pixels through a camera, or else origins, directions, near and far."""

    kind: int
    camera: CameraParams
    columns: Array2[np.int64]  # the address, stride and item size of each; floats of either size
    planes: Array2[np.float64]


_columns_of = tuple_reader(3)


@inline
def read_rays(source: RaySource, rows: Number) -> Ray:
    """Eight rays, in world space."""
    numbers = stack_alloc(0.0, BUFFER_SIZE)
    for column in range(len(source.columns)):
        start, stride, item_size = _columns_of(source.columns)[column]
        prefetch(span_at(start + (lane(rows, column) + ROWS_AHEAD) * stride, 0, float64), 0)
        for index in range(WIDTH):
            address = start + lane(rows, index) * stride
            if item_size == 4:
                numbers[column * WIDTH + index] = span_at(address, 1, float32)[0]
            else:
                numbers[column * WIDTH + index] = span_at(address, 1, float64)[0]
    if source.kind == PIXELS:
        rays = pixel_to_world(source.camera, load(numbers, 0), load(numbers, WIDTH))
    else:
        origin = load(numbers, 0), load(numbers, WIDTH), load(numbers, 2 * WIDTH)
        aim = load(numbers, 3 * WIDTH), load(numbers, 4 * WIDTH), load(numbers, 5 * WIDTH)
        rays = Ray(origin, aim, load(numbers, 6 * WIDTH), load(numbers, 7 * WIDTH))
        if source.kind == CAST:
            rays = cast_ray(*rays)
    return clip_to_planes(rays, source.planes)
