"""Boxes around small clusters of a dense mesh's triangles, so that later searches can skip most.

No click waits for them. From the third on, each click on the mesh takes one step towards them,
and a step costs about as much as a search of the whole mesh.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..error_bounds import BOX_MARGIN
from ..geometry import Geometry
from ..pipeline import Ray, normalise
from .box_index import MORTON_BITS, BoxIndex, morton_codes

FEWEST_TRIANGLES = 1 << 15  # below this, searching the whole mesh is as quick
CLUSTER = 32
BOX_STEPS = 6
LARGEST_SHARE = 0.1  # of the mesh; past this, gathering the clusters costs more than it saves


class Clusters:
    def __init__(self, geometry: Geometry) -> None:
        self._steps = _make_clusters(geometry.positions, geometry.triangles, geometry.bounds)
        self._made: tuple[NDArray[np.int32], BoxIndex] | None = None

    def triangles_within(self, ray: Ray) -> NDArray[np.int32] | None:
        """The triangles in the boxes that the ray may meet, or None to search them all."""
        if self._made is None:
            self._made = next(self._steps, None)
            if self._made:
                self._steps = iter(())  # which frees its working arrays
            return None
        members, boxes = self._made
        direction, length = normalise(ray.direction)
        clusters, _ = boxes.along(ray.origin, direction, ray.near * length)
        if len(clusters) > LARGEST_SHARE * len(members):
            return None
        rows = members.take(clusters, 0).ravel()
        return rows[rows >= 0]


def _make_clusters(
    positions: NDArray[np.float32], triangles: NDArray[np.int32], bounds: NDArray[np.float32]
) -> Iterator[tuple[NDArray[np.int32], BoxIndex] | None]:
    """Yields None after each step, and at last each cluster's triangles and the boxes."""
    yield from (None, None)
    columns = np.ascontiguousarray(positions.T)
    columns = np.fmin(np.fmax(columns, bounds[0, :, None]), bounds[1, :, None])  # all finite
    # NumPy sorts 16-bit keys in linear time.
    cells = (morton_codes(columns / 2) >> 3 * MORTON_BITS - 16).astype(np.uint16)
    yield None
    order = np.argsort(cells.take(triangles[:, 0]), kind="stable").astype(np.int32)
    members = np.pad(order, (0, -len(order) % CLUSTER), constant_values=-1).reshape(-1, CLUSTER)
    del cells, order
    yield None
    parts = []
    for part in np.array_split(members, BOX_STEPS):
        corners = columns.take(triangles.take(part, axis=0).reshape(len(part), -1), axis=1)
        parts.append(np.array([corners.min(axis=2), corners.max(axis=2)], np.float64))
        del corners
        yield None
    boxes = np.concatenate(parts, axis=2)
    boxes += BOX_MARGIN * abs(boxes).max(axis=(0, 1)) * np.array([-1.0, 1.0])[:, None, None]
    yield members, BoxIndex(boxes)
