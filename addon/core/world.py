"""What a search looks through: instances, each a geometry and a matrix."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .elementwise import cross, dot
from .error_bounds import BOX_MARGIN, COINCIDENT
from .geometry import Geometry, bounds_of
from .micromaps import Micromaps
from .swept_spheres.geometry import SweptSpheres

if TYPE_CHECKING:
    from .bvh.build.tlas import SceneBvh
    from .numpy_search.box_index import BoxIndex
    from .numpy_search.soup import Soup

SINGULAR = 1e-12
CHUNK = 8192  # instances placed at a time: few enough to stay in the processor's cache


@dataclass(slots=True)
class WorldAccel:
    """What the searches have built over the instances."""

    box_index: "BoxIndex | None" = None
    soup: "Soup | None" = None
    bvh: "SceneBvh | None" = None
    bvh_to_refit: "SceneBvh | None" = None


class World:
    """Immutable instances. Arrays have one row for each instance:

    - `geometry_index` (int32) points into `geometries`, and is -1 where nothing can be hit;
    - `cull_backfaces` (bool) says that back faces are not hit;
    - `matrices` (4, 4) lead from the geometry's space, and `world_to_local` (3, 4) into it;
    - `boxes` (2, 3) holds the geometry in world space;
    - `back_face_margins` is how much farther a back face counts in the order of hits.

    The instances of points and hair can be hit only in `swept`, a World with the same numbers.
    """

    def __init__(
        self,
        geometries: Sequence[Geometry | SweptSpheres],
        geometry_index: NDArray[np.int32],
        matrices: NDArray[np.floating],
        cull_backfaces: NDArray[np.bool_],
    ) -> None:
        self.geometries: list[Any] = list(geometries)  # all of one kind, in the end
        self.geometry_index = geometry_index.astype(np.int32)
        self.cull_backfaces = cull_backfaces
        self.accel = WorldAccel()
        self.micromaps: Micromaps | None = None

        self.matrices = matrices
        self._allocate()
        self._measure_geometries()
        irregular = self._place(np.arange(len(self), dtype=np.intp))
        self._is_mended = bool(len(irregular))
        if self._is_mended:
            self._mend_matrices(irregular)
            self._measure_geometries()
            self._place(irregular)

        self.is_swept = False
        self.swept: World | None = None
        swept = [isinstance(each, SweptSpheres) for each in self.geometries]
        if any(swept):
            self.swept = self._swept_copy(*self._among(np.array(swept)))
            self.geometries, self.geometry_index = self._among(~np.array(swept))

    def __len__(self) -> int:
        return len(self.geometry_index)

    @property
    def local_to_world(self) -> NDArray[np.float64]:
        """Shape (N, 3, 4). Made anew each time, which saves a third of a World's memory."""
        return self.matrices[:, :3].astype(np.float64, order="C")

    def moved(self, rows: NDArray[np.intp], matrices: NDArray[np.floating]) -> "World | None":
        """A copy with some instances moved, or None if that takes a new World. `rows` ascend."""
        if self._is_mended:
            return None
        world = copy(self)
        older = self.accel.bvh or self.accel.bvh_to_refit
        older = older and replace(older, flat=None)  # which no longer holds
        world.accel = WorldAccel(soup=self.accel.soup, bvh_to_refit=older)
        if len(rows) == len(self):
            world.matrices = matrices
            world._allocate()
        else:
            for name in "matrices", "world_to_local", "boxes", "back_face_margins":
                setattr(world, name, np.copy(getattr(self, name)))
            world.matrices[rows] = matrices
        if len(world._place(rows)):
            return None
        if self.swept is not None:
            world.swept = world._swept_copy(self.swept.geometries, self.swept.geometry_index)
        return world

    def with_micromaps(self, micromaps: Micromaps) -> "World":
        """A copy that shares all that the searches build."""
        world = copy(self)
        world.micromaps = micromaps
        return world

    def _allocate(self) -> None:
        self.world_to_local = np.empty((len(self), 3, 4))
        self.boxes = np.empty((2, 3, len(self))).transpose(2, 0, 1)  # as NumPy's searches read them
        self.back_face_margins = np.empty(len(self))

    def _measure_geometries(self) -> None:
        bounds = np.concatenate([bounds_of(self.geometries), np.zeros((1, 2, 3))])
        low, high = bounds.transpose(1, 2, 0)
        self._local_boxes = np.array([low + high, high - low]) / 2
        self._local_box_index = self.geometry_index

    @np.errstate(all="ignore")
    def _place(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Fill in these instances' rows, and return those whose matrix has no inverse."""
        has_inverse = np.empty(len(rows), bool)
        for start in range(0, len(rows), CHUNK):
            some: Any = rows[start : start + CHUNK]
            if len(some) == 1:  # NumPy's scalars are ten times as quick as its shortest arrays
                some = some.item()
            elif some[-1] - some[0] < len(some):  # a slice is far quicker
                some = slice(some[0], some[-1] + 1)
            columns = _columns(self.matrices[some])
            inverse, has_inverse[start : start + CHUNK] = _invert(columns)
            boxes, reach = _transform_boxes(
                columns, *self._local_boxes.take(self._local_box_index[some], axis=2)
            )
            self.world_to_local[some] = inverse.swapaxes(0, 1).T
            self.boxes[some] = boxes.swapaxes(0, 1).T
            self.back_face_margins[some] = COINCIDENT * reach
        return rows[~has_inverse]

    def _among(self, kept: NDArray[np.bool_]) -> tuple[list[Any], NDArray[np.int32]]:
        """Some of the geometries, and the `geometry_index` for them."""
        numbers = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
        return list(compress(self.geometries, kept)), numbers[self.geometry_index]

    def _swept_copy(self, geometries: list[Any], geometry_index: NDArray[np.int32]) -> "World":
        world = copy(self)
        world.geometries, world.geometry_index = geometries, geometry_index
        world.accel, world.swept, world.is_swept = WorldAccel(), None, True
        return world

    def _mend_matrices(self, rows: NDArray[np.intp]) -> None:
        """A matrix with no inverse flattens its mesh. Do that to the mesh, and mend the matrix."""
        self.matrices = self.matrices.astype(np.float64)
        affine = self.matrices[:, :3]
        affine[rows[~np.isfinite(affine[rows]).all(axis=(1, 2))]] = 0.0
        left, sizes, right = np.linalg.svd(affine[rows, :, :3])
        keeps_area = sizes[:, 1] > SINGULAR * sizes[:, 0]
        self.geometry_index[rows[~keeps_area]] = -1
        affine[rows[~keeps_area]] = np.eye(3, 4)

        rows = rows[keeps_area]
        left, sizes, right = left[keeps_area], sizes[keeps_area], right[keeps_area]
        lost_axes = right[:, 2]
        height = sizes[:, 1] * np.linalg.det(left) * np.linalg.det(right)
        affine[rows, :, :3] += height[:, None, None] * left[:, :, 2:] * lost_axes[:, None, :]
        shared: dict[tuple[float, ...], int] = {}
        for row, axis in zip(rows, lost_axes.round(12), strict=True):
            index = self.geometry_index[row]
            key = (index, *max(axis.tolist(), (-axis).tolist()))
            if index >= 0 and key not in shared:
                shared[key] = len(self.geometries)
                self.geometries.append(self.geometries[index].flattened(axis))
            self.geometry_index[row] = shared.get(key, -1)


def _columns(matrices: NDArray[np.floating]) -> Any:
    """From (N, 4, 4) to (4, 3, N), as elementwise functions take vectors. N may be absent."""
    return matrices[..., :3, :].T.astype(np.float64, order="C")


def _invert(columns: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Shape (3, 4, N), and which are finite and not singular."""
    x, y, z, translation = columns
    inverse = np.empty((3, 4, *columns.shape[2:]))
    for row, adjugate in zip(inverse, (cross(y, z), cross(z, x), cross(x, y)), strict=True):
        row[0], row[1], row[2], row[3] = *adjugate, -dot(adjugate, translation)
    volume = dot(x, inverse[0])
    inverse /= volume
    is_regular = abs(volume) > SINGULAR * np.sqrt(dot(x, x) * dot(y, y) * dot(z, z))
    return inverse, is_regular & np.isfinite(translation).all(axis=0)


def _transform_boxes(columns: Any, centre: Any, half: Any) -> tuple[Any, Any]:
    """Shape (2, 3, N), and the largest coordinate of each box and its origin."""
    sizes = abs(columns)
    centre, half = dot(columns, centre) + columns[3], dot(sizes, half)
    distance = abs(centre)
    half += BOX_MARGIN * (distance + sizes[3] + half).sum(axis=0)
    reach = np.maximum(distance + half, sizes[3]).max(axis=0)
    return np.array([centre - half, centre + half]), reach
