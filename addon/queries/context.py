"""What one call of a picker sees, and the searches through it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import dispatch
from ..core.cameras.camera import Camera
from ..core.cameras.view import View
from ..core.pipeline import Ray
from ..core.query import RAY_START, LineWidth, Query
from ..core.rays import MISS, HitRecord, HitRecords, Planes, Rays, clip_to
from ..results.hit import Hit, LazyHit
from ..results.hit_data import ManyHits
from ..results.hits import Hits
from ..results.layers import each_face_once
from ..scene.host import blender_host
from ..scene.visibility.filtered_scene import FilteredScene
from .alpha import AlphaTest

Mask = NDArray[np.bool_]


class QueryContext(NamedTuple):
    filtered: FilteredScene
    optional_view: View | None
    planes: Planes
    mask: Mask | None = None  # the instances that can be hit; None is all
    in_front: Mask | None = None  # those of them whose hits come before all others
    leave_surface: bool = False
    alpha: AlphaTest | None = None  # None where every surface is solid
    line_width: LineWidth = LineWidth()

    @property
    def view(self) -> View:
        if self.optional_view is None:
            raise ValueError("this picker has no view, so it can only cast rays")
        return self.optional_view

    def ray_through(self, x: float, y: float) -> Ray:
        return clip_to(self.view.camera.pixel_to_ray(x, y), self.planes)

    def hits_along(self, ray: Ray, camera: Camera | None, first_only: bool) -> list[Hit]:
        """One ray's faces, in order."""
        found = self.records_along(ray, first_only)
        hits = [LazyHit(self.filtered, ray, camera, record) for record in found]
        self.filtered.snapshot.map_base_faces([each.prototype for each in hits])
        return list(map(Hit, each_face_once(hits) if len(hits) > 1 else hits))

    def records_along(self, ray: Ray, first_only: bool) -> list[HitRecord]:
        found: list[HitRecord] = []
        for mask in self._masks():
            if not (found and first_only):
                query = Query(False, mask, None, self.leave_surface, self.line_width)
                if self.alpha:
                    found += self.alpha.hits_along(ray, first_only, query)
                else:
                    found += dispatch.hits_along(self.filtered.world, ray, first_only, query)
        return found

    def hits(self, rays: Rays, shape: tuple[int, ...]) -> Hits:
        return Hits(self.trace(rays), shape, self.trace)

    def trace(self, rays: Rays, after: HitRecords | None = None) -> ManyHits:
        """`closest_hits`, ready to give fields."""
        hits = ManyHits(self.filtered, rays, self.closest_hits(rays, after), blender_host())
        self.filtered.snapshot.map_base_faces(hits.prototypes.values())
        return hits

    def closest_hits(self, rays: Rays, after: HitRecords | None = None) -> HitRecords:
        if self.in_front is None:
            return self._search(rays, Query(False, self.mask, after, self.leave_surface))
        # A ray goes through all that is In Front, and then from its start through the rest.
        after_front = after_rest = None
        if after is not None:
            is_front = (after.instance >= 0) & self.in_front[after.instance]
            after_front = self._where(is_front, after, MISS)
            after_rest = self._where(is_front, RAY_START, after)
        front_mask, rest_mask = self._masks()
        front = self._search(rays, Query(mask=front_mask, after=after_front))
        rest = self._search(rays, Query(mask=rest_mask, after=after_rest))
        return self._where(front.instance >= 0, front, rest)

    def occluded(self, rays: Rays) -> Mask:
        return self._search(rays, Query(True, self.mask, None, self.leave_surface)).instance >= 0

    def _search(self, rays: Rays, query: Query) -> HitRecords:
        query = query._replace(line_width=self.line_width)
        if self.alpha:
            return self.alpha.closest_hits(rays, query)
        return dispatch.closest_hits(self.filtered.world, rays, blender_host, query)

    def _masks(self) -> tuple[Mask | None, ...]:
        if self.in_front is None:
            return (self.mask,)
        return self.in_front, ~self.in_front if self.mask is None else self.mask & ~self.in_front

    def _where(self, condition: Mask, if_true: Any, if_false: Any) -> HitRecords:
        columns = [np.where(condition, if_true[i], if_false[i]) for i in range(len(MISS))]
        return HitRecords.of(columns, len(self.filtered.world))
