"""Which faces a view sees."""

from collections.abc import Iterator

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..core.rays import ImageRays, PixelRays
from ..scene.snapshot.mesh import union_of
from .context import QueryContext, trace
from .polygon import Polygon

BATCH = 1 << 20  # rays at a time, which bounds memory

Floats = NDArray[np.float64]
Centroids = tuple[NDArray[np.intp], NDArray[np.intp], Floats]  # instance, triangle, world point


class Coverage:
    """A face is seen if a pixel centre hits it, or the ray to a triangle's centroid does."""

    def __init__(self, context: QueryContext, corners: Floats | None, every_face: bool) -> None:
        """Without `every_face`, one seen triangle settles a prototype."""
        self._every_face = every_face
        self._context, self._filtered, self._view = context, context.filtered, context.view
        width, height = self._view.size
        whole_view = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
        self._area = Polygon(whole_view if corners is None else corners)
        self._whole_view = corners is None
        # One flag for each triangle of each prototype that can be seen in the area.
        self._instances = np.flatnonzero(self._may_show(self._filtered.world.boxes))
        sizes = np.zeros(len(self._filtered.prototypes), int)
        for index in np.unique(self._filtered.prototype_index[self._instances]).tolist():
            sizes[index] = len(self._filtered.prototypes[index].mesh.faces)
        self._ends = np.cumsum(sizes)
        self._starts = self._ends - sizes
        self._seen = np.zeros(sizes.sum(), bool)
        self._look_at_pixel_centres()
        for batch in _in_batches(self._unseen_centroids()):
            self._look_at_centroids(*batch)

    def faces(self) -> dict[Object, NDArray[np.int32]]:
        seen = self._seen_parts()
        trace(self._filtered.prototypes[index] for index in seen)
        by_object: dict[Object, list[NDArray[np.int32]]] = {}
        for index in seen:
            prototype = self._filtered.prototypes[index]
            faces = prototype.base_faces[self._seen_in(index)]
            by_object.setdefault(prototype.object, []).append(faces[faces >= 0])
        return {
            each: union_of(pieces).astype(np.int32)
            for each, pieces in sorted(by_object.items(), key=lambda item: item[0].name)
        }

    def objects(self) -> list[Object]:
        holders = {
            self._filtered.prototypes[index].view_layer_object for index in self._seen_parts()
        }
        return sorted(holders, key=lambda each: each.name)

    def _seen_in(self, prototype: int) -> NDArray[np.bool_]:
        return self._seen[self._starts[prototype] : self._ends[prototype]]

    def _seen_parts(self) -> list[int]:
        prototypes = np.flatnonzero(self._ends > self._starts)
        return prototypes[np.logical_or.reduceat(self._seen, self._starts[prototypes])].tolist()

    def _mark(self, instances: NDArray[np.integer], triangles: NDArray[np.integer]) -> None:
        self._seen[self._starts[self._filtered.prototype_index[instances]] + triangles] = True

    def _may_show(self, boxes: Floats) -> NDArray[np.bool_]:
        """False for boxes wholly behind the eye or to one side of the area."""
        corners = np.stack([boxes[:, side, (0, 1, 2)] for side in np.ndindex(2, 2, 2)])
        pixels = self._view.camera.world_to_pixel(corners.reshape(-1, 3)).reshape(8, -1, 2)
        aside = (pixels < self._area.low).all(axis=0) | (pixels > self._area.high).all(axis=0)
        behind = np.isnan(pixels[..., 0]).all(axis=0)
        return ~aside.any(axis=1) & ~behind & (self._filtered.world.geometry_index >= 0)

    def _look_at_pixel_centres(self) -> None:
        (left, first), (width, height) = self._area.pixel_rectangle(self._view.size)
        band = max(4 * BATCH // max(width, 1), 1)
        for row in range(first, first + height if width else first, band):
            size = width, min(band, first + height - row)
            rays = ImageRays(self._view.camera, (left, row), size, self._context.planes)
            _, instance, triangle = self._context.closest_hits(rays)[:3]
            hits = np.flatnonzero(instance >= 0)
            if not self._whole_view:
                y, x = np.divmod(hits, width)
                hits = hits[self._area.contains(x + float(left), y + float(row))]
            self._mark(instance[hits], triangle[hits])

    def _unseen_centroids(self) -> Iterator[Centroids]:
        filtered = self._filtered
        instances = self._instances[
            np.argsort(filtered.prototype_index[self._instances], kind="stable")
        ]
        prototypes, firsts = np.unique(filtered.prototype_index[instances], return_index=True)
        for index, group in zip(prototypes.tolist(), np.split(instances, firsts[1:]), strict=False):
            prototype, seen = filtered.prototypes[index], self._seen_in(index)
            geometry = prototype.mesh.geometry
            one_will_do = not (self._every_face and prototype.has_base_mesh)
            waiting = group
            # What one batch of instances shows, the next need not ask about.
            while len(waiting) and not (seen.any() if one_will_do else seen.all()):
                triangles = np.flatnonzero(~seen)
                some, waiting = np.split(waiting, [max(BATCH // len(triangles), 1)])
                corners = geometry.positions.take(geometry.triangles.take(triangles, 0).T, 0)
                matrices = filtered.snapshot.matrices[filtered.rows[some]].astype(np.float64)
                with np.errstate(invalid="ignore"):  # vertices may be NaN or infinite
                    local = corners.sum(axis=0, dtype=np.float64) / 3
                    points = local @ matrices[:, :3, :3].transpose(0, 2, 1)
                points += matrices[:, None, :3, 3]
                yield some.repeat(len(local)), np.tile(triangles, len(some)), points.reshape(-1, 3)

    def _look_at_centroids(
        self, instances: NDArray[np.intp], triangles: NDArray[np.intp], points: Floats
    ) -> None:
        pixels = self._view.camera.world_to_pixel(points)
        inside = self._view.contains(pixels)
        if not self._whole_view:
            inside &= self._area.contains(*pixels.T)
        instances, triangles = instances[inside], triangles[inside]
        met = self._context.closest_hits(
            PixelRays(self._view.camera, pixels[inside], self._context.planes)
        )
        reached = (met.instance == instances) & (met.triangle == triangles)
        self._mark(instances[reached], triangles[reached])


def _in_batches(pieces: Iterator[Centroids]) -> Iterator[Centroids]:
    """Joins small pieces, as each search has a fixed cost."""
    batch: list[Centroids] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece[0])
        if size >= BATCH // 2:
            yield _joined(batch)
            batch, size = [], 0
    if batch:
        yield _joined(batch)


def _joined(batch: list[Centroids]) -> Centroids:
    instances, triangles, points = map(np.concatenate, zip(*batch, strict=True))
    return instances, triangles, points
