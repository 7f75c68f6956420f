"""A stage seen from one view at one moment, and the searches on it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core import search
from ..core.pipeline import Lens, Ray, pixel_to_world
from ..core.rays import Crossing, Crossings, Planes, Rays, WorldRays, clip_to
from ..core.view import View
from .hit import Hit
from .hits import Hits
from .host import blender_host
from .parts import Part
from .reading import trace_base_faces
from .stage import Stage

SAME_DISTANCE = 1e-9  # relative; neighbouring triangles round a shared point differently


class Sight(NamedTuple):
    stage: Stage
    optional_view: View | None
    planes: Planes

    @property
    def view(self) -> View:
        if self.optional_view is None:
            raise ValueError("this picker has no view, so it can only cast rays")
        return self.optional_view

    def ray_through(self, x: float, y: float) -> Ray:
        return clip_to(pixel_to_world(self.view.lens, x, y), self.planes)

    def hits_along(self, ray: Ray, lens: Lens | None, first_only: bool) -> list[Hit]:
        """Nearest first, but for a pixel's ray, objects drawn In Front come before the rest."""
        stage = self.stage
        found: list[Crossing] = []
        if lens is not None and stage.front_world is not None:
            found = search.crossings(stage.front_world, ray, first_only)
        if not (found and first_only):
            found += search.crossings(stage.world, ray, first_only)
        trace([stage.part_of(crossing.instance) for crossing in found])
        if len(found) > 1:
            found = _each_face_once(stage, found)
        return [Hit.at(stage, ray, lens, crossing) for crossing in found]

    def hits(self, rays: Rays, shape: tuple[int, ...]) -> Hits:
        crossings = self.nearest(rays)
        trace(self.stage.parts_among(crossings.touched).values())
        return Hits(self.stage, rays, crossings, shape)

    def nearest(self, rays: Rays) -> Crossings:
        behind = search.nearest(self.stage.world, rays, blender_host)
        if isinstance(rays, WorldRays) or self.stage.front_world is None:
            return behind
        front = search.nearest(self.stage.front_world, rays, blender_host)
        covered = front.instance >= 0
        t, instance, triangle = (np.where(covered, front[i], behind[i]) for i in range(3))
        touched = np.bincount(instance[instance >= 0], minlength=len(self.stage.world)) > 0
        return Crossings(t, instance, triangle, touched)


def trace(parts: Iterable[Part]) -> None:
    """Find the base faces of parts that were hit, while their depsgraph is still current."""
    if untraced := [part for part in parts if part.needs_tracing]:
        trace_base_faces(untraced)


def _each_face_once(stage: Stage, found: list[Crossing]) -> list[Crossing]:
    """A ray through an edge or a vertex meets several triangles of one face."""
    kept = []
    evaluated_faces: set[tuple[int, int]] = set()
    last_met: dict[tuple[int, int], float] = {}  # a base face can recur, as under Array
    for crossing in found:
        t, instance, triangle = crossing
        part = stage.part_of(instance)
        evaluated = instance, part.mesh.faces.item(triangle)
        base = instance, part.base_faces.item(triangle)
        again = math.isclose(t, last_met.get(base, math.nan), rel_tol=SAME_DISTANCE)
        if evaluated not in evaluated_faces and not (again and base[1] >= 0):
            kept.append(crossing)
        evaluated_faces.add(evaluated)
        last_met[base] = t
    return kept
