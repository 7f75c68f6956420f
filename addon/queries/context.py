"""A filtered seen from one view at one moment, and the searches on it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core import dispatch
from ..core.cameras.camera import Camera
from ..core.cameras.view import View
from ..core.gather import Gather
from ..core.pipeline import Ray
from ..core.rays import HitRecord, HitRecords, Planes, Rays, WorldRays, clip_to
from ..results.hit import Hit, LazyHit
from ..results.hit_data import ManyHits
from ..results.hits import Hits
from ..scene.host import blender_host, thread_count
from ..scene.snapshot.prototypes import Prototype
from ..scene.snapshot.read import map_base_faces
from ..scene.visibility.filtered_scene import FilteredScene

SAME_DISTANCE = 1e-9  # relative; neighbouring triangles round a shared point differently


class QueryContext(NamedTuple):
    filtered: FilteredScene
    optional_view: View | None
    planes: Planes

    @property
    def view(self) -> View:
        if self.optional_view is None:
            raise ValueError("this picker has no view, so it can only cast rays")
        return self.optional_view

    def ray_through(self, x: float, y: float) -> Ray:
        return clip_to(self.view.camera.pixel_to_ray(x, y), self.planes)

    def hits_along(self, ray: Ray, camera: Camera | None, first_only: bool) -> list[Hit]:
        """Nearest first, but for a pixel's ray, objects drawn In Front come before the rest."""
        filtered = self.filtered
        found: list[HitRecord] = []
        if camera is not None and filtered.front_world is not None:
            found = dispatch.hits_along(filtered.front_world, ray, first_only)
        if not (found and first_only):
            found += dispatch.hits_along(filtered.world, ray, first_only)
        trace([filtered.prototype_of(record.instance) for record in found])
        if len(found) > 1:
            found = _each_face_once(filtered, found)
        return [Hit(LazyHit(filtered, ray, camera, record)) for record in found]

    def hits(self, rays: Rays, shape: tuple[int, ...]) -> Hits:
        records = self.closest_hits(rays)
        trace(self.filtered.prototypes_among(records.instance_was_hit).values())
        return Hits(ManyHits(self.filtered, Gather(rays, records, thread_count())), shape)

    def closest_hits(self, rays: Rays) -> HitRecords:
        behind = dispatch.closest_hits(self.filtered.world, rays, blender_host)
        if isinstance(rays, WorldRays) or self.filtered.front_world is None:
            return behind
        front = dispatch.closest_hits(self.filtered.front_world, rays, blender_host)
        covered = front.instance >= 0
        columns = [np.where(covered, front[i], behind[i]) for i in range(len(front) - 1)]
        instance = columns[1]
        instance_was_hit = (
            np.bincount(instance[instance >= 0], minlength=len(self.filtered.world)) > 0
        )
        return HitRecords._make([*columns, instance_was_hit])


def trace(prototypes: Iterable[Prototype]) -> None:
    """Find the base faces of prototypes that were hit, while their depsgraph is still current."""
    if untraced := [prototype for prototype in prototypes if prototype.needs_face_map]:
        map_base_faces(untraced)


def _each_face_once(filtered: FilteredScene, found: list[HitRecord]) -> list[HitRecord]:
    """A ray through an edge or a vertex meets several triangles of one face."""
    kept = []
    evaluated_faces: set[tuple[int, int]] = set()
    last_met: dict[tuple[int, int], float] = {}  # a base face can recur, as under Array
    for record in found:
        t, instance, triangle = record[:3]
        prototype = filtered.prototype_of(instance)
        evaluated = instance, prototype.mesh.faces.item(triangle)
        base = instance, prototype.base_faces.item(triangle)
        again = math.isclose(t, last_met.get(base, math.nan), rel_tol=SAME_DISTANCE)
        if evaluated not in evaluated_faces and not (again and base[1] >= 0):
            kept.append(record)
        evaluated_faces.add(evaluated)
        last_met[base] = t
    return kept
