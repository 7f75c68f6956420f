"""What a material's program can ask about the hits that it runs on.

Vectors come components first, in float32.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.elementwise import transform_point
from ...core.pipeline import Ray
from ...core.surface import interpolate, point_at, world_normal
from . import mesh_values
from .arithmetic import normalise
from .color import srgb_to_linear
from .images import FIRST_TILE, ImageUse
from .query_data import QueryData
from .texture import Floats


class ShadingPoints:
    """Hits on one material. `hits` is a HitRecord with an array in each field."""

    def __init__(self, data: QueryData, hits: Any, rays: Callable[[], Ray]) -> None:
        self._data, self._hits, self._rays = data, hits, rays
        self._count = len(self._hits.t)
        self.unknown = np.zeros(self._count, bool)  # where the program's result means nothing
        self.problem: tuple[str, str] | None = None  # the first node at fault, and why

    def give_up(self, node: str, why: str, rows: Any = slice(None)) -> Floats:
        self.unknown[rows] = True
        self.problem = self.problem or (node, why)
        return np.zeros(self._count, np.float32)

    def is_camera_ray(self) -> Floats:
        return np.full(self._count, self._data.view is not None, np.float32)

    def backfacing(self) -> Floats:
        return (~self._hits.front).astype(np.float32)

    def direction(self) -> Floats:
        return self._rows(self._ray.direction)

    def position(self) -> Floats:
        return self._rows(self._position)

    def camera_position(self, node: str) -> Any:
        if self._data.view is None:
            return self._without_view(node)
        x, y, z = transform_point(self._data.view.view_matrix, self._position)
        return self._rows((x, y, -z))

    def window_position(self, node: str) -> Any:
        if (view := self._data.view) is None:
            return self._without_view(node)
        x, y = ((view.camera.world_to_pixel(np.column_stack(self._position)) + 0.5) / view.size).T
        return self._rows((x, 1 - y if view.origin == "top-left" else y, 0.0))

    def local_normal(self) -> Floats:
        """On the side that the ray came from."""
        x, y, z = self.interpolated("Normals")
        side = 1 - 2 * self.backfacing()
        return self._rows(normalise((x * side, y * side, z * side)))

    def normal(self) -> Floats:
        inverses = self._data.filtered.world.world_to_local[self._hits.instance]
        return self._rows(world_normal(inverses.transpose(1, 2, 0), tuple(self.local_normal())))

    def interpolated(self, kind: str, name: str = "") -> list[Floats]:
        """`kind` names a class of MeshValues."""
        hits, wanted = self._hits, getattr(mesh_values, kind)(name)
        if (swept := self._data.filtered.table.is_swept.take(hits.instance)).any():
            self.give_up(
                "coordinates or attributes", "which are not read on points and hair", swept
            )
        corners = self._data.at_corners(wanted, hits.instance, hits.triangle)
        return [interpolate(a, b, c, hits.u, hits.v) for a, b, c in corners.T]

    def sample(
        self, use: ImageUse, u: Any, v: Any, filtering: tuple[str, str], straight: bool, node: str
    ) -> Floats:
        """A row for alpha or for each of red, green and blue."""
        if np.ndim(u) + np.ndim(v) < 2:
            u, v = self._rows((u, v))
        values = np.zeros((3 if use.color else 1, self._count), np.float32)
        for tile, rows, x, y in _by_tile(u, v) if use.tiled else [(FIRST_TILE, slice(None), u, v)]:
            texture = self._data.texture(use, tile)
            if isinstance(texture, str):
                self.give_up(node, texture, rows)
                continue
            texels: Any = texture.sample(x, y, *filtering)
            if len(texels) == 4:
                texels, alpha = texels[:3], texels[3]
                texels = texels / np.where(alpha != 0, alpha, 1) if straight else texels
            values[:, rows] = srgb_to_linear(texels) if texture.is_srgb else texels
        return values

    @cached_property
    def _ray(self) -> Ray:
        return self._rays()

    @cached_property
    def _position(self) -> Any:
        return point_at(self._ray, self._hits.t)

    def _rows(self, components: Any) -> Floats:
        return np.array([np.broadcast_to(each, self._count) for each in components], np.float32)

    def _without_view(self, node: str) -> Any:
        return [self.give_up(node, "which needs a camera")] * 3


def _by_tile(u: Floats, v: Floats) -> list[tuple[int, NDArray[np.intp], Floats, Floats]]:
    """UDIM tiles, the rows on each, and their coordinates in it. Tile 0 is beyond all others."""
    column, row = np.floor(u), np.floor(v)
    inside = (column >= 0) & (column < 10) & (row >= 0) & (row < 100)
    tiles = np.where(inside, FIRST_TILE + column + 10 * row, 0).astype(np.int32)
    groups = [(tile, np.flatnonzero(tiles == tile)) for tile in np.unique(tiles).tolist()]
    return [(tile, rows, (u - column)[rows], (v - row)[rows]) for tile, rows in groups]
