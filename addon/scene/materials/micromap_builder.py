"""Classifies small cells of UV space as clear or opaque, by bounding alpha over each."""

from collections.abc import Hashable
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...core.micromaps import CELL_OVERLAP, CLEAR, NO_ROWS, OPAQUE, UNKNOWN, Micromaps
from . import mesh_values
from .color import srgb_to_linear
from .images import FIRST_TILE, ImageUse
from .intervals import Interval, UnboundedError, as_interval, call_on_intervals, divide
from .material_table import Indices, MaterialTable
from .mesh_values import MeshValues
from .program import Program
from .query_data import QueryData
from .texture import Texture

COARSEST, FINEST, SPLIT = 32, 2048, 4  # cells along a grid's side, and along a refined cell's
MOST_GRIDS = 16
MOST_TRIANGLES = MOST_CELLS = 1 << 20  # past these, the making costs more than it saves
SLACK = 2.0**-18  # relative; well above the rounding of an interpolation in float32
OVERLAP = CELL_OVERLAP / FINEST  # of a grid's side

Ranges = dict[MeshValues, list[Interval]]  # an Interval for each component

# Kept for the next image, with all that they were made from.
_LAST_MADE: WeakKeyDictionary[MaterialTable, tuple[Any, Micromaps]] = WeakKeyDictionary()


def build_micromaps(data: QueryData, numbers: list[int], threshold: float) -> Micromaps | None:
    """For these see-through materials. None if they cover nothing, or too much."""
    filtered, materials = data.filtered, data.filtered.table.materials
    alphas = {number: materials.see_through[number][1] for number in numbers}
    bounded = ((number, found) for number, a in alphas.items() if (found := _inputs_of(a, data)))
    inputs = dict(islice(bounded, MOST_GRIDS))
    clear = materials.clear(threshold)
    having = materials.instances_with([*inputs, *clear]) & ~materials.instances_all_of(clear)
    chosen = np.flatnonzero(having & ~filtered.table.is_swept)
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
        if total > MOST_TRIANGLES:
            return None
        starts[index] = 1 + parts[part][0]
    if not total:
        return None

    sources = parts, inputs, threshold, data.view is None
    if materials not in _LAST_MADE or _LAST_MADE[materials][0] != sources:
        first, counts, instances = np.array(list(parts.values()), np.int32).T
        triangles = np.arange(total, dtype=np.int32) - first.repeat(counts)
        data.expect(prototypes)
        micromaps = _build(data, inputs, instances.repeat(counts), triangles, threshold)
        _LAST_MADE[materials] = sources, micromaps
    return _LAST_MADE[materials][1]._replace(first_rows=starts[filtered.prototype_index])


class _Inputs(NamedTuple):
    """A program, and what it reads."""

    program: Program
    uv_map: MeshValues  # the grid's axes
    mesh_values: list[MeshValues]
    textures: list[Texture]


def _build(
    data: QueryData,
    inputs: dict[int, _Inputs],
    instances: Indices,
    triangles: Indices,
    threshold: float,
) -> Micromaps:
    """With a row for each of these triangles, and as yet no instances."""
    materials = data.filtered.table.materials
    numbers = materials.numbers(instances, lambda: data.slots(instances, triangles))

    # The first row of cells starts with one of each state, for triangles that are all alike.
    grids = [np.resize(np.array([UNKNOWN, CLEAR, OPAQUE], np.uint8), (1, FINEST))]
    placements = np.zeros((1 + len(triangles), 2, 3), np.float32)
    placements[1:][numbers < 0, 0, 0] = OPAQUE
    placements[1:][np.isin(numbers, materials.clear(threshold)), 0, 0] = CLEAR

    for number, (program, uv_map, wanted, _) in inputs.items():
        rows = np.flatnonzero(numbers == number)
        tables = {each: data.at_corners(each, instances[rows], triangles[rows]) for each in wanted}
        if not len(rows) or not np.isfinite(tables[uv_map]).all():
            continue
        ranges = {each: _range_of(table) for each, table in tables.items()}
        low, high = np.array(ranges[uv_map], np.float64).T
        # With half a cell to spare on each side, no rounding leaves the grid.
        side = np.maximum(high - low, 1e-6) * FINEST / (FINEST - 1)
        corner = low - side / FINEST / 2
        places = (tables[uv_map] - corner) * (FINEST / side) + (0, sum(map(len, grids)))
        places[:, 1:] -= places[:, :1]
        placements[1 + rows] = places.transpose(0, 2, 1)
        cells = _Cells(program, data, ranges, uv_map, corner, side)
        grids.append(cells.classify(threshold, MOST_CELLS // len(inputs)))
    return Micromaps(triangles[:0], placements, np.concatenate(grids))


def _range_of(table: NDArray[Any]) -> list[Interval]:
    ends = [(each.min(), each.max()) for each in table.T]
    return [Interval(a - (slack := SLACK * (abs(a) + abs(b))), b + slack) for a, b in ends]


class _Cells(NamedTuple):
    """One material's grid, which covers `side` from `corner` on its UV map."""

    program: Program
    data: QueryData
    ranges: Ranges
    uv_map: MeshValues
    corner: NDArray[np.float64]
    side: NDArray[np.float64]

    def classify(self, threshold: float, budget: int) -> NDArray[np.uint8]:
        """Coarse cells first, and then the parts of those that stay unknown."""
        states = np.full((COARSEST, COARSEST), UNKNOWN, np.uint8)
        while True:
            y, x = np.nonzero(states == UNKNOWN)
            if 0 < len(x) <= budget:
                low, high = self._alpha_bounds(x, y, len(states))
                states[y, x] = np.select(
                    [high < threshold, low >= threshold], [CLEAR, OPAQUE], UNKNOWN
                )
            if len(states) == FINEST:
                return states
            states = states.repeat(SPLIT, 0).repeat(SPLIT, 1)

    def _alpha_bounds(self, x: Any, y: Any, count: int) -> Interval:
        uv = []
        for index, corner, side in zip((x, y), self.corner, self.side, strict=True):
            reach = side * (0.5 / count + OVERLAP) + SLACK * (abs(corner) + side)
            centre = corner + side * (index + 0.5) / count
            uv.append(
                Interval((centre - reach).astype(np.float32), (centre + reach).astype(np.float32))
            )
        bounds = _Bounds(self.data, self.ranges | {self.uv_map: uv})
        return self.program.run(bounds, call_on_intervals)


class _Bounds:
    """Takes the place of ShadingPoints, and answers with Intervals. It notes what it is asked."""

    def __init__(self, data: QueryData, ranges: Ranges) -> None:
        self._data, self.ranges = data, ranges
        self.textures: list[Texture] = []

    def __getattr__(self, name: str) -> Any:
        raise UnboundedError  # whatever depends on the ray or the instance

    def is_camera_ray(self) -> Interval:
        return as_interval(np.float32(self._data.view is not None))

    def interpolated(self, kind: str, name: str = "") -> list[Interval]:
        wanted, nothing = getattr(mesh_values, kind)(name), as_interval(np.empty(0, np.float32))
        if not isinstance(wanted, mesh_values.UvMap | mesh_values.Attribute | mesh_values.Color):
            raise UnboundedError
        return self.ranges.setdefault(wanted, [nothing] * len(wanted.missing))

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


def _inputs_of(alpha: float | Program, data: QueryData) -> _Inputs | None:
    """As a run on no cells shows them. None unless it follows a UV map and can be bounded."""
    if not isinstance(alpha, Program):
        return None
    bounds = _Bounds(data, {})
    try:
        alpha.run(bounds, call_on_intervals)
    except UnboundedError:
        return None
    uv_map = next((each for each in bounds.ranges if isinstance(each, mesh_values.UvMap)), None)
    return _Inputs(alpha, uv_map, list(bounds.ranges), bounds.textures) if uv_map else None
