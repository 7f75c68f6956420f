"""All of a world's triangles in one array, for the NumPy searches of batches."""

from typing import TYPE_CHECKING

import numpy as np

from ..triangle import has_area
from ..world import World
from .batch import expand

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
        sizes = np.bincount(geometries[kept], minlength=len(corners) + 1)
        self.sizes = sizes[sizes > 0]
        # For each instance, its geometry's place among those that have triangles, or -1.
        self.groups = np.where(sizes > 0, np.cumsum(sizes > 0) - 1, -1)[world.geometry_index]
        self.trees: BoxTrees | None = None  # one for each such geometry


def soup_of(world: World) -> Soup:
    world.accel.soup = world.accel.soup or Soup(world)
    return world.accel.soup
