"""The answers for a batch of rays, as arrays."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from operator import index as as_index
from typing import Any, ClassVar

import numpy as np
from bpy.types import Object
from numpy.typing import DTypeLike, NDArray

from ..core.cameras.camera import Camera
from ..core.pipeline import local_to_triangle, world_to_local
from ..core.ragged import Packed
from ..core.rays import HitRecord, HitRecords, Rays
from ..core.surface import interpolate, point_at, world_normal
from ..scene.host import thread_count
from ..scene.snapshot.mesh import MeshCopy
from ..scene.snapshot.prototypes import Prototype
from ..scene.visibility.filtered_scene import FilteredScene
from .hit import Hit

MOST_THREADS = 4  # between NumPy's calls they wait for one another
CHUNK = 32768  # rays at a time, so that the temporaries stay in the processor's cache

Rows = NDArray[np.intp]
Floats = NDArray[np.floating]
Indices = NDArray[np.int32]


class Hits:
    """`Hit`'s fields with a row for each ray, each computed when first read.

    A miss is -1 in indices, infinity in `distance` and `depth`, and NaN elsewhere.
    """

    ARRAYS: ClassVar[tuple[str, ...]] = (
        *("hit", "has_face", "object_index", "instancer_index", "instance_id", "face"),
        *("evaluated_face", "triangle", "barycentric", "location", "local_location", "normal"),
        *("front_facing", "distance", "depth", "uv", "material_index", "matrix_world"),
    )

    def __init__(
        self, filtered: FilteredScene, rays: Rays, records: HitRecords, shape: tuple[int, ...]
    ) -> None:
        self.shape = shape
        self._filtered, self._rays, self._records = filtered, rays, records
        self._threads = thread_count()
        self._camera: Camera | None = getattr(rays, "camera", None)

    @cached_property
    def hit(self) -> NDArray[np.bool_]:
        return self._shaped(self._records.instance >= 0)

    @cached_property
    def has_face(self) -> NDArray[np.bool_]:
        return self._shaped(self.face.ravel() >= 0)

    @property
    def objects(self) -> tuple[Object, ...]:
        """Those that were hit, in order of name. `object_index` points into this."""
        return tuple(each for _, each in self._objects)

    @property
    def object_names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self._objects)

    @cached_property
    def object_index(self) -> Indices:
        return self._index_among(self._objects, _named_object)

    @property
    def instancers(self) -> tuple[Object, ...]:
        return tuple(each for _, each in self._instancers)

    @property
    def instancer_names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self._instancers)

    @cached_property
    def instancer_index(self) -> Indices:
        return self._index_among(self._instancers, _named_instancer)

    @cached_property
    def instance_id(self) -> Indices:
        return self._by_instance(self._filtered.snapshot.instance_ids[self._filtered.rows], -1)

    @cached_property
    def face(self) -> Indices:
        return self._by_triangle(lambda prototype: prototype.base_faces)

    @cached_property
    def evaluated_face(self) -> Indices:
        return self._by_triangle(lambda prototype: prototype.mesh.faces)

    @cached_property
    def material_index(self) -> Indices:
        return self._by_triangle(lambda prototype: prototype.mesh.materials)

    @cached_property
    def triangle(self) -> Indices:
        return self._shaped(self._records.triangle)

    @cached_property
    def distance(self) -> NDArray[np.float64]:
        return self._shaped(self._records.t)

    @cached_property
    def depth(self) -> Floats:
        def compute(rows: Rows) -> Any:
            ray, t = self._rays.take(rows), self._records.t[rows]
            return self._camera.depth(ray, t) if self._camera else math.nan

        return self._by_hit(compute, np.float64, (), math.inf)

    @cached_property
    def location(self) -> NDArray[np.float64]:
        t = self._records.t
        return self._by_hit(lambda rows: point_at(self._rays.take(rows), t[rows]), np.float64, (3,))

    @cached_property
    def barycentric(self) -> Floats:
        return self._shaped(np.ascontiguousarray(self._intersections[:, :2]))

    @cached_property
    def front_facing(self) -> NDArray[np.bool_]:
        return self._shaped(self._intersections[:, 2] == 1)

    @cached_property
    def normal(self) -> Floats:
        def compute(rows: Rows) -> Any:
            return world_normal(self._inverses(rows), *self._searched_corners(rows))

        return self._by_hit(compute, np.float32, (3,))

    @cached_property
    def local_location(self) -> Floats:
        triangles = self._pack(lambda prototype: prototype.mesh.geometry.triangles, (-1, -1, -1))
        positions = self._pack(lambda prototype: prototype.mesh.geometry.positions, (math.nan,) * 3)
        return self._interpolated(partial(self._at_corners, triangles, positions), 3)

    @cached_property
    def uv(self) -> Floats:
        uvs_of = cache(MeshCopy.uvs)
        uvs = self._pack(lambda prototype: uvs_of(prototype.mesh), np.full((3, 2), math.nan))
        instance, triangle = self._records.instance, self._records.triangle

        def at_corners(rows: Rows) -> Any:
            by_ray = uvs.take(instance[rows], triangle[rows])
            return by_ray.transpose(1, 2, 0).astype(np.float64, order="C")

        return self._interpolated(at_corners, 2)

    @cached_property
    def matrix_world(self) -> Floats:
        return self._by_instance(self._filtered.snapshot.matrices[self._filtered.rows], math.nan)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | tuple[int, int]) -> Hit | None:
        """`hits[i]`, or `hits[y, x]` for an image."""
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) != len(self.shape):
            raise IndexError(f"hits of shape {self.shape} need {len(self.shape)} indices")
        row = 0
        for each, size in zip(indices, self.shape, strict=True):
            if not -size <= as_index(each) < size:
                raise IndexError(f"index {index} is outside hits of shape {self.shape}")
            row = row * size + as_index(each) % size
        return self._hit_at(row)

    def __iter__(self) -> Iterator[Hit | None]:
        """Every ray's answer; row by row for an image."""
        return map(self._hit_at, range(len(self._rays)))

    def __repr__(self) -> str:
        return f"<Hits, shape {self.shape}, {np.count_nonzero(self.hit)} hit>"

    def _hit_at(self, row: int) -> Hit | None:
        record = HitRecord(*(getattr(self._records, name).item(row) for name in HitRecord._fields))
        if record.instance < 0:
            return None
        return Hit.at(self._filtered, self._rays.take(row), self._camera, record)

    @cached_property
    def _prototypes(self) -> dict[int, Prototype]:
        return self._filtered.prototypes_among(self._records.instance_was_hit)

    @cached_property
    def _objects(self) -> list[tuple[str, Object]]:
        return self._distinct(_named_object)

    @cached_property
    def _instancers(self) -> list[tuple[str, Object]]:
        return self._distinct(_named_instancer)

    def _distinct(self, named: Callable[[Prototype], Any]) -> list[tuple[str, Object]]:
        distinct = dict.fromkeys(named(prototype) for prototype in self._prototypes.values())
        return sorted((each for each in distinct if each[0] is not None), key=lambda each: each[0])

    def _index_among(self, listed: list[Any], named: Callable[[Prototype], Any]) -> Indices:
        numbers = {each: number for number, each in enumerate(listed)}
        by_part = np.full(len(self._filtered.prototypes), -1, np.int32)
        by_part[list(self._prototypes)] = [
            numbers.get(named(prototype), -1) for prototype in self._prototypes.values()
        ]
        return self._by_instance(by_part[self._filtered.prototype_index], -1)

    def _shaped(self, rows: NDArray[Any]) -> NDArray[Any]:
        # Other fields are computed from these later, so they must not change.
        array = rows.reshape(self.shape + rows.shape[1:])
        array.flags.writeable = False
        return array

    def _by_instance(self, values: NDArray[Any], miss: float) -> NDArray[Any]:
        table = np.concatenate([values, np.full((1, *values.shape[1:]), miss, values.dtype)])
        return self._shaped(table.take(self._records.instance, 0, mode="wrap"))

    def _pack(self, array_of: Callable[[Prototype], Any], miss: Any) -> Packed:
        arrays = {index: array_of(prototype) for index, prototype in self._prototypes.items()}
        return Packed(arrays, self._filtered.prototype_index, miss)

    def _by_triangle(self, array_of: Callable[[Prototype], Indices]) -> Indices:
        table = self._pack(array_of, -1)
        instance, triangle = self._records.instance, self._records.triangle
        values = np.empty(len(instance), np.int32)

        def fill(rows: slice) -> None:
            values[rows] = table.take(instance[rows], triangle[rows])

        self._in_chunks(fill, len(values))
        return self._shaped(values)

    def _by_hit(
        self,
        compute: Callable[[Rows], Any],
        dtype: DTypeLike,
        row_shape: tuple[int, ...],
        miss: float = math.nan,
    ) -> NDArray[Any]:
        """`compute` gives the values for some rays that hit, components first."""
        values = np.full((len(self._rays), *row_shape), miss, dtype)
        hit_rows = np.flatnonzero(self.hit)

        def fill(chunk: slice) -> None:
            rows = hit_rows[chunk]
            computed = compute(rows)
            if row_shape:
                for column, component in zip(values.T, computed, strict=True):
                    column[rows] = component
            else:
                values[rows] = computed

        self._in_chunks(fill, len(hit_rows))
        return self._shaped(values)

    def _in_chunks(self, work: Callable[[slice], None], count: int) -> None:
        chunks = [slice(start, start + CHUNK) for start in range(0, count, CHUNK)]
        threads = min(self._threads, len(chunks) // 4, MOST_THREADS)
        if threads < 2:
            for chunk in chunks:
                work(chunk)
            return
        with ThreadPoolExecutor(threads, "raypick") as pool:
            list(pool.map(work, chunks))

    def _interpolated(self, at_corners: Callable[[Rows], Any], width: int) -> Floats:
        intersections = self._intersections

        def compute(rows: Rows) -> Any:
            u, v, _ = intersections.take(rows, 0).T
            a, b, c = at_corners(rows)
            return interpolate(a, b, c, u, v)

        return self._by_hit(compute, np.float32, (width,))

    def _at_corners(self, indices: Packed, values: Packed, rows: Rows) -> Any:
        """Indexed [corner][component][ray]."""
        instance = self._records.instance[rows]
        corners = indices.take(instance, self._records.triangle[rows]).T
        return values.take(instance, corners).transpose(0, 2, 1).astype(np.float64, order="C")

    @cached_property
    def _searched_geometry(self) -> tuple[Packed, Packed]:
        world = self._filtered.world
        used = np.unique(world.geometry_index[self._records.instance_was_hit]).tolist()
        triangles = {index: world.geometries[index].triangles for index in used}
        positions = {index: world.geometries[index].positions for index in used}
        return (
            Packed(triangles, world.geometry_index, (-1, -1, -1)),
            Packed(positions, world.geometry_index, (math.nan,) * 3),
        )

    def _searched_corners(self, rows: Rows) -> Any:
        return self._at_corners(*self._searched_geometry, rows)

    def _inverses(self, rows: Rows) -> Any:
        instances, inverses = self._records.instance[rows], self._filtered.world.world_to_local
        if (instances == instances[0]).all():
            return inverses[instances[0]].tolist()
        return np.ascontiguousarray(inverses.take(instances, 0).transpose(1, 2, 0))

    @cached_property
    def _intersections(self) -> Floats:
        """Each ray's u, v and front, which the searches do not spend time on writing."""

        def compute(rows: Rows) -> Any:
            local = world_to_local(self._inverses(rows), self._rays.take(rows))
            return local_to_triangle(local, *self._searched_corners(rows))[2:]

        return self._by_hit(compute, np.float32, (3,)).reshape(-1, 3)


def _named_object(prototype: Prototype) -> tuple[str, Object]:
    return prototype.object_name, prototype.object


def _named_instancer(prototype: Prototype) -> tuple[str | None, Object | None]:
    return prototype.instancer_name, prototype.instancer
