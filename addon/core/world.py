"""What a search looks through: instances, each a geometry and a matrix."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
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
CHUNK = 4096  # instances placed at a time: few enough to stay in the processor's cache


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
    - `local_to_world` and `world_to_local` (3, 4) lead from the geometry's space and into it;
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

        affine = matrices[:, :3].astype(np.float64, order="C")
        broken = ~np.isfinite(affine).all(axis=(1, 2))
        self.geometry_index[broken] = -1
        affine[broken] = np.eye(3, 4)
        self._flatten_singular(affine)
        self._bounds = np.concatenate([bounds_of(self.geometries), np.zeros((1, 2, 3))])
        self._bounds_index = self.geometry_index
        self._allocate()
        self._place(np.arange(len(self), dtype=np.intp), affine)

        self.is_swept = False
        self.swept: World | None = None
        swept = [isinstance(each, SweptSpheres) for each in self.geometries]
        if any(swept):
            self.swept = self._swept_copy(*self._among(np.array(swept)))
            self.geometries, self.geometry_index = self._among(~np.array(swept))

    def __len__(self) -> int:
        return len(self.geometry_index)

    def moved(self, rows: NDArray[np.intp], matrices: NDArray[np.floating]) -> "World | None":
        """A copy with some distinct instances moved, or None if that takes a new World."""
        if self._has_singular or (self._bounds_index[rows] < 0).any():
            return None
        world = copy(self)
        older = self.accel.bvh or self.accel.bvh_to_refit
        world.accel = WorldAccel(soup=self.accel.soup, bvh_to_refit=older)
        for new, old in zip(world._allocate(), self._placements, strict=True):
            if len(rows) < len(self):
                new[:] = old
        if not world._place(rows, matrices):
            return None
        if self.swept is not None:
            world.swept = world._swept_copy(self.swept.geometries, self.swept.geometry_index)
        return world

    def with_micromaps(self, micromaps: Micromaps) -> "World":
        """A copy that shares all that the searches build."""
        world = copy(self)
        world.micromaps = micromaps
        return world

    def _allocate(self) -> list[NDArray[np.float64]]:
        self._placements = [np.empty((len(self), *shape)) for shape in ((3, 4), (3, 4), (2, 3), ())]
        self.local_to_world, self.world_to_local, self.boxes, self.back_face_margins = (
            self._placements
        )
        return self._placements

    @np.errstate(all="ignore")
    def _place(self, rows: NDArray[np.intp], matrices: NDArray[np.floating]) -> bool:
        """Fill in these instances' rows, and say whether all their matrices have an inverse."""
        invertible = True
        for start in range(0, len(rows), CHUNK):
            some, affine = rows[start : start + CHUNK], matrices[start : start + CHUNK, :3]
            columns = _columns(affine)
            invertible &= np.isfinite(columns).all() and not _is_singular(columns).any()
            boxes = _transform_boxes(columns, self._bounds.take(self._bounds_index[some], axis=0))
            reach = np.maximum(abs(boxes).max(axis=(0, 1)), abs(columns[3]).max(axis=0))
            self.local_to_world[some], self.back_face_margins[some] = affine, COINCIDENT * reach
            self.world_to_local[some] = _invert(columns).transpose(2, 0, 1)
            self.boxes[some] = boxes.transpose(2, 0, 1)
        return invertible

    def _among(self, kept: NDArray[np.bool_]) -> tuple[list[Any], NDArray[np.int32]]:
        """Some of the geometries, and the `geometry_index` for them."""
        numbers = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
        return list(compress(self.geometries, kept)), numbers[self.geometry_index]

    def _swept_copy(self, geometries: list[Any], geometry_index: NDArray[np.int32]) -> "World":
        world = copy(self)
        world.geometries, world.geometry_index = geometries, geometry_index
        world.accel, world.swept, world.is_swept = WorldAccel(), None, True
        return world

    def _flatten_singular(self, affine: NDArray[np.float64]) -> None:
        """A matrix with no inverse flattens its mesh. Do that to the mesh, and mend the matrix."""
        rows = np.flatnonzero(_is_singular(_columns(affine)))
        self._has_singular = bool(len(rows))
        if not self._has_singular:
            return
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


def _columns(affine: NDArray[np.floating]) -> Any:
    """From (N, 3, 4) to (4, 3, N), as elementwise functions take vectors."""
    return affine.transpose(2, 1, 0).astype(np.float64, order="C")


def _is_singular(columns: Any) -> NDArray[np.bool_]:
    x, y, z, _ = columns
    volume = dot(x, cross(y, z))
    return abs(volume) <= SINGULAR * np.sqrt(dot(x, x) * dot(y, y) * dot(z, z))


def _invert(columns: Any) -> NDArray[np.float64]:
    x, y, z, translation = columns
    adjugate = (cross(y, z), cross(z, x), cross(x, y))
    return np.array([(*row, -dot(row, translation)) for row in adjugate]) / dot(x, adjugate[0])


def _transform_boxes(columns: Any, bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """From bounds of shape (N, 2, 3) to boxes of shape (2, 3, N)."""
    low, high = np.ascontiguousarray(bounds.transpose(1, 2, 0))
    centre = dot(columns, (low + high) / 2) + columns[3]
    half = dot(abs(columns[:3]), (high - low) / 2)
    half += BOX_MARGIN * (abs(centre) + abs(columns[3]) + half).sum(axis=0)
    return np.array([centre - half, centre + half])
