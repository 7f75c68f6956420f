"""Rays, queries and records as the traversal kernels take them, which is on trust."""

from collections.abc import Sized
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..cameras.lens_camera import LensCamera
from ..cameras.linear import LinearCamera, as_rows
from ..error_bounds import ROUNDING, eye_distance
from ..jit.parallel import aligned_empty
from ..pipeline import CameraParams, Ray
from ..query import Query
from ..rays import COLUMN_TYPES, HitRecords, ImageRays, PixelRays, Rays, WorldRays
from .traverse.packet_tile import Image
from .traverse.ray_source import CAST, FINISHED, PIXELS, RaySource
from .traverse.scene_data import BatchQuery, Scene

NO_MASK = np.empty(0, np.bool_)
_ZEROS = as_rows(np.zeros((2, 3)))
_NO_CAMERA = CameraParams(0.0, 0.0, 0.0, 0.0, 0.0, _ZEROS, _ZEROS, as_rows(np.eye(4)))
_ITEM_SIZES = {np.dtype(np.float32): 4, np.dtype(np.float64): 8}


def from_row(records: HitRecords, row: int) -> HitRecords:
    return HitRecords._make(
        (*(column[row:] for column in records.columns), records.instance_was_hit)
    )


def empty_records(count: int, instance_count: int) -> HitRecords:
    columns = (aligned_empty(count, dtype) for dtype in COLUMN_TYPES)
    return HitRecords._make((*columns, np.zeros(instance_count, np.bool_)))


_NO_RECORDS = empty_records(0, 0)


def batch_query(query: Query, ray_count: int, instances: Sized) -> BatchQuery:
    after = _NO_RECORDS
    if query.after is not None:
        pairs = zip(query.after, COLUMN_TYPES, strict=False)
        columns: Any = (np.ascontiguousarray(*each).reshape(ray_count) for each in pairs)
        after = HitRecords._make((*columns, NO_MASK))
    return BatchQuery(query.any_hit, mask_of(instances, query), after, query.leave_surface)


def mask_of(instances: Sized, query: Query) -> NDArray[np.bool_]:
    if query.mask is None:
        return NO_MASK
    return np.ascontiguousarray(query.mask, np.bool_).reshape(len(instances))


def _planes(rays: Rays) -> NDArray[np.float64]:
    return np.array(rays.planes, np.float64).reshape(-1, 4)


def _columns(*arrays: NDArray[Any]) -> NDArray[np.int64]:
    """The arrays must outlive this."""
    return np.array([(a.ctypes.data, *a.strides, _ITEM_SIZES[a.dtype]) for a in arrays], np.int64)


def source_of(rays: Rays) -> RaySource | None:
    """The rays as the kernels make them themselves, if they can."""
    if isinstance(rays, WorldRays):
        columns = _columns(*rays.origins.T, *rays.directions.T, rays.near, rays.far)
        return RaySource(CAST, _NO_CAMERA, columns, _planes(rays))
    if isinstance(rays, PixelRays) and isinstance(rays.camera, LinearCamera):
        return RaySource(PIXELS, rays.camera.params, _columns(*rays.pixels.T), _planes(rays))
    return None


def finished_rays(rays: Ray) -> RaySource:
    """From an array for each of their numbers."""
    columns = _columns(*rays.origin, *rays.direction, rays.near, rays.far)
    return RaySource(FINISHED, _NO_CAMERA, columns, np.empty((0, 4)))


def image_of(rays: ImageRays, scene: Scene) -> Image:
    camera = cast(LinearCamera | LensCamera, rays.camera)
    if isinstance(camera, LinearCamera):
        least_w = camera.params.near if camera.has_eye else 1.0
        distance, projection = eye_distance(camera), (as_rows(camera.to_pixels), least_w)
    else:  # a lens has a projection for each tile
        distance, projection = float(abs(camera.centre).sum()), (_NO_CAMERA.inverse_view, 0.0)
    abs_error = ROUNDING * distance + scene.flattened.error
    return Image(camera.params, _planes(rays), rays.corner, rays.size, abs_error, *projection)
