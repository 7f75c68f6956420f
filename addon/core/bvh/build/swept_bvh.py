"""The BVHs of points and hair. Their leaves hold only indices, and the keys stay where they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ...jit.simd import WIDTH
from ...swept_spheres.boxes import most_pieces, primitive_boxes
from ...swept_spheres.geometry import SweptSpheres
from ...world import World
from ..node import BLAS_NODE, INSTANCE, TLAS_NODE
from .binned_sah import ID_LANE, SIZE_LANE
from .driver import Bvh, bvh_over, finish, grow, records_of
from .tlas import SceneBvh, scene_of


@dataclass
class SweptBvh(SceneBvh):
    # For each geometry: the address of its keys, their number, and whether they are hair.
    shapes: NDArray[np.int64] = field(kw_only=True)


def ensure_bvh(world: World, threads: int) -> SweptBvh:
    if world.accel.bvh is None:
        bvhs = [_ensure_blas(each, threads) for each in world.geometries]
        bvhs.append(_tlas(world, bvhs, threads))
        rows = [(each.keys.ctypes.data, len(each.keys), each.is_hair) for each in world.geometries]
        shapes = np.array(rows, np.int64)
        world.accel.bvh = SweptBvh(bvhs, scene_of(world, bvhs), [], shapes=shapes)
    return cast(SweptBvh, world.accel.bvh)


def _write_refs(
    refs: NDArray[np.float32], labels: NDArray[np.intp], low: NDArray[np.float32],
    high: NDArray[np.float32],
) -> None:  # fmt: skip
    """As the builder takes boxes, from corners of shape (3, N)."""
    columns = np.empty((WIDTH, len(labels)), np.float32)
    columns[:3], columns[4:7], columns[SIZE_LANE] = low, -high, (low - high).sum(axis=0)
    columns[ID_LANE].view(np.int32)[:] = labels
    refs[:] = columns.T


def _ensure_blas(geometry: SweptSpheres, threads: int) -> Bvh:
    if geometry.accel.blas is None:
        refs, count = (
            np.empty((geometry.primitive_count * most_pieces(geometry), WIDTH), np.float32),
            0,
        )
        for labels, low, high in primitive_boxes(geometry):
            _write_refs(refs[count : count + len(labels)], labels, low, high)
            count += len(labels)
        refs = refs[:count]
        built = grow(refs.ravel(), np.array([count], np.int64), 3, BLAS_NODE, threads)
        # The spare words let the last leaf be loaded eight lanes wide.
        leaves = np.append(refs[:, ID_LANE], np.zeros(WIDTH, np.float32))
        del refs
        geometry.accel.blas = finish(built, leaves)
    return geometry.accel.blas


def _tlas(world: World, bvhs: Sequence[Bvh], threads: int) -> Bvh:
    filled = np.append(records_of(bvhs)["prim_count"] > 0, False)
    instances = np.flatnonzero(filled[world.geometry_index])
    largest = np.finfo(np.float32).max / 2
    low, high = world.boxes[instances].clip(-largest, largest).astype(np.float32).transpose(1, 2, 0)
    refs = np.empty((len(instances), WIDTH), np.float32)
    outwards = np.nextafter(low, -largest), np.nextafter(high, largest)
    _write_refs(refs, instances << 2 | INSTANCE, *outwards)
    return bvh_over(refs.ravel(), TLAS_NODE, refs.ravel()[:0], threads)
