"""Rays, queries and records as the traversal kernels take them, which is on trust."""

from collections.abc import Sized
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..cameras.linear import LinearCamera, as_rows
from ..error_bounds import eye_distance
from ..pipeline import CameraParams
from ..query import Query
from ..rays import COLUMN_TYPES, HitRecords, ImageRays, PixelRays, Rays, WorldRays
from .traverse.packet_state import Image
from .traverse.scene_data import BatchQuery
from .traverse.stream_state import CAST, FINISHED, PIXELS, RaySource, Vectors

NO_MASK = np.empty(0, np.bool_)
_ZEROS, _TABLE, _COLUMN = as_rows(np.zeros((2, 3))), np.empty((0, 4)), np.empty(0)
_NO_CAMERA = CameraParams(0.0, 0.0, 0.0, 0.0, 0.0, _ZEROS, _ZEROS, as_rows(np.eye(4)))
_NO_VECTORS = Vectors(_TABLE, _TABLE.astype(np.float32))
_NO_RAYS = RaySource(
    FINISHED, _NO_CAMERA, _TABLE, _NO_VECTORS, _NO_VECTORS, _COLUMN, _COLUMN, _TABLE
)


def from_row(records: HitRecords, row: int) -> HitRecords:
    return HitRecords._make(
        (*(column[row:] for column in records.columns), records.instance_was_hit)
    )


def empty_records(count: int, instance_count: int) -> HitRecords:
    columns = (np.empty(count, dtype) for dtype in COLUMN_TYPES)
    return HitRecords._make((*columns, np.zeros(instance_count, np.bool_)))


def batch_query(query: Query, ray_count: int, instances: Sized) -> BatchQuery:
    after = empty_records(0, 0)
    if query.after is not None:
        pairs = zip(query.after, COLUMN_TYPES, strict=False)
        columns: Any = (np.ascontiguousarray(*each).reshape(ray_count) for each in pairs)
        after = HitRecords._make((*columns, NO_MASK))
    return BatchQuery(query.any_hit, mask_of(instances, query), after, query.leave_surface)


def mask_of(instances: Sized, query: Query) -> NDArray[np.bool_]:
    if query.mask is None:
        return NO_MASK
    return np.ascontiguousarray(query.mask, np.bool_).reshape(len(instances))


def _aligned(array: Any) -> NDArray[np.float64]:
    return np.require(array, np.float64, ["ALIGNED"])


def _vectors(table: NDArray[Any]) -> Vectors:
    if table.dtype == np.float32:
        return Vectors(np.empty((0, 3)), table)
    return Vectors(table.astype(np.float64, copy=False), np.empty((0, 3), np.float32))


def _planes(rays: Rays) -> NDArray[np.float64]:
    return np.array(rays.planes, np.float64).reshape(-1, 4)


def source_of(rays: Rays) -> RaySource | None:
    """The rays as the stream kernel makes them itself, if it can."""
    source = _NO_RAYS._replace(planes=_planes(rays))
    if isinstance(rays, WorldRays):
        origins, directions = _vectors(rays.origins), _vectors(rays.directions)
        near, far = _aligned(rays.near), _aligned(rays.far)
        return source._replace(
            kind=CAST, origins=origins, directions=directions, near=near, far=far
        )
    if isinstance(rays, PixelRays) and isinstance(rays.camera, LinearCamera):
        return source._replace(kind=PIXELS, camera=rays.camera.params, pixels=_aligned(rays.pixels))
    return None


def image_of(rays: ImageRays) -> Image:
    camera = cast(LinearCamera | LensCamera, rays.camera)
    projection = _NO_CAMERA.inverse_view, 0.0, 0.0  # a lens has one for each tile
    if isinstance(camera, LinearCamera):
        least_w = camera.params.near if camera.has_eye else 1.0
        projection = as_rows(camera.to_pixels), eye_distance(camera), least_w
    return Image(camera.params, _planes(rays), rays.corner, rays.size, *projection)


def finished_rays(origins: Any, directions: Any, near: Any, far: Any) -> RaySource:
    origins, directions = _vectors(origins), _vectors(directions)
    return _NO_RAYS._replace(origins=origins, directions=directions, near=near, far=far)
