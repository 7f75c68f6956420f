"""Points and hair for the NumPy searches: which primitives a ray passes, and testing them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Vec3
from ..pipeline import Ray
from ..query import LineWidth
from ..swept_spheres import intersect
from ..swept_spheres.boxes import primitive_boxes
from ..swept_spheres.geometry import SweptSpheres
from ..swept_spheres.strands import Keys
from ..triangle import Intersection
from ..world import World
from .batch import BestHits, Indices, subset
from .soup import Soup

SLICE = 16000  # keys; over more, matmul would wake threads that then spin


def meet(
    keys: Keys,
    rows: NDArray[np.intp],
    is_hair: bool,
    ray: Ray,
    width: LineWidth,
    error: Vec3 | None,
) -> Intersection:
    """Test the primitives in these rows of `keys`. Given its error, a ray leaves their surface."""
    frame = intersect.frame_of(ray)
    if is_hair:
        # All four keys go through each step together, which saves calls.
        columns = keys.take(rows + np.arange(4)[:, None], 0).transpose(2, 0, 1)
        offset, depth, radius = intersect.hair_to_frame(frame, _widened(columns), width)
        before, a, b, after = map(intersect.Sphere, zip(*offset, strict=True), depth, radius)
        met = intersect.intersect_segment(frame, ray, a, b)
        hit = met.hit & intersect.passes_near(a, b)
        if hit.any():
            hit &= ~intersect.is_buried(frame, met, before, a, b, after)
    else:
        a = b = intersect.to_frame(frame, _widened(keys.take(rows, 0).T))
        met = intersect.intersect_sphere(frame, ray, a)
        hit = met.hit
    return met._replace(
        hit=hit if error is None else hit & ~intersect.starts_at(frame, error, a, b)
    )


def _widened(columns: NDArray[np.float32]) -> Any:
    return columns.astype(np.float64, order="C")


@np.errstate(all="ignore")
def primitives_hit(
    geometry: SweptSpheres, planes: NDArray[np.float32], ray: Ray, width: LineWidth,
    error: Vec3 | None,
) -> Iterable[tuple[int, Intersection]]:  # fmt: skip
    """For one ray, with two pairs of opposite planes around it as rows of (normal, offset)."""
    rows = _primitives_within(geometry, planes)
    if not len(rows):
        return ()
    met = meet(geometry.keys, rows, geometry.is_hair, ray, width, error)
    each_met = map(Intersection, *(column[met.hit].tolist() for column in met))
    return zip(rows[met.hit].tolist(), each_met, strict=True)


def _primitives_within(geometry: SweptSpheres, planes: NDArray[np.float32]) -> NDArray[np.intp]:
    """Those that are wholly beyond none of the planes."""
    heights = planes.copy()  # of a sphere's nearest point, from its key
    heights[:, 3] = -np.linalg.norm(planes[:, :3], axis=1)
    found = [np.empty(0, np.intp)]
    for start in range(0, geometry.primitive_count, SLICE):
        count = min(SLICE, geometry.primitive_count - start) + 1
        keys = geometry.keys[start + geometry.is_hair :][:count]
        within = heights.dot(keys.T) <= planes[:, 3:]
        within = within[:, :-1] | within[:, 1:] if geometry.is_hair else within[:, :SLICE]
        found.append(start + np.logical_and.reduce(within).nonzero()[0])
    return np.concatenate(found)


class SweptSoup(Soup):
    """All of a world's points and hair. A segment may have several boxes."""

    def __init__(self, world: World) -> None:
        self._geometry_index = world.geometry_index
        keys = [each.keys for each in world.geometries]
        self._keys = keys[0] if len(keys) == 1 else np.concatenate(keys)
        self._first_keys = np.cumsum([0, *map(len, keys)])
        self._is_hair = np.array([each.is_hair for each in world.geometries])
        slices = [list(primitive_boxes(each)) for each in world.geometries]
        self._slices = [part for each in slices for part in each]
        self._group(world, np.array([sum(len(rows) for rows, _, _ in each) for each in slices]))

    def boxes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Only once, as they are too large to keep."""
        (numbers, low, high), self._slices = zip(*self._slices, strict=True), []
        self.numbers = np.concatenate(numbers)
        return np.concatenate(low, axis=1), np.concatenate(high, axis=1)

    def test(
        self, best: BestHits, rows: Indices, local: Ray, instances: Indices, slots: Indices
    ) -> None:
        geometries, query = self._geometry_index[instances], best.query
        for is_hair in False, True:
            if len(pairs := np.flatnonzero(self._is_hair[geometries] == is_hair)):
                own_rows, own_instances = rows[pairs], instances[pairs]
                ray, primitives = subset(local, pairs), self.numbers[slots[pairs]]
                error = best.origin_error(own_rows, own_instances) if query.leave_surface else None
                key_rows = self._first_keys[geometries[pairs]] + primitives
                met = meet(self._keys, key_rows, is_hair, ray, query.line_width, error)
                best.keep(own_rows, ray, own_instances, primitives, met)
