"""The objects that Cycles' Simplify settings drop for being far away or out of view."""

from collections.abc import Callable
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...core.cameras.camera import Floats
from ...core.cameras.view import View
from ...core.geometry import box_corners
from ..snapshot.snapshot import Snapshot


class CyclesCulling(NamedTuple):
    view: View
    by_view: frozenset[Object]
    by_distance: frozenset[Object]
    margin: float
    distance: float

    @classmethod
    def of(cls, render_view: Callable[[], View | None]) -> "CyclesCulling | None":
        """None if a render would cull nothing. `render_view` is None for a panorama."""
        scene = bpy.context.scene
        render = scene.render
        if not render.use_simplify or bpy.context.engine != "CYCLES" or render.use_multiview:
            return None
        settings = scene.cycles

        def switched_on(name: str) -> frozenset[Object]:
            objects = bpy.data.objects if getattr(settings, name) else ()
            return frozenset(each for each in objects if getattr(each.cycles, name))

        margin, distance = settings.camera_cull_margin, settings.distance_cull_margin
        by_view = switched_on("use_camera_cull")
        by_distance = switched_on("use_distance_cull") if distance else frozenset()
        view = render_view() if by_view or by_distance else None
        return cls(view, by_view, by_distance, margin, distance) if view else None

    def kept(self, snapshot: Snapshot) -> NDArray[np.bool_]:
        """For each row of the snapshot. With both tests on, passing either keeps an object."""
        by_view, by_distance = (
            np.array([each.object in tested for each in snapshot.prototypes], bool)
            for tested in (self.by_view, self.by_distance)
        )
        kept = ~(by_view | by_distance)[snapshot.prototype_index]
        rows = np.flatnonzero(~kept)
        index, matrices = snapshot.prototype_index[rows], snapshot.matrices[rows].astype(float)
        bounds = np.array([each.mesh.geometry.bounds for each in snapshot.prototypes], float)
        local = box_corners(bounds.reshape(-1, 2, 3))[index]
        corners = np.insert(local, 3, 1.0, axis=2) @ matrices.transpose(0, 2, 1)

        eye = np.linalg.inv(self.view.view_matrix)[:, 3]
        gap = np.linalg.norm(eye.clip(corners.min(axis=1), corners.max(axis=1)) - eye, axis=1)
        near_enough = by_distance[index] & (gap <= self.distance)
        kept[rows] = near_enough | (by_view[index] & self._in_view(corners))
        return kept

    def _in_view(self, corners: Floats) -> NDArray[np.bool_]:
        to_clip = self.view.projection_matrix @ self.view.view_matrix
        x, y, z, w = np.moveaxis(corners @ to_clip.T, 2, 0)
        depth, edge = (z + w) / 2, 1 + 2 * self.margin
        with np.errstate(all="ignore"):
            ndc = np.stack([x, y]) / np.where(depth < 0, -w, w)  # Cycles mirrors what is behind
        aside = (ndc.min(axis=2) >= edge) | (ndc.max(axis=2) <= -edge)
        return ~aside.any(axis=0) & (depth >= -self.margin).any(axis=1)
