"""One mesh's triangles, shared by all of its instances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .surface import CornerValues

if TYPE_CHECKING:
    from .bvh.build.driver import Bvh
    from .numpy_search.clusters import Clusters

MOST_VERTICES_POOLED = 2048
FOLD = 512
COMPARED_ROWS = 1 << 15


@dataclass(slots=True)
class GeometryAccel:
    """What the searches have built over a geometry, kept here so that it is freed along."""

    clusters: "Clusters | None" = None
    blas: "Bvh | None" = None
    blas_to_refit: "Bvh | None" = None


class Geometry:
    """Immutable triangles in object-local space. Those without area are never hit."""

    def __init__(self, positions: NDArray[np.float32], triangles: NDArray[np.int32]) -> None:
        self.positions = positions  # (V, 3), C order; may hold NaN and infinity
        self.triangles = triangles  # (T, 3), C order
        self.primitive_count = len(triangles)
        self.accel = GeometryAccel()

    def updated(self, positions: NDArray[np.float32], triangles: NDArray[np.int32]) -> "Geometry":
        """The mesh after a re-evaluation, keeping as much work as still holds."""
        if not _equal(triangles, self.triangles):
            return Geometry(positions, triangles)
        if _equal(positions, self.positions):
            return self
        deformed = Geometry(positions, self.triangles)
        deformed.accel.blas_to_refit = self.accel.blas or self.accel.blas_to_refit
        return deformed

    @property
    def vertices(self) -> CornerValues:
        return CornerValues(self.positions, self.triangles)

    @cached_property
    def bounds(self) -> NDArray[np.float32]:
        """The lowest and highest finite coordinates, shape (2, 3)."""
        bounds = _extremes(self.positions)
        if not np.isfinite(bounds).all():
            bounds = _extremes(self.positions[np.isfinite(self.positions).all(axis=1)])
        return bounds

    @cached_property
    def max_abs_coordinate(self) -> float:
        """The largest finite coordinate, which sets how coarsely float32 rounds here."""
        return float(abs(self.bounds).max())

    def centroids(self, triangles: NDArray[np.intp]) -> NDArray[np.float64]:
        corners = self.positions.take(self.triangles.take(triangles, 0).T, 0)
        return corners.sum(axis=0, dtype=np.float64) / 3

    def without(self, dropped: NDArray[np.bool_]) -> "Geometry":
        """The same triangles under the same numbers, the dropped ones shrunk to a point."""
        triangles = np.where(dropped[:, None], self.triangles[:, :1], self.triangles)
        return Geometry(self.positions, triangles)

    def flattened(self, axis: NDArray[np.float64]) -> "Geometry":
        """The same triangles pressed onto the plane through the origin with this unit normal."""
        with np.errstate(invalid="ignore"):
            positions = self.positions - np.outer(self.positions @ axis, axis)
        return Geometry(positions.astype(np.float32), self.triangles)


def _equal(a: NDArray[np.generic], b: NDArray[np.generic]) -> bool:
    """Unlike `np.array_equal`, this stops at a difference, and is quick on small meshes."""
    if len(a) != len(b):
        return False
    for start in range(0, len(a), COMPARED_ROWS):
        if np.count_nonzero(a[start : start + COMPARED_ROWS] != b[start : start + COMPARED_ROWS]):
            return False
    return True


def _extremes(points: NDArray[np.float32]) -> NDArray[np.float32]:
    if not len(points):
        return np.zeros((2, 3), np.float32)
    if len(points) > 4 * FOLD:  # NumPy is slow along short rows, so fold many into each
        whole = len(points) // FOLD * FOLD
        folded = points[:whole].reshape(-1, 3 * FOLD)
        ends = np.reshape([folded.min(axis=0), folded.max(axis=0)], (-1, 3))
        points = np.concatenate([ends, points[whole:]])
    columns = np.ascontiguousarray(points.T)
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def box_corners(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (N, 2, 3) to (N, 8, 3). The corners count in binary, with z as the lowest bit."""
    return boxes[:, list(product((0, 1), repeat=3)), (0, 1, 2)]


def bounds_of(geometries: Sequence[Geometry]) -> NDArray[np.float64]:
    """Each one's `bounds`, shape (N, 2, 3). Small meshes are measured together, for speed."""
    unmeasured = (each for each in geometries if "bounds" not in vars(each))
    small = [each for each in unmeasured if 0 < len(each.positions) <= MOST_VERTICES_POOLED]
    if len(small) > 1:
        columns = np.ascontiguousarray(np.concatenate([each.positions for each in small]).T)
        starts = np.cumsum([0] + [len(each.positions) for each in small[:-1]])
        ends = [extreme.reduceat(columns, starts, axis=1).T for extreme in (np.minimum, np.maximum)]
        pooled = np.stack(ends, axis=1)
        for index in np.flatnonzero(np.isfinite(pooled).all(axis=(1, 2))).tolist():
            small[index].bounds = pooled[index]
    return np.array([each.bounds for each in geometries], np.float64).reshape(-1, 2, 3)
