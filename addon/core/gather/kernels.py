"""The kernels that fill fields. Each writes the rows from `start` to `end`, misses included.

A batch has at least BLOCK rays.
"""

from math import inf, nan

import numpy as np
from numba import boolean, float32, float64, from_dtype, int32, int64, types
from numpy.typing import NDArray

from ..bvh.node import matrices_of
from ..bvh.traverse.scene_data import CAMERA, HIT_RECORDS
from ..elementwise import Number, Vec3, any_of, select
from ..jit.kernel_cache import array_of, inline, kernel
from ..jit.simd import (
    WIDTH,
    convert,
    floor,
    lane_numbers,
    maximum,
    minimum,
    reduce_max,
    shuffler,
    splat,
)
from ..jit.span import Span, load, span_at, span_of, stack_alloc, store, triples_at
from ..pipeline import CameraParams, pixel_to_world
from ..rays import HitRecords
from ..surface import depth_along, interpolate, point_at, triangle_normal, world_normal

BLOCK = 64  # rays whose corners are fetched together, so that their waits for memory overlap

# Where one mesh's values are. With no address, it has none.
TABLE = np.dtype(
    [
        ("values", np.int64),
        ("length", np.int64),  # in numbers; 1 for an integer that all triangles share
        ("indices", np.int64),  # as in CornerValues
        ("triangle_count", np.int64),
    ]
)
_SOURCE = (HIT_RECORDS, array_of(from_dtype(TABLE)), array_of(int32))

_RUNS = np.arange(3 * WIDTH).reshape(3, WIDTH).tolist()
_xy_0, _xy_1, _xy_2 = (shuffler(*(i // 3 + i % 3 % 2 * WIDTH for i in run)) for run in _RUNS)
_with_z_0, _with_z_1, _with_z_2 = (
    shuffler(*(i // 3 + WIDTH if i % 3 == 2 else i % WIDTH for i in run)) for run in _RUNS
)
for _each in (depth_along, interpolate, point_at, triangle_normal, world_normal):
    inline(_each)


@inline
def _corner_rows(table: np.record, triangle: int) -> tuple[int, int, int]:
    if table.indices:
        a, b, c = triples_at(table.indices, table.triangle_count, int32)[triangle]
        return int64(a), int64(b), int64(c)
    return 3 * triangle, 3 * triangle + 1, 3 * triangle + 2


@inline
def _store_vectors(
    values: NDArray[np.floating], first: int, x: Number, y: Number, z: Number
) -> None:
    """Eight rows of three, as three runs of eight."""
    store(span_of(values), 3 * first, _with_z_0(_xy_0(x, y), z))
    store(span_of(values), 3 * first + WIDTH, _with_z_1(_xy_1(x, y), z))
    store(span_of(values), 3 * first + 2 * WIDTH, _with_z_2(_xy_2(x, y), z))


@inline
def _widened(vector: Vec3) -> Vec3:
    return convert(vector[0], float64), convert(vector[1], float64), convert(vector[2], float64)


@kernel(
    HIT_RECORDS,
    CAMERA,
    types.UniTuple(float64, 3),
    types.UniTuple(float64, 3),
    float64[:, ::1],
    int64,
    int64,
)
def fill_along_image(
    records: HitRecords, camera: CameraParams, rectangle: Vec3, forward: Vec3,
    values: NDArray[np.float64], start: int, end: int,
) -> None:  # fmt: skip
    """Points, or if `values` has one column, depths."""
    left, top, width = rectangle
    for row in range(start, end, WIDTH):
        first = minimum(row, len(values) - WIDTH)  # the last eight rows overlap those before
        t = load(span_of(records.t), first)
        hit, point, depth = t < inf, (t, t, t), t
        if any_of(hit):
            place = convert(lane_numbers(), float64) + first
            y = floor((place + 0.5) * (1.0 / width))
            ray = pixel_to_world(camera, place - y * width + left, y + top)
            point, depth = point_at(ray, t), select(hit, depth_along(forward, ray, t), inf)
        if values.shape[1] == 1:
            store(span_of(values), first, depth)
        else:
            x, y, z = (
                select(hit, point[0], nan),
                select(hit, point[1], nan),
                select(hit, point[2], nan),
            )
            _store_vectors(values, first, x, y, z)


@kernel(HIT_RECORDS, float32[:, ::1], int64, int64)
def fill_barycentrics(
    records: HitRecords, values: NDArray[np.float32], start: int, end: int
) -> None:
    for row in range(start, end):
        hit = span_of(records.instance)[row] >= 0
        span_of(values)[2 * row] = select(hit, span_of(records.u)[row], float32(nan))
        span_of(values)[2 * row + 1] = select(hit, span_of(records.v)[row], float32(nan))


@kernel(*_SOURCE, int32[:, ::1], int64, int64)
def fill_by_triangle(
    records: HitRecords, tables: NDArray[np.void], keys: NDArray[np.int32],
    values: NDArray[np.int32], start: int, end: int,
) -> None:  # fmt: skip
    for row in range(start, end):
        instance, value = span_of(records.instance)[row], int32(-1)
        if instance >= 0:
            table = tables[span_of(keys)[instance]]
            triangle = minimum(int64(span_of(records.triangle)[row]), table.length - 1)
            value = span_at(table.values, table.length, int32)[triangle]
        span_of(values)[row] = value


@kernel(*_SOURCE, float32[:, ::1], int64, int64)
def fill_interpolated(
    records: HitRecords, tables: NDArray[np.void], keys: NDArray[np.int32],
    values: NDArray[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    width = values.shape[1]
    for row in range(start, end):
        instance = span_of(records.instance)[row]
        if instance < 0 or not tables[span_of(keys)[instance]].values:
            for column in range(width):
                span_of(values)[row * width + column] = nan
            continue
        table = tables[span_of(keys)[instance]]
        numbers = span_at(table.values, table.length, float32)
        a, b, c = _corner_rows(table, int64(span_of(records.triangle)[row]))
        u, v = float64(span_of(records.u)[row]), float64(span_of(records.v)[row])
        for column in range(width):
            span_of(values)[row * width + column] = interpolate(
                float64(numbers[a * width + column]),
                float64(numbers[b * width + column]),
                float64(numbers[c * width + column]),
                u,
                v,
            )


@kernel(*_SOURCE, array_of(float64, 3), boolean, float32[:, ::1], int64, int64)
def fill_normals(
    records: HitRecords, tables: NDArray[np.void], keys: NDArray[np.int32],
    world_to_local: NDArray[np.float64], smooth: bool,
    values: NDArray[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    nothing = (float32(nan), float32(nan), float32(nan))
    corners: Span = stack_alloc((nothing, nothing, nothing), BLOCK)
    for block in range(start, end, BLOCK):
        # Fetch the corners ray by ray, since each may be in another mesh.
        base = minimum(block, len(values) - BLOCK)
        for index in range(BLOCK):
            instance = span_of(records.instance)[base + index]
            if instance >= 0 and tables[span_of(keys)[instance]].values:
                table = tables[span_of(keys)[instance]]
                vectors = triples_at(table.values, table.length // 3, float32)
                i, j, k = _corner_rows(table, int64(span_of(records.triangle)[base + index]))
                corners[index] = vectors[i], vectors[j], vectors[k]
            else:
                corners[index] = nothing, nothing, nothing

        # Then work out eight normals at once. A miss's NaN carries through.
        for first in range(base, base + BLOCK, WIDTH):
            instances = load(span_of(records.instance), first)
            last = reduce_max(instances)
            if last < 0:
                _store_vectors(
                    values, first, splat(nothing[0]), splat(nothing[1]), splat(nothing[2])
                )
                continue
            fetched = corners[lane_numbers() + (first - base)]
            a, b, c = _widened(fetched[0]), _widened(fetched[1]), _widened(fetched[2])
            if smooth:
                u = convert(load(span_of(records.u), first), float64)
                v = convert(load(span_of(records.v), first), float64)
                local = (
                    interpolate(a[0], b[0], c[0], u, v),
                    interpolate(a[1], b[1], c[1], u, v),
                    interpolate(a[2], b[2], c[2], u, v),
                )
            else:
                local = triangle_normal(a, b, c)
            if any_of((instances >= 0) & (instances != last)):
                x, y, z = world_normal(matrices_of(world_to_local)[maximum(instances, 0)], local)
            else:
                x, y, z = world_normal(matrices_of(world_to_local)[last], local)
            _store_vectors(
                values, first, convert(x, float32), convert(y, float32), convert(z, float32)
            )
