"""What a field can ask about its hits: Python numbers for one ray, arrays for a batch."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.cameras.camera import Camera
from ..core.dispatch import Host
from ..core.gather import gather_for
from ..core.gather.numpy_gather import Tables, look_up
from ..core.pipeline import Ray
from ..core.rays import HitRecord, HitRecords, Rays, WorldRays
from ..core.surface import CornerValues, interpolate, point_at, triangle_normal, world_normal
from ..scene.snapshot.prototypes import Prototype
from ..scene.snapshot.snapshot import Snapshot
from ..scene.visibility.filtered_scene import FilteredScene
from . import mesh_data, swept_fields
from .fields import FIELDS, OnSwept

ValuesOf = Callable[[Prototype], CornerValues | None]


class OneHit:
    __slots__ = ("camera", "filtered", "prototype", "ray", "records")

    filtered: FilteredScene
    prototype: Prototype
    ray: Ray
    camera: Camera | None
    records: HitRecord

    @property
    def prototypes(self) -> dict[int, Prototype]:
        """Those that were hit, by their index."""
        return {self.filtered.prototype_index.item(self.records.instance): self.prototype}

    def field(self, name: str) -> Any:
        field = FIELDS[name]
        if not self.prototype.mesh.kind or field.on_swept is OnSwept.AS_READ:
            return field.read(self)
        if field.on_swept is OnSwept.MISSING:
            return [field.miss] * len(field.columns) if len(field.columns) > 1 else field.miss
        return swept_fields.of_one(self, field.on_swept is OnSwept.NORMAL)

    def point(self) -> Any:
        return point_at(self.ray, self.records.t)

    def depth(self) -> float:
        return self.camera.depth(self.ray, self.records.t) if self.camera else math.nan

    def barycentric(self) -> list[float]:
        return [self.records.u, self.records.v]

    def normal(self, normals_of: ValuesOf | None = None) -> Any:
        """In world space: the triangle's own, or else interpolated from these."""
        world, record = self.filtered.world, self.records
        if normals_of:
            local: Any = self.interpolated(normals_of, 3)
        else:
            geometry = world.geometries[world.geometry_index.item(record.instance)]
            corners = geometry.vertices.of(record.triangle)
            local = triangle_normal(*corners.tolist())
        return world_normal(world.world_to_local[record.instance].tolist(), local)

    def interpolated(self, values_of: ValuesOf, width: int) -> list[float]:
        """NaN where a mesh has no such values."""
        if (values := values_of(self.prototype)) is None:
            return [math.nan] * width
        u, v = self.barycentric()
        return [
            interpolate(a, b, c, u, v) for a, b, c in values.of(self.records.triangle).T.tolist()
        ]

    def by_triangle(self, table_of: Callable[[Prototype], NDArray[np.int32]]) -> int:
        return table_of(self.prototype).item(self.records.triangle)

    def by_instance(self, table_of: Callable[[Snapshot], NDArray[Any]], miss: float) -> Any:
        row = self.filtered.rows.item(self.records.instance)
        return table_of(self.filtered.snapshot)[row].tolist()

    def nearest_element(self, of_edges: bool) -> tuple[int, list[float]]:
        """The base face's nearest vertex or edge, and that one's nearest world point."""
        elements, places = mesh_data.nearest_element(self, of_edges)
        return elements.item(), places[0].tolist()

    smooth_normal: Any = mesh_data.smooth_normal


class ManyHits:
    """OneHit's methods, for a batch."""

    def __init__(
        self, filtered: FilteredScene, rays: Rays, records: HitRecords, host: Host
    ) -> None:
        self.filtered, self.rays = filtered, rays
        self.records: HitRecords = records
        self.gather = gather_for(rays, records, host)
        self._fields: dict[str, NDArray[Any]] = {}
        self._nearest: dict[bool, tuple[NDArray[np.int32], NDArray[np.float64]]] = {}

    def with_rays(self, rays: Rays, records: HitRecords) -> "ManyHits":
        return ManyHits(self.filtered, rays, records, self.gather.host)

    def field(self, name: str) -> NDArray[Any]:
        if name not in self._fields:
            field = FIELDS[name]
            values = field.read(
                self if field.on_swept is OnSwept.AS_READ else self._without_swept or self
            )
            if field.on_swept not in (OnSwept.AS_READ, OnSwept.MISSING) and self._without_swept:
                swept = self._only(self.filtered.table.is_swept)
                own = swept_fields.of_many(swept, field.on_swept is OnSwept.NORMAL)
                np.copyto(values, own, where=swept.records.instance[:, None] >= 0)
            self._fields[name] = values
        return self._fields[name]

    @cached_property
    def _without_swept(self) -> "ManyHits | None":
        """With a miss in place of each hit on a point or a hair; None if there is no such hit."""
        if self.filtered.world.swept is None:
            return None
        is_swept = self.filtered.table.is_swept
        return self._only(~is_swept) if self.records.instance_was_hit[is_swept].any() else None

    def _only(self, instances: NDArray[np.bool_]) -> "ManyHits":
        return self.with_rays(self.rays, swept_fields.only(self.records, instances))

    @cached_property
    def prototypes(self) -> dict[int, Prototype]:
        return self.filtered.prototypes_among(self.records.instance_was_hit)

    def point(self) -> NDArray[np.float64]:
        return self.gather.points()

    def depth(self) -> NDArray[np.float64]:
        if isinstance(self.rays, WorldRays):
            return np.where(self.records.instance >= 0, math.nan, math.inf)
        return self.gather.depths(self.rays)

    def barycentric(self) -> NDArray[np.float32]:
        return self.gather.barycentrics()

    def normal(self, normals_of: ValuesOf | None = None) -> NDArray[np.float32]:
        world = self.filtered.world
        if normals_of:
            return self.gather.normals(self._tables(normals_of), world.world_to_local, smooth=True)
        # The World's geometry is the mesh's own, unless a zero scale has flattened it.
        used = np.unique(world.geometry_index[self.records.instance_was_hit]).tolist()
        tables = Tables({i: world.geometries[i].vertices for i in used}, world.geometry_index)
        return self.gather.normals(tables, world.world_to_local, smooth=False)

    def interpolated(self, values_of: ValuesOf, width: int) -> NDArray[np.floating]:
        return self.gather.interpolated(self._tables(values_of), width)

    def by_triangle(self, table_of: Callable[[Prototype], NDArray[np.int32]]) -> NDArray[np.int32]:
        return self.gather.by_triangle(self._tables(table_of))

    def by_instance(self, table_of: Callable[[Snapshot], NDArray[Any]], miss: float) -> Any:
        values = table_of(self.filtered.snapshot)[self.filtered.rows]
        table = np.concatenate([values, np.full((1, *values.shape[1:]), miss, values.dtype)])
        return look_up(table, self.records.instance)

    def nearest_element(self, of_edges: bool) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        if of_edges not in self._nearest:
            self._nearest[of_edges] = mesh_data.nearest_element(self, of_edges)
        return self._nearest[of_edges]

    smooth_normal: Any = mesh_data.smooth_normal

    def _tables(self, table_of: Callable[[Prototype], Any]) -> Tables:
        by_key = {index: table_of(each) for index, each in self.prototypes.items()}
        return Tables(by_key, self.filtered.prototype_index)


HitData: TypeAlias = OneHit | ManyHits
