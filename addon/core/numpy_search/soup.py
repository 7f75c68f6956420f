"""All of a world's triangles in one array, for the NumPy searches of batches."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..pipeline import Ray, local_to_triangle
from ..query import starts_on
from ..triangle import has_area
from ..world import World
from .batch import CHUNK, BestHits, Indices, expand

if TYPE_CHECKING:
    from .lbvh import BoxTrees


class Soup:
    """The triangles with area, one geometry after another. Each has a slot.

    `positions` has shape (3, V), and `triangles` (3, N).
    """

    def __init__(self, world: World) -> None:
        positions = [np.empty((0, 3), np.float32), *(each.positions for each in world.geometries)]
        triangles = [np.empty((0, 3), np.int32), *(each.triangles for each in world.geometries)]
        counts, sizes = (
            np.array([*map(len, each[1:])], np.intp) for each in (positions, triangles)
        )
        geometries, numbers = expand(sizes)
        starts = counts.cumsum() - counts
        self.positions = np.concatenate(positions).T.copy()
        self.triangles = np.add(np.concatenate(triangles).T, starts[geometries], order="C")
        chunks = np.array_split(np.arange(len(numbers)), len(numbers) // CHUNK + 1)
        kept = np.concatenate([has_area(*self._corners(each)) for each in chunks])
        self.triangles, self.numbers = self.triangles.compress(kept, axis=1), numbers[kept]
        sizes = np.bincount(geometries[kept], minlength=len(sizes))
        self._group(world, sizes)
        self.starts = self.sizes.cumsum() - self.sizes
        self.vertex_runs = np.array([starts, counts])[:, sizes > 0]  # each group's first and count

    def _corners(self, slots: Indices) -> Any:
        """Indexed [corner, axis, triangle]."""
        corners = self.positions.take(self.triangles.take(slots, axis=1), axis=1)
        return corners.astype(np.float64).swapaxes(0, 1)

    def boxes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        corners = self.positions.take(self.triangles, axis=1)
        return corners.min(axis=1), corners.max(axis=1)

    def test(
        self, best: BestHits, rows: Indices, local: Ray, instances: Indices, slots: Indices
    ) -> None:
        """Test pairs of a ray and the primitive of a box. A ray may be in several."""
        a, b, c = self._corners(slots)
        isect = local_to_triangle(local, a, b, c)
        if best.query.leave_surface:
            hits = np.flatnonzero(isect.hit)
            origin, a, b, c = np.array([local.origin, a, b, c]).take(hits, axis=2)
            error = best.origin_error(rows[hits], instances[hits])
            isect.hit[hits] = ~starts_on(origin, error, a, b, c)
        best.keep(rows, local, instances, self.numbers[slots], isect)

    def _group(self, world: World, sizes: Indices) -> None:
        filled = np.append(sizes > 0, False)
        self.sizes = sizes[sizes > 0]
        # For each instance, its geometry's place among those that have boxes, or -1.
        self.groups = np.where(filled, np.cumsum(filled) - 1, -1)[world.geometry_index]
        self.trees: BoxTrees | None = None  # one for each such geometry


def soup_of(world: World, kind: type[Soup] = Soup) -> Soup:
    world.accel.soup = world.accel.soup or kind(world)
    return world.accel.soup
