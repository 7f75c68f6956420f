"""The kernels that fill fields. Each writes the rows from `start` to `end`, misses included.

A batch has at least WIDTH rays. The last eight of a range may overlap others.
"""

from math import inf, nan
from typing import Annotated

import numpy as np
from numba import float32, float64, int32, int64, uint8
from numpy.typing import NDArray

from ..bvh.node import matrices_of
from ..bvh.opacity import first_row_of, opacity_at, placement_of
from ..bvh.traverse.ray_source import RaySource, read_rays
from ..elementwise import Number, Vec3, any_of, select
from ..jit.kernel_cache import Kernel, inline
from ..jit.signatures import Array2, Array3
from ..jit.simd import (
    SET_BITS,
    WIDTH,
    convert,
    count_bits,
    lane,
    lane_numbers,
    maximum,
    minimum,
    movemask,
    permute,
    reduce_max,
    shuffler,
    splat,
    widen,
)
from ..jit.span import Span, load, span_at, span_of, stack_alloc, store, triples_at
from ..micromaps import OPAQUE, Addresses
from ..pipeline import CameraParams, Ray, ndc_to_view, view_to_world
from ..rays import HitRecords
from ..surface import depth_along, interpolate, point_at, triangle_normal, world_normal

BLOCK = 512  # rays that are worked out together, within the first level of cache
ROOM = BLOCK + WIDTH

# Where one mesh's values are. With no address, it has none.
TABLE = np.dtype(
    [
        ("values", np.int64),
        ("length", np.int64),  # in numbers; 1 for an integer that all triangles share
        ("indices", np.int64),  # as in CornerValues
        ("triangle_count", np.int64),
    ]
)
Tables = Annotated[NDArray[np.void], TABLE]

_STRETCHES = np.arange(3 * WIDTH).reshape(3, WIDTH).tolist()
_xy_0, _xy_1, _xy_2 = (shuffler(*(i // 3 + i % 3 % 2 * WIDTH for i in each)) for each in _STRETCHES)
_with_z_0, _with_z_1, _with_z_2 = (
    shuffler(*(i // 3 + WIDTH if i % 3 == 2 else i % WIDTH for i in each)) for each in _STRETCHES
)
_pairs_0, _pairs_1 = (shuffler(*(i // 2 + i % 2 * WIDTH for i in each)) for each in _STRETCHES[:2])
_preceding = shuffler(*range(WIDTH - 1, 2 * WIDTH - 1))
# For each mask of the lanes that start a run: how many start up to each lane.
_STARTS = np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1
_STARTED = _STARTS.cumsum(axis=1, dtype=np.int32)
for _each in (depth_along, interpolate, point_at, triangle_normal, world_normal):
    inline(_each)


@inline
def _corner_rows(table: np.record, triangle: int) -> tuple[int, int, int]:
    if table.indices:
        a, b, c = triples_at(table.indices, table.triangle_count, int32)[triangle]
        return int64(a), int64(b), int64(c)
    return 3 * triangle, 3 * triangle + 1, 3 * triangle + 2


@inline
def _store_vectors(values: NDArray[np.floating], first: int, vectors: Vec3) -> None:
    """Eight rows of three, as three stretches of eight."""
    x, y, z = vectors
    store(span_of(values), 3 * first, _with_z_0(_xy_0(x, y), z))
    store(span_of(values), 3 * first + WIDTH, _with_z_1(_xy_1(x, y), z))
    store(span_of(values), 3 * first + 2 * WIDTH, _with_z_2(_xy_2(x, y), z))


@inline
def _store_along(
    records: HitRecords, ray: Ray, forward: Vec3, values: Array2[np.float64], first: int
) -> None:
    """Eight points, or if `values` has one column, depths."""
    t = load(span_of(records.t), first)
    if values.shape[1] == 1:
        store(span_of(values), first, select(t < inf, depth_along(forward, ray, t), inf))
    else:
        _store_vectors(values, first, point_at(ray, select(t < inf, t, nan)))


@Kernel
def fill_along_image(
    records: HitRecords, camera: CameraParams, forward: Vec3,
    ndc_x: NDArray[np.float64], ndc_y: NDArray[np.float64],
    values: Array2[np.float64], start: int, end: int,
) -> None:  # fmt: skip
    """Its rows are the image's, of WIDTH or more."""
    width = len(ndc_x)
    for row in range(start, end):
        y = splat(span_of(ndc_y)[row])
        for column in range(0, width, WIDTH):
            left = minimum(column, width - WIDTH)
            ray = view_to_world(camera, ndc_to_view(camera, load(span_of(ndc_x), left), y))
            _store_along(records, ray, forward, values, row * width + left)


@Kernel
def fill_along_rays(
    records: HitRecords, source: RaySource, forward: Vec3,
    values: Array2[np.float64], start: int, end: int,
) -> None:  # fmt: skip
    for row in range(start, end, WIDTH):
        first = minimum(row, len(values) - WIDTH)
        ray = read_rays(source, convert(lane_numbers(), int64) + first)
        _store_along(records, ray, forward, values, first)


@Kernel
def fill_barycentrics(
    records: HitRecords, values: Array2[np.float32], start: int, end: int
) -> None:
    for row in range(start, end, WIDTH):
        first = minimum(row, len(values) - WIDTH)
        hit = load(span_of(records.instance), first) >= 0
        u = select(hit, load(span_of(records.u), first), nan)
        v = select(hit, load(span_of(records.v), first), nan)
        store(span_of(values), 2 * first, _pairs_0(u, v))
        store(span_of(values), 2 * first + WIDTH, _pairs_1(u, v))


@Kernel
def fill_opacities(
    records: HitRecords, micromaps: Addresses, values: Array2[np.uint8], start: int, end: int
) -> None:
    for row in range(start, end):
        instance, state = span_of(records.instance)[row], uint8(OPAQUE)
        if instance >= 0:
            triangle = int64(span_of(records.triangle)[row])
            placement = placement_of(micromaps, first_row_of(micromaps, instance), triangle)
            u, v = span_of(records.u)[row], span_of(records.v)[row]
            state = opacity_at(micromaps, placement, u, v, True)
        span_of(values)[row] = state


@inline
def _of_triangle(table: np.record, triangle: Number) -> Number:
    return span_at(table.values, table.length, int32)[minimum(triangle, table.length - 1)]


@Kernel
def fill_by_triangle(
    records: HitRecords, tables: Tables, keys: NDArray[np.int32],
    values: Array2[np.int32], start: int, end: int,
) -> None:  # fmt: skip
    for row in range(start, end, WIDTH):
        first = minimum(row, len(values) - WIDTH)
        found = instances = load(span_of(records.instance), first)
        last = reduce_max(instances)
        if last >= 0:
            # A miss reads a neighbour's table, since scattered rays would defeat a branch.
            hit, triangles = instances >= 0, maximum(load(span_of(records.triangle), first), 0)
            instances = select(hit, instances, last)
            if any_of(instances != last):
                for index in range(WIDTH):
                    table = tables[span_of(keys)[lane(instances, index)]]
                    value = _of_triangle(table, int64(lane(triangles, index)))
                    found = select(lane_numbers() == index, value, found)
            else:
                found = _of_triangle(tables[span_of(keys)[last]], convert(triangles, int64))
            found = select(hit, found, -1)
        store(span_of(values), first, found)


@Kernel
def fill_interpolated(
    records: HitRecords, tables: Tables, keys: NDArray[np.int32],
    values: Array2[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    width, filled = values.shape[1], span_of(values)
    for place in range(start * width, end * width):
        filled[place] = nan
    for row in range(start, end):
        instance = span_of(records.instance)[row]
        if instance < 0 or not tables[span_of(keys)[instance]].values:
            continue
        table = tables[span_of(keys)[instance]]
        numbers = span_at(table.values, table.length, float32)
        a, b, c = _corner_rows(table, int64(span_of(records.triangle)[row]))
        u, v = float64(span_of(records.u)[row]), float64(span_of(records.v)[row])
        for column in range(width):
            filled[row * width + column] = interpolate(
                float64(numbers[a * width + column]),
                float64(numbers[b * width + column]),
                float64(numbers[c * width + column]),
                u,
                v,
            )


@inline
def _find_runs(
    records: HitRecords, base: int, stop: int, each_ray: bool, rows: Span, run_of: Span
) -> int:
    """Lists the first row of each run on one triangle, and each ray's run. Gives their number."""
    count, instances, triangles = 0, splat(int32(-2)), splat(int32(-2))
    for row in range(base, stop, WIDTH):
        first, before = minimum(row, len(records.t) - WIDTH), (instances, triangles)
        instances = load(span_of(records.instance), first)
        triangles = load(span_of(records.triangle), first)
        differs = instances != _preceding(before[0], instances)
        starts = movemask(differs | (triangles != _preceding(before[1], triangles)) | each_ray)
        store(rows, count, load(span_of(SET_BITS), WIDTH * starts) + (first - base))
        store(run_of, row - base, load(span_of(_STARTED), WIDTH * starts) + (count - 1))
        count += count_bits(starts)
    return count


@Kernel
def fill_normals(
    records: HitRecords, tables: Tables, keys: NDArray[np.int32],
    world_to_local: Array3[np.float64], smooth: bool,
    values: Array2[np.float32], start: int, end: int,
) -> None:  # fmt: skip
    """A run of rays that hit one triangle shares a flat normal, which is worked out once."""
    rows, run_of = stack_alloc(int32(0), ROOM), stack_alloc(int32(0), ROOM)
    instances, triangles = stack_alloc(int32(0), ROOM), span_of(records.triangle)
    nothing = (float32(nan), float32(nan), float32(nan))
    corners = stack_alloc((nothing, nothing, nothing), ROOM)
    xs, ys = stack_alloc(nothing[0], ROOM), stack_alloc(nothing[0], ROOM)
    zs = stack_alloc(nothing[0], ROOM)
    for base in range(start, end, BLOCK):
        stop = minimum(base + BLOCK, end)
        count = _find_runs(records, base, stop, smooth, rows, run_of)

        # Fetch their corners one by one, since each may be in another mesh.
        store(instances, count, splat(int32(-1)))
        for run in range(count):
            row = base + rows[run]
            instances[run] = instance = span_of(records.instance)[row]
            if instance >= 0 and tables[span_of(keys)[instance]].values:
                table = tables[span_of(keys)[instance]]
                vectors = triples_at(table.values, table.length // 3, float32)
                i, j, k = _corner_rows(table, int64(triangles[row]))
                corners[run] = vectors[i], vectors[j], vectors[k]
            else:
                corners[run] = nothing, nothing, nothing

        # Work out eight normals at once. A miss's NaN carries through.
        for first in range(0, count, WIDTH):
            fetched = corners[lane_numbers() + first]
            a, b, c = widen(fetched[0]), widen(fetched[1]), widen(fetched[2])
            if smooth:
                u = convert(load(span_of(records.u), base + rows[first]), float64)
                v = convert(load(span_of(records.v), base + rows[first]), float64)
                local = (
                    interpolate(a[0], b[0], c[0], u, v),
                    interpolate(a[1], b[1], c[1], u, v),
                    interpolate(a[2], b[2], c[2], u, v),
                )
            else:
                local = triangle_normal(a, b, c)
            some = load(instances, first)
            last = reduce_max(some)
            if any_of((some >= 0) & (some != last)):
                x, y, z = world_normal(matrices_of(world_to_local)[maximum(some, 0)], local)
            elif last >= 0:
                x, y, z = world_normal(matrices_of(world_to_local)[last], local)
            else:
                x, y, z = local  # the world may have no matrix at all
            store(xs, first, convert(x, float32))
            store(ys, first, convert(y, float32))
            store(zs, first, convert(z, float32))

        # Give each ray its run's. Eight rays have no more than eight runs, which are neighbours.
        for row in range(base, stop, WIDTH):
            first = int64(run_of[row - base])
            order = load(run_of, row - base) - first
            normals = (
                permute(load(xs, first), order),
                permute(load(ys, first), order),
                permute(load(zs, first), order),
            )
            _store_vectors(values, minimum(row, len(values) - WIDTH), normals)
