"""Which faces a view sees."""

from collections.abc import Iterator

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..core.ragged import groups
from ..core.rays import ImageRays, PixelRays
from ..scene.names import name_of
from ..scene.snapshot.mesh import union_of
from ..scene.snapshot.prototypes import Prototype
from .areas import Area, Floats
from .context import QueryContext
from .seen_flags import Goal, Indices, SeenFlags
from .self_occlusion import SelfOcclusion

BATCH = 1 << 20  # rays at a time, which bounds memory
MANY_TRIANGLES = 1 << 18  # placed ones; leaving so many out is worth a few more searches
PROBES = 64

Centroids = tuple[Indices, Indices, Floats]  # instance, triangle, world point


class Coverage:
    """A face is seen if a pixel centre hits it, or the ray to a triangle's centroid does.

    An instance is settled once it can add nothing to the answer. From then on it only hides others.
    """

    def __init__(self, context: QueryContext, area: Area, every_face: bool, counts: bool) -> None:
        """Without `every_face`, one seen triangle settles an object."""
        self._every_face, self._area = every_face, area
        self._context = context._replace(query=context.query._replace(only_identity=True))
        self._filtered, self._view = filtered, view = context.filtered, context.view
        near = view.camera.may_see(filtered.world.boxes, area.low, area.high)
        near &= (filtered.world.geometry_index >= 0) | filtered.table.is_swept
        if context.query.mask is not None:
            near &= context.query.mask
        self._flags = SeenFlags(filtered, near, self._goal_of)
        self._pixels = np.zeros(len(self._flags.triangles) if counts else 0, np.int64)
        self._probe()
        self._look_at_pixel_centres()
        for batch in _in_batches(self._unseen_centroids()):
            self._look_at_centroids(*map(np.concatenate, zip(*batch, strict=True)))

    def faces(self) -> dict[Object, NDArray[np.int32]]:
        return {each: union_of([faces]).astype(np.int32) for each, faces, _ in self._by_object()}

    def counted_faces(self) -> dict[Object, tuple[NDArray[np.int32], NDArray[np.int64]]]:
        counted = {}
        for each, faces, places in self._by_object():
            distinct, pixels = union_of([faces]), np.bincount(faces, self._pixels[places])
            counted[each] = distinct.astype(np.int32), pixels[distinct].astype(np.int64)
        return counted

    def objects(self) -> list[Object]:
        seen = {each.view_layer_object for _, each in self._flags.seen_prototypes()}
        return sorted(seen, key=name_of)

    def _goal_of(self, index: int, prototype: Prototype) -> Goal:
        if self._every_face:
            return Goal(index, index if prototype.has_base_mesh else None)
        return Goal(prototype.view_layer_object, None)

    def _by_object(self) -> Iterator[tuple[Object, NDArray[np.int32], Indices]]:
        """For each object, the base face and the flag's place of each seen triangle with one."""
        seen = sorted(self._flags.seen_prototypes(), key=lambda each: each[1].object_name)
        self._filtered.snapshot.map_base_faces(prototype for _, prototype in seen)
        by_object: dict[Object, list[tuple[NDArray[np.int32], Indices]]] = {}
        for group, prototype in seen:
            by_object.setdefault(prototype.object, []).append(self._flags.seen_faces(group))
        for each, pieces in by_object.items():
            faces, places = map(np.concatenate, zip(*pieces, strict=True))
            yield each, faces, places

    def _probe(self) -> None:
        """A few pixels may settle a whole crowd, of which it is only asked whether it is seen."""
        flags, crowd = self._flags, self._flags.unsettled()
        crowd = crowd[~flags.asks_faces[flags.groups[crowd]]]
        if flags.triangle_count(crowd) > MANY_TRIANGLES:
            centres = self._filtered.world.boxes[crowd[:: len(crowd) // PROBES + 1]].mean(axis=1)
            flags.mark(*self._trace(self._view.camera.world_to_pixel(centres).round())[1:])

    def _look_at_pixel_centres(self) -> None:
        (left, first), (width, height) = self._area.pixel_rectangle(self._view.size)
        flags, band = self._flags, max(4 * BATCH // max(width, 1), 1)
        for row in range(first, first + height if width else first, band):
            size = width, min(band, first + height - row)
            rays = ImageRays(self._view.camera, (left, row), size, self._context.planes)
            unsettled = flags.instances if len(self._pixels) else flags.unsettled()
            own, total = map(flags.triangle_count, (unsettled, flags.instances))
            if own and total > 4 * own + MANY_TRIANGLES:
                self._look_past_the_settled(rays, unsettled)
            elif own:
                places = flags.mark(*self._hits_in_area(self._context, rays)[1:])
                if len(self._pixels):
                    self._pixels += np.bincount(places, minlength=len(self._pixels))

    def _look_past_the_settled(self, rays: ImageRays, unsettled: Indices) -> None:
        """Only a pixel that would show something new without the others can do so among them."""
        context, mask = self._context, np.zeros(len(self._filtered.world), bool)
        mask[unsettled] = True
        in_front = None if context.in_front is None else context.in_front & mask
        alone = context._replace(query=context.query._replace(mask=mask), in_front=in_front)
        rows, instances, triangles = self._hits_in_area(alone, rays)
        for step in (251, 13, 1):  # a few of a face's pixels are mostly enough
            new = rows[self._flags.is_new(instances, triangles)]
            self._flags.mark(*self._trace(rays.subset(new[::step]).pixels)[1:])

    def _hits_in_area(self, context: QueryContext, rays: ImageRays) -> tuple[Indices, ...]:
        """Their rows, instances and triangles."""
        found = context.closest_hits(rays)
        rows = np.flatnonzero(found.instance >= 0)
        if type(self._area) is not Area:
            rows = rows[self._area.contains(*rays.subset(rows).pixels.T)]
        return rows, found.instance.take(rows), found.triangle.take(rows)

    def _trace(self, pixels: Floats) -> tuple[Indices, ...]:
        """The same for any pixels."""
        rows = np.flatnonzero(self._view.contains(pixels) & self._area.contains(*pixels.T))
        rays = PixelRays(self._view.camera, pixels.take(rows, axis=0), self._context.planes)
        found = self._context.closest_hits(rays)
        hit = found.instance >= 0
        return rows[hit], found.instance[hit], found.triangle[hit]

    def _unseen_centroids(self) -> Iterator[Centroids]:
        instances = self._flags.unsettled()
        for group, rows in groups(self._flags.groups[instances]).items():
            yield from self._centroids_of(group, instances[rows])

    def _centroids_of(self, group: int, waiting: Indices) -> Iterator[Centroids]:
        """What one batch of instances shows, the next need not ask about."""
        filtered, flags = self._filtered, self._flags
        mesh, seen = flags.members[group].mesh, flags.of_group(group)
        triangles = np.flatnonzero(~(seen & flags.is_found(waiting).all()))
        hidden = not mesh.kind and SelfOcclusion.of(
            self._context, mesh.geometry, waiting, triangles
        )
        while len(waiting := waiting[~(flags.is_found(waiting) & seen.all())]):
            # Those of which nothing is seen yet go first, with all of their triangles.
            is_lost = ~flags.is_found(waiting)
            triangles = np.flatnonzero(~seen | is_lost.any())
            chosen = np.flatnonzero(is_lost == is_lost.any())[: max(BATCH // len(triangles), 1)]
            some, waiting = waiting[chosen], np.delete(waiting, chosen)
            if hidden:
                shows = hidden.may_show(some, triangles)
                some, triangles = some[shows.any(axis=1)], triangles[shows.any(axis=0)]
            matrices = filtered.snapshot.matrices[filtered.rows[some]].astype(np.float64)
            with np.errstate(invalid="ignore"):  # vertices may be NaN or infinite
                local = mesh.geometry.centroids(triangles)
                points = local @ matrices[:, :3, :3].transpose(0, 2, 1)
            points += matrices[:, None, :3, 3]
            yield some.repeat(len(local)), np.tile(triangles, len(some)), points.reshape(-1, 3)

    def _look_at_centroids(self, instances: Indices, triangles: Indices, points: Floats) -> None:
        rows, met_instances, met_triangles = self._trace(self._view.camera.world_to_pixel(points))
        reached = (met_instances == instances[rows]) & (met_triangles == triangles[rows])
        self._flags.mark(met_instances[reached], met_triangles[reached])


def _in_batches(pieces: Iterator[Centroids]) -> Iterator[list[Centroids]]:
    """Joins small pieces, as each search has a fixed cost."""
    batch: list[Centroids] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece[0])
        if size >= BATCH // 2:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
