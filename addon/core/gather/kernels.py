"""The kernels that fill fields. Each writes the rows from `start` to `end`, misses included."""

from math import inf, nan

import numpy as np
from numba import boolean, float32, float64, from_dtype, int32, int64, types
from numpy.typing import NDArray

from ..bvh.node import matrices_of
from ..bvh.traverse.scene_data import CAMERA, HIT_RECORDS
from ..elementwise import Number, Vec3, any_of, select
from ..jit.kernel_cache import array_of, inline, kernel
from ..jit.simd import WIDTH, convert, maximum, minimum, reduce_max, shuffler, splat, widen
from ..jit.span import Span, load, span_at, span_of, stack_alloc, store, triples_at, tuple_reader
from ..pipeline import CameraParams, Ray, ndc_to_view, view_to_world
from ..rays import HitRecords
from ..surface import depth_along, interpolate, point_at, triangle_normal, world_normal

BLOCK = 512  # rays whose normals are worked out together, within the first level of cache
ROOM = BLOCK + WIDTH
CORNER_ROOM = 9 * ROOM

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
_triples_of = tuple_reader(3)
_pairs_0, _pairs_1 = (shuffler(*(i // 2 + i % 2 * WIDTH for i in run)) for run in _RUNS[:2])
for _each in (depth_along, interpolate, point_at, triangle_normal, world_normal):
    inline(_each)


@inline
def _corner_rows(table: np.record, triangle: int) -> tuple[int, int, int]:
    if table.indices:
        a, b, c = triples_at(table.indices, table.triangle_count, int32)[triangle]
        return int64(a), int64(b), int64(c)
    return 3 * triangle, 3 * triangle + 1, 3 * triangle + 2


@inline
def _store_along(
    values: NDArray[np.float64], first: int, forward: Vec3, ray: Ray, t: Number
) -> None:
    """Eight points, as three runs of eight numbers; or eight depths."""
    hit = t < inf
    if values.shape[1] == 1:
        store(span_of(values), first, select(hit, depth_along(forward, ray, t), inf))
    else:
        x, y, z = point_at(ray, select(hit, t, nan))
        store(span_of(values), 3 * first, _with_z_0(_xy_0(x, y), z))
        store(span_of(values), 3 * first + WIDTH, _with_z_1(_xy_1(x, y), z))
        store(span_of(values), 3 * first + 2 * WIDTH, _with_z_2(_xy_2(x, y), z))


@kernel(
    HIT_RECORDS, CAMERA, types.UniTuple(float64, 3), array_of(float64), array_of(float64),
    float64[:, ::1], int64, int64,
)  # fmt: skip
def fill_along_image(
    records: HitRecords, camera: CameraParams, forward: Vec3,
    ndc_x: NDArray[np.float64], ndc_y: NDArray[np.float64],
    values: NDArray[np.float64], start: int, end: int,
) -> None:  # fmt: skip
    """Points, or if `values` has one column, depths. Its rows are the image's, of WIDTH or more."""
    width = len(ndc_x)
    for row in range(start, end):
        y = splat(span_of(ndc_y)[row])
        for column in range(0, width, WIDTH):
            left = minimum(column, width - WIDTH)  # the last eight pixels overlap those before
            first = row * width + left
            ray = view_to_world(camera, ndc_to_view(camera, load(span_of(ndc_x), left), y))
            _store_along(values, first, forward, ray, load(span_of(records.t), first))


@kernel(HIT_RECORDS, float32[:, ::1], int64, int64)
def fill_barycentrics(
    records: HitRecords, values: NDArray[np.float32], start: int, end: int
) -> None:
    """There are WIDTH rays or more."""
    for row in range(start, end, WIDTH):
        first = minimum(row, len(values) - WIDTH)
        hit = load(span_of(records.instance), first) >= 0
        u = select(hit, load(span_of(records.u), first), nan)
        v = select(hit, load(span_of(records.v), first), nan)
        store(span_of(values), 2 * first, _pairs_0(u, v))
        store(span_of(values), 2 * first + WIDTH, _pairs_1(u, v))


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


@inline
def _put(columns: Span, index: int, vector: Vec3) -> None:
    columns[index], columns[index + ROOM], columns[index + 2 * ROOM] = vector


@inline
def _load_vectors(columns: Span, first: int) -> Vec3:
    return widen(
        (load(columns, first), load(columns, first + ROOM), load(columns, first + 2 * ROOM))
    )


@kernel(*_SOURCE, array_of(float64, 3), boolean, float32[:, ::1], int64, int64)
def fill_normals(
    records: HitRecords, tables: NDArray[np.void], keys: NDArray[np.int32],
    world_to_local: NDArray[np.float64], smooth: bool,
    values: NDArray[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    """A run of rays that hit one triangle shares a flat normal, which is worked out once."""
    run_of, rows = stack_alloc(0, BLOCK), stack_alloc(0, ROOM)
    instances, triangles = stack_alloc(int32(0), ROOM), span_of(records.triangle)
    us, vs = stack_alloc(float32(0), ROOM), stack_alloc(float32(0), ROOM)
    corners = stack_alloc(float32(0), CORNER_ROOM)
    for base in range(start, end, BLOCK):
        # Find the runs, with no branch to mispredict.
        length, last_run, last_key = minimum(BLOCK, end - base), -1, -2
        for index in range(length):
            row = base + index
            key = int64(span_of(records.instance)[row]) << 32 | int64(triangles[row])
            last_run += int64(smooth | (key != last_key))
            run_of[index], rows[last_run], last_key = last_run, row, key

        # Fetch their corners one by one, since each may be in another mesh.
        for run in range(last_run + WIDTH):
            row = rows[minimum(run, last_run)]
            instances[run] = instance = span_of(records.instance)[row]
            if smooth:
                us[run], vs[run] = span_of(records.u)[row], span_of(records.v)[row]
            p = q = r = (float32(nan), float32(nan), float32(nan))
            if instance >= 0 and tables[span_of(keys)[instance]].values:
                table = tables[span_of(keys)[instance]]
                vectors = triples_at(table.values, table.length // 3, float32)
                i, j, k = _corner_rows(table, int64(triangles[row]))
                p, q, r = vectors[i], vectors[j], vectors[k]
            _put(corners, run, p)
            _put(corners, run + 3 * ROOM, q)
            _put(corners, run + 6 * ROOM, r)

        # Work out eight normals at once, in place of corner A. A miss's NaN carries through.
        for first in range(0, last_run + 1, WIDTH):
            a = _load_vectors(corners, first)
            b = _load_vectors(corners, first + 3 * ROOM)
            c = _load_vectors(corners, first + 6 * ROOM)
            if smooth:
                u, v = convert(load(us, first), float64), convert(load(vs, first), float64)
                local = (
                    interpolate(a[0], b[0], c[0], u, v),
                    interpolate(a[1], b[1], c[1], u, v),
                    interpolate(a[2], b[2], c[2], u, v),
                )
            else:
                local = triangle_normal(a, b, c)
            some = load(instances, first)
            last = maximum(reduce_max(some), int32(0))
            if any_of((some >= 0) & (some != last)):
                x, y, z = world_normal(matrices_of(world_to_local)[maximum(some, 0)], local)
            else:
                x, y, z = world_normal(matrices_of(world_to_local)[last], local)
            store(corners, first, convert(x, float32))
            store(corners, first + ROOM, convert(y, float32))
            store(corners, first + 2 * ROOM, convert(z, float32))

        for index in range(length):
            run = run_of[index]
            normal = corners[run], corners[run + ROOM], corners[run + 2 * ROOM]
            _triples_of(values)[base + index] = normal
