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
from ..node import BLAS_NODE, INSTANCE, TLAS_NODE, make_ref
from .driver import Bvh, build, bvh_over, finish, records_of
from .prim_refs import ID_LANE, prim_refs_of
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
        world.accel.bvh = SweptBvh(bvhs, scene_of(world, bvhs), shapes=shapes)
    return cast(SweptBvh, world.accel.bvh)


def _ensure_blas(geometry: SweptSpheres, threads: int) -> Bvh:
    if geometry.accel.blas is None:
        refs, count = (
            np.empty((geometry.primitive_count * most_pieces(geometry), WIDTH), np.float32),
            0,
        )
        for prim_ids, low, high in primitive_boxes(geometry):
            refs[count : count + len(prim_ids)] = prim_refs_of(prim_ids, low, high)
            count += len(prim_ids)
        refs = refs[:count]
        built = build(refs.ravel(), np.array([count], np.int64), 3, BLAS_NODE, threads)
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
    outwards = np.nextafter(low, -largest), np.nextafter(high, largest)
    refs = prim_refs_of(make_ref(INSTANCE, instances), *outwards)
    return bvh_over(refs.ravel(), TLAS_NODE, refs.ravel()[:0], threads)
