"""Which faces a view sees."""

from collections.abc import Iterator

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..core.rays import ImageRays, PixelRays
from ..scene.names import name_of
from ..scene.snapshot.mesh import union_of
from .areas import Area
from .context import QueryContext
from .self_occlusion import SelfOcclusion

BATCH = 1 << 20  # rays at a time, which bounds memory

Floats = NDArray[np.float64]
Centroids = tuple[NDArray[np.intp], NDArray[np.intp], Floats]  # instance, triangle, world point


class Coverage:
    """A face is seen if a pixel centre hits it, or the ray to a triangle's centroid does."""

    def __init__(self, context: QueryContext, area: Area, every_face: bool, counts: bool) -> None:
        """Without `every_face`, one seen triangle settles a prototype."""
        self._every_face, self._area = every_face, area
        self._context, self._filtered, self._view = context, context.filtered, context.view
        # One flag for each triangle of each prototype that can be seen in the area.
        world = self._filtered.world
        may_show = self._view.camera.may_see(world.boxes, area.low, area.high)
        may_show &= (world.geometry_index >= 0) | self._filtered.table.is_swept
        self._instances = np.flatnonzero(
            may_show if context.query.mask is None else may_show & context.query.mask
        )
        sizes = np.zeros(len(self._filtered.prototypes), np.intp)
        for index in np.unique(self._filtered.prototype_index[self._instances]).tolist():
            sizes[index] = len(self._filtered.prototypes[index].mesh.faces)
        self._ends = np.cumsum(sizes)
        self._starts = self._ends - sizes
        self._seen = np.zeros(sizes.sum(), bool)
        self._pixels = np.zeros(len(self._seen) if counts else 0, np.int64)
        self._look_at_pixel_centres()
        for batch in _in_batches(self._unseen_centroids()):
            self._look_at_centroids(*batch)

    def faces(self) -> dict[Object, NDArray[np.int32]]:
        return {each: union_of([faces]).astype(np.int32) for each, faces, _ in self._seen_faces()}

    def counted_faces(self) -> dict[Object, tuple[NDArray[np.int32], NDArray[np.int64]]]:
        counted = {}
        for each, faces, places in self._seen_faces():
            distinct, pixels = union_of([faces]), np.bincount(faces, self._pixels[places])
            counted[each] = distinct.astype(np.int32), pixels[distinct].astype(np.int64)
        return counted

    def objects(self) -> list[Object]:
        holders = {
            self._filtered.prototypes[index].view_layer_object for index in self._seen_prototypes()
        }
        return sorted(holders, key=name_of)

    def _seen_faces(self) -> Iterator[tuple[Object, NDArray[np.int32], NDArray[np.intp]]]:
        """For each object, the base face and the flag's place of each seen triangle with one."""
        seen = {index: self._filtered.prototypes[index] for index in self._seen_prototypes()}
        self._filtered.snapshot.map_base_faces(seen.values())
        by_object: dict[Object, list[tuple[NDArray[np.int32], NDArray[np.intp]]]] = {}
        for index, prototype in sorted(seen.items(), key=lambda item: item[1].object_name):
            triangles = np.flatnonzero(self._seen_in(index) & (prototype.base_faces >= 0))
            piece = prototype.base_faces[triangles], triangles + self._starts[index]
            by_object.setdefault(prototype.object, []).append(piece)
        for each, pieces in by_object.items():
            faces, places = map(np.concatenate, zip(*pieces, strict=True))
            yield each, faces, places

    def _seen_in(self, prototype: int) -> NDArray[np.bool_]:
        return self._seen[self._starts[prototype] : self._ends[prototype]]

    def _seen_prototypes(self) -> list[int]:
        prototypes = np.flatnonzero(self._ends > self._starts)
        return prototypes[np.logical_or.reduceat(self._seen, self._starts[prototypes])].tolist()

    def _mark(
        self, instances: NDArray[np.integer], triangles: NDArray[np.integer]
    ) -> NDArray[np.intp]:
        places = self._starts[self._filtered.prototype_index[instances]] + triangles
        self._seen[places] = True
        return places

    def _look_at_pixel_centres(self) -> None:
        (left, first), (width, height) = self._area.pixel_rectangle(self._view.size)
        band = max(4 * BATCH // max(width, 1), 1)
        for row in range(first, first + height if width else first, band):
            size = width, min(band, first + height - row)
            rays = ImageRays(self._view.camera, (left, row), size, self._context.planes)
            _, instance, triangle = self._context.closest_hits(rays)[:3]
            hits = np.flatnonzero(instance >= 0)
            if type(self._area) is not Area:
                y, x = np.divmod(hits, width)
                hits = hits[self._area.contains(x + float(left), y + float(row))]
            places = self._mark(instance[hits], triangle[hits])
            if len(self._pixels):
                self._pixels += np.bincount(places, minlength=len(self._pixels))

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
            hidden = None
            if not prototype.mesh.kind:
                hidden = SelfOcclusion.of(self._context, geometry, group, np.flatnonzero(~seen))
            # What one batch of instances shows, the next need not ask about.
            while len(waiting) and not (seen.any() if one_will_do else seen.all()):
                triangles = np.flatnonzero(~seen)
                some, waiting = np.split(waiting, [max(BATCH // len(triangles), 1)])
                if hidden:
                    shows = hidden.may_show(some, triangles)
                    some, triangles = some[shows.any(axis=1)], triangles[shows.any(axis=0)]
                matrices = filtered.snapshot.matrices[filtered.rows[some]].astype(np.float64)
                with np.errstate(invalid="ignore"):  # vertices may be NaN or infinite
                    local = geometry.centroids(triangles)
                    points = local @ matrices[:, :3, :3].transpose(0, 2, 1)
                points += matrices[:, None, :3, 3]
                yield some.repeat(len(local)), np.tile(triangles, len(some)), points.reshape(-1, 3)

    def _look_at_centroids(
        self, instances: NDArray[np.intp], triangles: NDArray[np.intp], points: Floats
    ) -> None:
        pixels = self._view.camera.world_to_pixel(points)
        inside = self._view.contains(pixels) & self._area.contains(*pixels.T)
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
