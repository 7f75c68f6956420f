"""The answers for a batch of rays, as arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..core.rays import HitRecords, ImageRays, Rays
from ..scene.snapshot.prototypes import Prototype
from .fields import COPIED_FIELDS, FIELDS
from .hit import Hit, LazyHit
from .hit_data import ManyHits
from .instances import Instance, InstanceNumbering
from .layers import Layer, Trace, next_faces
from .mesh_data import attribute

Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]


class Hits:
    """`Hit`'s fields with a row for each ray, each computed when first read.

    A miss is -1 in indices, infinity in `distance` and `depth`, and NaN elsewhere.
    """

    ARRAYS: ClassVar[tuple[str, ...]] = (
        "hit",
        "object_index",
        "instancer_index",
        "instance_index",
        *COPIED_FIELDS,
    )

    instance_id: Indices
    face: Indices
    has_face: Flags
    evaluated_face: Indices
    triangle: Indices
    barycentric: Singles
    location: Doubles
    local_location: Singles
    normal: Singles
    front_facing: Flags
    distance: Doubles
    depth: Doubles
    uv: Singles
    material_index: Indices
    matrix_world: Singles
    kind: Indices  # 0 for a face, 1 for a point, 2 for a curve
    element: Indices
    smooth_normal: Singles
    vertex: Indices
    edge: Indices
    vertex_location: Doubles

    def __init__(
        self, at: ManyHits, shape: tuple[int, ...], trace: Trace, earlier: tuple[Layer, ...] = ()
    ) -> None:
        self._at, self.shape, self._trace, self._earlier = at, shape, trace, earlier

    def attribute(self, name: str) -> NDArray[np.floating]:
        """An attribute, UV map, colour or vertex group at each hit; NaN where a mesh lacks it."""
        values = attribute(self._at, name)
        return self._shaped(values if values.shape[1] > 1 else values.ravel())

    def behind(self) -> "Hits":
        """Each ray's next face, as in `pick_all`."""
        layers = (*self._earlier, Layer.of(self._at))
        return Hits(next_faces(self._at, layers, self._trace), self.shape, self._trace, layers)

    @cached_property
    def hit(self) -> Flags:
        return self._shaped(self._at.records.instance >= 0)

    @property
    def objects(self) -> tuple[Object, ...]:
        """Those that were hit, in order of name. `object_index` points into this."""
        return self._objects.objects

    @property
    def object_names(self) -> tuple[str, ...]:
        return self._objects.names

    @cached_property
    def object_index(self) -> Indices:
        return self._by_prototype(self._objects.numbers)

    @property
    def instancers(self) -> tuple[Object, ...]:
        return self._instancers.objects

    @property
    def instancer_names(self) -> tuple[str, ...]:
        return self._instancers.names

    @cached_property
    def instancer_index(self) -> Indices:
        return self._by_prototype(self._instancers.numbers)

    @cached_property
    def instance_index(self) -> Indices:
        return self._shaped(self._at.by_instance(lambda _: self._instances.numbers, -1))

    @cached_property
    def instances(self) -> tuple[Instance, ...]:
        """The placed copies that were hit. `instance_index` points into this."""
        return self._instances.describe(self.instance_index)

    def __len__(self) -> int:
        return self.shape[0]

    if TYPE_CHECKING:  # `typing` would keep these alive, and bpy 4.5 from exiting

        @overload
        def __getitem__(self, index: int | tuple[int, int]) -> Hit | None: ...  # type: ignore[overload-overlap]

        @overload
        def __getitem__(
            self, index: slice | tuple[Any, ...] | NDArray[Any] | list[Any]
        ) -> "Hits": ...

    def __getitem__(self, index: Any) -> "Hit | Hits | None":
        """`hits[i]`, or `hits[y, x]` for an image. Slices, masks and index arrays give `Hits`."""
        indices = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(each, Integral) for each in indices):
            return self._slice(index)
        if len(indices) != len(self.shape):
            raise IndexError(f"hits of shape {self.shape} need {len(self.shape)} indices")
        row = 0
        for each, size in zip(indices, self.shape, strict=True):
            if not -size <= each < size:
                raise IndexError(f"index {index} is outside hits of shape {self.shape}")
            row = row * size + int(each) % size
        return self._hit_at(row)

    def __iter__(self) -> Iterator[Hit | None]:
        """Every ray's answer; row by row for an image."""
        return map(self._hit_at, range(len(self._at.rays)))

    def __repr__(self) -> str:
        return f"<Hits, shape {self.shape}, {np.count_nonzero(self.hit)} hit>"

    def _hit_at(self, row: int) -> Hit | None:
        at = self._at
        record = at.records.at(row)
        if record.instance < 0:
            return None
        camera = getattr(at.rays, "camera", None)
        prototype = at.filtered.prototype_of(record.instance)
        return Hit(LazyHit(at.filtered, prototype, at.rays.take(row), camera, record))

    @cached_property
    def _objects(self) -> "_Numbering":
        return _Numbering(self._at, attrgetter("object_name", "object"))

    @cached_property
    def _instancers(self) -> "_Numbering":
        return _Numbering(self._at, attrgetter("instancer_name", "instancer"))

    @cached_property
    def _instances(self) -> InstanceNumbering:
        return InstanceNumbering(self._at)

    def _slice(self, index: Any) -> "Hits":
        """It keeps this one's numbers for objects and instances."""
        at, (*_, width) = self._at, self.shape
        places = [each[index] for each in np.broadcast_arrays(*np.indices(self.shape, sparse=True))]
        shape = places[0].shape
        if not 1 <= len(shape) <= 2:
            raise IndexError(f"a slice of hits must have one or two dimensions, not {len(shape)}")
        rays: Rays = at.rays
        if isinstance(rays, ImageRays) and isinstance(index, slice) and index.step in (None, 1):
            first, (left, top) = index.indices(len(self))[0], rays.corner
            rows: Any = slice(first * width, (first + shape[0]) * width)
            rays = replace(rays, corner=(left, top + first), size=shape[::-1])
        else:
            rows = np.ravel_multi_index(places, self.shape).ravel()
            rays = at.rays.subset(rows)
        columns = (column[rows] for column in at.records.columns)
        part = at.with_rays(rays, HitRecords._make((*columns, at.records.instance_was_hit)))
        return Hits(part, shape, self._trace, tuple(each.subset(rows) for each in self._earlier))

    def _by_prototype(self, numbers: Indices) -> Indices:
        return self._shaped(self._at.by_instance(lambda each: numbers[each.prototype_index], -1))

    def _shaped(self, rows: NDArray[Any]) -> NDArray[Any]:
        # Other fields are computed from these later, so they must not change.
        array = rows.reshape(self.shape + rows.shape[1:])
        array.flags.writeable = False
        return array


class _Numbering:
    """The distinct objects that were hit, in order of name, and each prototype's place there."""

    def __init__(self, at: ManyHits, named: Callable[[Prototype], tuple[str, Object]]) -> None:
        pairs = [named(each) for each in at.prototypes.values()]
        distinct = [pair for pair in dict.fromkeys(pairs) if pair[0] is not None]
        places = {pair: i for i, pair in enumerate(sorted(distinct, key=lambda pair: pair[0]))}
        self.names = tuple(name for name, _ in places)
        self.objects = tuple(each for _, each in places)
        self.numbers = np.full(len(at.filtered.prototypes), -1, np.int32)
        self.numbers[list(at.prototypes)] = [places.get(pair, -1) for pair in pairs]


def _add_field(name: str) -> None:
    field = cached_property(lambda hits: hits._shaped(hits._at.field(name)))
    field.__set_name__(Hits, name)
    setattr(Hits, name, field)


for _name in FIELDS:
    _add_field(_name)
