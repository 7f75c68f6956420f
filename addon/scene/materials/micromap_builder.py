"""Classifies small cells of triangles as clear or opaque, by bounding alpha over each."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...core.micromaps import CLEAR, NO_ROWS, OPAQUE, UNKNOWN, Micromaps
from ...core.surface import interpolate
from . import mesh_values
from .color import srgb_to_linear
from .images import FIRST_TILE, ImageUse
from .intervals import Interval, UnboundedError, as_interval, call_on_intervals, divide
from .material_table import MaterialTable
from .mesh_values import MeshValues
from .program import Program
from .query_data import QueryData
from .texture import Texture

LEAST_RESOLUTION, MOST_RESOLUTION = 8, 256
SLACK = 2.0**-18  # relative; well above the rounding of an interpolation in float32
STATES = UNKNOWN, CLEAR, OPAQUE

Indices = NDArray[np.int32]
Corners = dict[MeshValues, NDArray[Any]]  # each indexed [triangle, corner, component]


# Kept for the next image, with all that they were made from.
_LAST_MADE: WeakKeyDictionary[MaterialTable, tuple[Any, Micromaps | None]] = WeakKeyDictionary()


def build_micromaps(
    data: QueryData, numbers: list[int], threshold: float, budget: int
) -> Micromaps | None:
    """For these see-through materials. None if that takes more triangles or cells than `budget`."""
    filtered, materials = data.filtered, data.filtered.table.materials
    alphas = {number: materials.see_through[number][1] for number in numbers}
    inputs = {number: found for number, a in alphas.items() if (found := _inputs_of(a, data))}
    clear = materials.clear(threshold)
    having = materials.instances_with([*inputs, *clear]) & ~materials.instances_all_of(clear)
    chosen = np.flatnonzero(having)
    indices, firsts = np.unique(filtered.prototype_index[chosen], return_index=True)
    prototypes = {index: filtered.prototypes[index] for index in indices.tolist()}

    # One instance stands for all that share its mesh and its materials.
    starts = np.full(len(filtered.prototypes), NO_ROWS, np.int32)
    parts: dict[Hashable, tuple[int, int, int]] = {}
    total = 0
    for (index, each), instance in zip(prototypes.items(), chosen[firsts].tolist(), strict=True):
        part, count = (each.mesh, each.materials), len(each.mesh.faces)
        if part not in parts:
            parts[part], total = (total, count, instance), total + count
        if total > budget:
            return None
        starts[index] = 1 + parts[part][0]
    if not total:
        return None

    sources = parts, inputs, threshold, budget, data.view is None
    made_from, micromaps = _LAST_MADE.get(materials, (None, None))
    if made_from != sources:
        first, counts, instances = np.array(list(parts.values()), np.int32).T
        triangles = np.arange(total, dtype=np.int32) - first.repeat(counts)
        data.expect(prototypes)
        micromaps = _build(data, inputs, instances.repeat(counts), triangles, threshold, budget)
        _LAST_MADE[materials] = sources, micromaps
    return micromaps and micromaps._replace(first_rows=starts[filtered.prototype_index])


class _Inputs(NamedTuple):
    """A program, and what it reads."""

    program: Program
    mesh_values: list[MeshValues]
    textures: list[Texture]


def _build(
    data: QueryData,
    inputs: dict[int, _Inputs],
    instances: Indices,
    triangles: Indices,
    threshold: float,
    budget: int,
) -> Micromaps | None:
    """With a row for each of these triangles, and as yet no instances."""
    materials = data.filtered.table.materials
    numbers = materials.numbers(instances, lambda: data.slots(instances, triangles))

    # The first grids are each of one state, and have its number.
    grids, grid_count = np.full(1 + len(triangles), UNKNOWN, np.int32), len(STATES)
    grids[1:][numbers < 0] = OPAQUE
    grids[1:][np.isin(numbers, materials.clear(threshold))] = CLEAR

    # Cards mostly repeat a few places on their image, and those that do share a grid.
    distinct: list[tuple[Program, Corners]] = []
    for number, (program, wanted, _) in inputs.items():
        if len(rows := np.flatnonzero(numbers == number)):
            tables = [data.at_corners(each, instances[rows], triangles[rows]) for each in wanted]
            kept, places = _distinct_rows(np.concatenate(tables, axis=2))
            distinct.append((program, {w: t[kept] for w, t in zip(wanted, tables, strict=True)}))
            grids[1 + rows], grid_count = grid_count + places, grid_count + len(kept)

    size = min(math.isqrt(budget // grid_count), MOST_RESOLUTION)
    if size < LEAST_RESOLUTION:
        return None
    cells = [np.full((1, size, size), state, np.uint8) for state in STATES]
    cells += [_classify(program, data, corners, size, threshold) for program, corners in distinct]
    return Micromaps(grids[:0], grids * size**2, np.concatenate(cells).ravel(), size)


class _CellBounds:
    """Takes the place of ShadingPoints, and answers with an Interval for each cell."""

    def __init__(self, data: QueryData, corners: Corners, u: Any, v: Any, size: float) -> None:
        """`u` and `v` are the cells' centres."""
        self._data, self._u, self._v, self._size = data, u, v, size
        self.corners = corners
        self.textures: list[Texture] = []

    def __getattr__(self, name: str) -> Any:
        raise UnboundedError  # whatever depends on the ray or the instance

    def is_camera_ray(self) -> Interval:
        return as_interval(np.float32(self._data.view is not None))

    def uv(self, name: str = "") -> list[Interval]:
        return [*self._interpolated(mesh_values.UvMap(name)), as_interval(np.float32(0))]

    def attribute(self, name: str) -> list[Interval]:
        return self._interpolated(mesh_values.Attribute(name))

    def color(self, name: str) -> list[Interval]:
        return self._interpolated(mesh_values.Color(name))

    def sample(
        self, use: ImageUse, u: Any, v: Any, filtering: tuple[str, str], straight: bool, _node: str
    ) -> list[Interval]:
        if use.tiled or isinstance(texture := self._data.texture(use, FIRST_TILE), str):
            raise UnboundedError
        self.textures.append(texture)
        ends = np.broadcast_arrays(*np.atleast_1d(*as_interval(u), *as_interval(v)))
        low, high = texture.bounds(ends[:2], ends[2:], *filtering)
        channels = list(map(Interval, low - SLACK * abs(low), high + SLACK * abs(high)))
        if len(channels) == 4 and straight:
            channels = [divide(each, channels[3]) for each in channels]
        if texture.is_srgb:
            channels = [Interval._make(map(srgb_to_linear, each)) for each in channels]
        return channels

    def _interpolated(self, wanted: MeshValues) -> list[Interval]:
        nothing = np.empty((0, 3, len(wanted.missing)), np.float32)
        intervals = []
        for a, b, c in self.corners.setdefault(wanted, nothing).T[..., None]:
            centre = interpolate(a, b, c, self._u, self._v)
            reach = (abs(b - a) + abs(c - a)) * (self._size / 2)
            reach += SLACK * (abs(a) + abs(b) + abs(c))
            intervals.append(Interval((centre - reach).ravel(), (centre + reach).ravel()))
        return intervals


def _inputs_of(alpha: float | Program, data: QueryData) -> _Inputs | None:
    """As a run on no cells shows them. None unless it varies over a mesh and can be bounded."""
    if not isinstance(alpha, Program):
        return None
    nowhere = np.empty(0, np.float32)
    cells = _CellBounds(data, {}, nowhere, nowhere, 1.0)
    try:
        alpha.run(cells, call_on_intervals)
    except UnboundedError:
        return None
    return _Inputs(alpha, list(cells.corners), cells.textures) if cells.corners else None


def _distinct_rows(table: NDArray[Any]) -> tuple[NDArray[np.intp], Indices]:
    """One row of each kind, and each row's kind. A dict is quicker than sorting rows."""
    rows = np.ascontiguousarray(table).reshape(len(table), -1).view(f"V{table[0].nbytes}").ravel()
    kinds: dict[bytes, int] = {}
    places = np.array([kinds.setdefault(each, len(kinds)) for each in rows.tolist()], np.int32)
    kept = np.empty(len(kinds), np.intp)
    kept[places] = np.arange(len(places))
    return kept, places


def _classify(
    program: Program, data: QueryData, corners: Corners, resolution: int, threshold: float
) -> NDArray[np.uint8]:
    row, column = np.nonzero(np.add.outer(*[np.arange(resolution)] * 2) < resolution)
    u, v = (((each + 0.5) / resolution).astype(np.float32) for each in (column, row))
    low, high = program.run(_CellBounds(data, corners, u, v, 1 / resolution), call_on_intervals)
    states = np.select([high < threshold, low >= threshold], [CLEAR, OPAQUE], UNKNOWN)
    grids = np.full((len(states) // len(u), resolution, resolution), UNKNOWN, np.uint8)
    grids[:, row, column] = states.reshape(len(grids), -1)
    return grids
