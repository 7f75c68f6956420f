"""What one call of a picker sees, and the searches through it."""

from typing import Any, NamedTuple

import numpy as np

from ..core import dispatch
from ..core.cameras.camera import Camera
from ..core.cameras.view import View
from ..core.pipeline import Ray
from ..core.query import RAY_START, Query
from ..core.rays import MISS, HitRecord, HitRecords, ImageRays, Planes, Rays, clip_to
from ..results.hit import Hit, LazyHit
from ..results.hit_data import ManyHits
from ..results.hits import Hits
from ..results.layers import each_face_once
from ..scene.host import blender_host
from ..scene.visibility.filtered_scene import FilteredScene
from ..scene.visibility.instance_table import Mask
from .alpha import AlphaTest


class QueryContext(NamedTuple):
    filtered: FilteredScene
    optional_view: View | None
    planes: Planes
    query: Query
    in_front: Mask | None  # the instances of the query's mask whose hits come before all others
    alpha: AlphaTest | None  # None where every surface is solid

    @property
    def view(self) -> View:
        if self.optional_view is None:
            raise ValueError("this picker has no view, so it can only cast rays")
        return self.optional_view

    def ray_through(self, x: float, y: float) -> Ray:
        return clip_to(self.view.camera.pixel_to_ray(x, y), self.planes)

    def first_hit(self, ray: Ray, camera: Camera | None) -> Hit | None:
        for record in self.records_along(ray, True):
            prototype = self.filtered.prototype_of(record.instance)
            if prototype.renumbered:
                self.filtered.snapshot.map_base_faces([prototype])
            return Hit(LazyHit(self.filtered, prototype, ray, camera, record))
        return None

    def all_hits(self, ray: Ray, camera: Camera | None) -> list[Hit]:
        """One ray's faces, in order."""
        records = self.records_along(ray, False)
        prototypes = [self.filtered.prototype_of(each.instance) for each in records]
        self.filtered.snapshot.map_base_faces(prototypes)
        pairs = zip(prototypes, records, strict=True)
        hits = (LazyHit(self.filtered, prototype, ray, camera, each) for prototype, each in pairs)
        return list(map(Hit, each_face_once(hits)))

    def records_along(self, ray: Ray, first_only: bool) -> list[HitRecord]:
        if self.in_front is not None:
            front, rest = self._front_and_rest(self.in_front)
            found = front.records_along(ray, first_only)
            return found if found and first_only else found + rest.records_along(ray, first_only)
        if self.alpha:
            return self.alpha.hits_along(ray, first_only, self.query)
        return dispatch.hits_along(self.filtered.world, ray, first_only, self.query, blender_host)

    def hits(self, rays: Rays, shape: tuple[int, ...]) -> Hits:
        return Hits(self.trace(rays), shape, self.trace)

    def image(self, corner: tuple[int, int], size: tuple[int, int]) -> Hits:
        return self.hits(ImageRays(self.view.camera, corner, size, self.planes), size[::-1])

    def trace(self, rays: Rays, after: HitRecords | None = None) -> ManyHits:
        """`closest_hits`, ready to give fields."""
        hits = ManyHits(self.filtered, rays, self.closest_hits(rays, after), blender_host())
        self.filtered.snapshot.map_base_faces(hits.prototypes.values())
        return hits

    def closest_hits(self, rays: Rays, after: HitRecords | None = None) -> HitRecords:
        if self.in_front is None:
            return self._search(rays, self.query._replace(after=after))
        # A ray goes through all that is In Front, and then from its start through the rest.
        after_front = after_rest = None
        if after is not None:
            is_front = (after.instance >= 0) & self.in_front[after.instance]
            after_front = self._where(is_front, after, MISS)
            after_rest = self._where(is_front, RAY_START, after)
        of_front, of_rest = self._front_and_rest(self.in_front)
        front = of_front.closest_hits(rays, after_front)
        rest = of_rest.closest_hits(rays, after_rest)
        return self._where(front.instance >= 0, front, rest)

    def occluded(self, rays: Rays) -> Mask:
        return self._search(rays, self.query._replace(any_hit=True)).instance >= 0

    def _search(self, rays: Rays, query: Query) -> HitRecords:
        if self.alpha:
            return self.alpha.closest_hits(rays, query)
        return dispatch.closest_hits(self.filtered.world, rays, blender_host, query)

    def _front_and_rest(self, in_front: Mask) -> list["QueryContext"]:
        rest = ~in_front if self.query.mask is None else self.query.mask & ~in_front
        queries = (self.query._replace(mask=mask) for mask in (in_front, rest))
        return [self._replace(query=query, in_front=None) for query in queries]

    def _where(self, condition: Mask, if_true: Any, if_false: Any) -> HitRecords:
        columns = [np.where(condition, if_true[i], if_false[i]) for i in range(len(MISS))]
        return HitRecords.of(columns, len(self.filtered.world))
