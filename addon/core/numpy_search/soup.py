"""All of a world's triangles in one array, for the NumPy searches of batches."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..pipeline import Ray
from ..triangle import has_area
from ..world import World
from .batch import BestHits, Indices, expand

if TYPE_CHECKING:
    from .lbvh import BoxTrees


class Soup:
    """The triangles with area, one geometry after another. `corners` has shape (3, 3, N)."""

    def __init__(self, world: World) -> None:
        corners = [each.positions.take(each.triangles, axis=0) for each in world.geometries]
        geometries, numbers = expand(np.array([len(each) for each in corners], np.intp))
        columns = np.concatenate([np.empty((0, 3, 3), np.float32), *corners]).transpose(1, 2, 0)
        kept = has_area(*columns.astype(np.float64, order="C"))
        self.corners, self.numbers = columns.compress(kept, axis=2), numbers[kept]
        self._group(world, np.bincount(geometries[kept], minlength=len(corners)))

    def boxes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.corners.min(axis=0), self.corners.max(axis=0)

    def test(
        self, best: BestHits, rows: Indices, local: Ray, instances: Indices, slots: Indices
    ) -> None:
        """Test pairs of a ray and the primitive of a box."""
        best.test(rows, local, instances, self.numbers[slots], self.corners.take(slots, axis=2))

    def _group(self, world: World, sizes: Indices) -> None:
        filled = np.append(sizes > 0, False)
        self.sizes = sizes[sizes > 0]
        # For each instance, its geometry's place among those that have boxes, or -1.
        self.groups = np.where(filled, np.cumsum(filled) - 1, -1)[world.geometry_index]
        self.trees: BoxTrees | None = None  # one for each such geometry


def soup_of(world: World, kind: type[Soup] = Soup) -> Soup:
    world.accel.soup = world.accel.soup or kind(world)
    return world.accel.soup
