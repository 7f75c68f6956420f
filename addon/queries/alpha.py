"""Lets rays through surfaces whose alpha is below a threshold.

The searches know nothing of materials. Alpha is evaluated at their hits, and the rays that pass
are searched again from after that hit. In a large batch, micromaps spare most rays both.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core import dispatch
from ..core.cameras.view import View
from ..core.gather import gather_for
from ..core.gather.numpy_gather import CHUNK, in_threads
from ..core.micromaps import OPAQUE, Micromaps
from ..core.pipeline import Ray
from ..core.query import Query
from ..core.rays import COLUMN_TYPES, HitRecord, HitRecords, Rays
from ..scene.host import blender_host, thread_count
from ..scene.materials.material import MaterialCopy
from ..scene.materials.micromap_builder import build_micromaps
from ..scene.materials.program import Program
from ..scene.materials.query_data import NotLoadedError, QueryData
from ..scene.materials.shading_points import ShadingPoints
from ..scene.visibility.filtered_scene import FilteredScene

MANY_RAYS = 1 << 16  # for so many, micromaps repay their making
TRIAL_RAYS = 2048

_warned: set[tuple[int, str]] = set()  # of which material, by its session_uid, and node


class AlphaTest:
    """Stands in for `dispatch` in one query, and in whatever follows on from its result."""

    def __init__(self, filtered: FilteredScene, threshold: float, view: View | None) -> None:
        self._filtered, self._threshold = filtered, float(np.float32(threshold))
        self._data = QueryData(filtered, view)
        self._materials = filtered.table.materials
        clear = self._materials.clear(self._threshold)
        self._not_clear = ~self._materials.instances_all_of(clear) if clear else None
        self._met: set[int] = set()  # the numbers of the materials that were hit
        self._problems: dict[MaterialCopy, tuple[str, str]] = {}

    @classmethod
    def of(
        cls, filtered: FilteredScene, threshold: float | None, view: View | None
    ) -> "AlphaTest | None":
        """None if every surface stops every ray. Without a view, rays are not camera rays."""
        materials = filtered.table.materials
        if not materials.see_through:
            return None
        if threshold is None:
            shown = filtered.table.shading.shows_alpha
            threshold = bpy.context.view_layer.pass_alpha_threshold if shown else 0.0
        return cls(filtered, threshold, view) if threshold > materials.least_alpha else None

    def closest_hits(self, rays: Rays, query: Query) -> HitRecords:
        world, query = self._filtered.world, self._narrowed(query)
        if len(rays) >= MANY_RAYS and (micromaps := self._prepare_for(rays, query)):
            world = world.with_micromaps(micromaps)
        found = last = dispatch.closest_hits(world, rays, blender_host, query)
        rows = None
        while len(passed := self._passing(rays, last, world.micromaps)):
            rays, rows = rays.subset(passed), passed if rows is None else rows[passed]
            query = query._replace(after=last.subset(passed))
            last = dispatch.closest_hits(world, rays, blender_host, query)
            for column, values in zip(found.columns, last.columns, strict=True):
                column[rows] = values
        self._warn()
        return found if rows is None else HitRecords.of(found.columns, len(world))

    def hits_along(self, ray: Ray, first_only: bool, query: Query) -> list[HitRecord]:
        world, query = self._filtered.world, self._narrowed(query)
        while found := dispatch.hits_along(world, ray, first_only, query, blender_host):
            passes = self._passes_along(ray, found)
            if not (first_only and passes[0]):
                found = [hit for hit, passed in zip(found, passes, strict=True) if not passed]
                break
            query = query._replace(after=found[0])
        self._warn()
        return found

    def _passes_along(self, ray: Ray, found: list[HitRecord]) -> list[bool]:
        filtered, may_pass = self._filtered, self._materials.may_pass
        indices = {
            filtered.prototype_index.item(hit.instance) for hit in found if may_pass[hit.instance]
        }
        if not indices:
            return [False] * len(found)
        self._data.expect({index: filtered.prototypes[index] for index in indices})
        hits = HitRecord._make(map(np.array, zip(*found, strict=True), COLUMN_TYPES))
        return self._passes(hits, np.arange(len(found)), lambda _: ray).tolist()

    def _narrowed(self, query: Query) -> Query:
        """Only the closest hit can be resumed from. What is clear all over need not be hit."""
        mask = query.mask
        if self._not_clear is not None:
            mask = self._not_clear if mask is None else mask & self._not_clear
        return query._replace(any_hit=False, mask=mask, only_identity=False)

    def _prepare_for(self, rays: Rays, query: Query) -> Micromaps | None:
        """A few of the rays show which materials matter, and load what those need."""
        rows = np.arange(0, len(rays), len(rays) // TRIAL_RAYS | 1)
        self.closest_hits(rays.subset(rows), query.subset(rows))
        return build_micromaps(self._data, sorted(self._met), self._threshold)

    def _passing(
        self, rays: Rays, records: HitRecords, micromaps: Micromaps | None
    ) -> NDArray[np.intp]:
        """The rows whose hit lets the ray through."""
        candidates = records.instance_was_hit & self._materials.may_pass
        if not candidates.any():
            return np.empty(0, np.intp)
        self._data.expect(self._filtered.prototypes_among(candidates))
        hits, threads = HitRecord._make(records.columns), thread_count()

        def passing(rows: NDArray[np.intp]) -> NDArray[np.intp] | None:
            try:
                return rows[self._passes(hits, rows, rays.take)]
            except NotLoadedError:
                return None

        if micromaps:
            in_doubt = gather_for(rays, records, blender_host()).opacities(micromaps) != OPAQUE
        else:
            in_doubt = records.instance >= 0
        rows = np.flatnonzero(in_doubt)
        rows = rows[candidates.take(records.instance.take(rows))]
        chunks = np.array_split(rows, len(rows) // CHUNK + 1)
        passed: list[Any] = [None] * len(chunks)
        # This thread goes first, and loads from Blender what a worker has found missing.
        while waiting := [index for index, each in enumerate(passed) if each is None]:
            first, *others = (chunks[index] for index in waiting)
            results = [passing(first), *in_threads(passing, others, threads)]
            for index, result in zip(waiting, results, strict=True):
                passed[index] = result
        return np.concatenate(passed)

    def _passes(
        self, hits: Any, rows: NDArray[np.intp], rays_at: Callable[[Any], Ray]
    ) -> NDArray[np.bool_]:
        """For these rows of `hits`, which has an array in each field."""
        instances = hits.instance[rows]
        numbers = self._materials.numbers(
            instances, lambda: self._data.slots(instances, hits.triangle[rows])
        )
        passes = np.zeros(len(rows), bool)
        for number in np.flatnonzero(np.bincount(numbers + 1)[1:]).tolist():
            material, alpha = self._materials.see_through[number]
            self._met.add(number)
            group = np.flatnonzero(numbers == number)
            if not isinstance(alpha, Program):
                passes[group] = alpha < self._threshold
                continue
            own = rows[group]
            own_hits = HitRecord._make(column[own] for column in hits)
            points = ShadingPoints(self._data, own_hits, partial(rays_at, own))
            passes[group] = (alpha.run(points) < self._threshold) & ~points.unknown
            if points.problem:
                self._problems.setdefault(material, points.problem)
        return passes

    def _warn(self) -> None:
        while self._problems:
            material, (node, why) = self._problems.popitem()
            if (material.session_uid, node) not in _warned:
                _warned.add((material.session_uid, node))
                solid = f"material {material.name!r} is taken as solid"
                warnings.warn(f"{solid}: its alpha depends on {node}, {why}", stacklevel=1)
