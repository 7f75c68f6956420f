"""Cutting the boxes of walls, floors and other large triangles into the cells of a coarse grid.

A leaf with two walls has the whole room for its box, and even one wall swells every box above it.
Like a slice, each piece refers to the whole leaf. Only scattered rays that seek the closest hit
gain by this. A wall near the root ends most searches for any hit, so the plain nodes are kept too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...error_bounds import SLICE_PAD
from ...jit.simd import WIDTH
from ..aabb import LARGEST
from ..node import BLAS_NODE, BVH, leaf_extent, leaves_address
from ..traverse.scene_data import Scene
from .driver import Bvh, bvh_over, parts_of, records_of
from .prim_refs import ID_LANE, half_areas, prim_refs_of

Floats = NDArray[np.float64]

CELLS = 4  # along the longest side of the BVH
LARGE = 1 / 16  # a triangle's area, as a share of a cell's side squared
# With more leaves, or more pieces for each other reference, large triangles are not the exception.
MOST_LEAVES, MOST_PIECES = 64, 1 / 16


def with_gridded_nodes(bvh: Bvh, prim_refs: NDArray[np.float32], threads: int) -> Bvh:
    """The BVH over these references, with a second set of nodes in front if it has walls."""
    nodes, leaves = parts_of(bvh)
    if (pieces := _with_pieces(prim_refs, leaves)) is None:
        return bvh
    both = bvh_over(pieces, BLAS_NODE, np.append(nodes.view(np.float32), leaves), threads)
    front, plain, gridded = (records_of([each]) for each in (both, bvh, bvh))
    plain["address"], gridded["address"] = leaves_address(front), front["address"]
    gridded["node_count"] += front["node_count"]  # which is how the leaves are found
    return bvh._replace(
        memory=both.memory, record=plain.tobytes(), gridded_record=gridded.tobytes()
    )


def gridded_scene(scene: Scene, bvhs: Sequence[Bvh]) -> Scene:
    gridded = {index: each.gridded_record for index, each in enumerate(bvhs) if each.gridded_record}
    if not gridded:
        return scene
    records = scene.bvhs.copy()
    records[list(gridded)] = np.frombuffer(b"".join(gridded.values()), BVH)
    return scene._replace(bvhs=records)


def _with_pieces(
    prim_refs: NDArray[np.float32], leaves: NDArray[np.float32]
) -> NDArray[np.float32] | None:
    """These references, with pieces in place of those to the leaves that hold large triangles."""
    rows = prim_refs.reshape(-1, WIDTH)
    low, high, ids = rows[:, :3], -rows[:, 4:7], rows[:, ID_LANE].view(np.uint32)
    bounds = np.array([low.min(axis=0), high.max(axis=0)], np.float64)
    side = (bounds[1] - bounds[0]).max() / CELLS
    child_refs = np.unique(ids[half_areas(high - low) > LARGE * side**2]).astype(np.int64)
    corners = _corners_of(leaves, child_refs)
    a, b, c = np.moveaxis(corners, 2, 0)
    normals = np.cross(b - a, c - a)
    large = (np.linalg.norm(normals, axis=2) / 2 > LARGE * side**2).any(axis=1)
    if not 0 < np.count_nonzero(large) <= MOST_LEAVES:
        return None

    counts = np.ceil((bounds[1] - bounds[0]) / side).clip(1, CELLS).astype(np.intp)
    places = np.indices(counts).reshape(3, -1).T
    cells = np.stack([places, places + 1], axis=1) * (bounds[1] - bounds[0]) / counts + bounds[0]
    pieces = [
        _pieces(*each, cells)
        for each in zip(child_refs[large], corners[large], normals[large], strict=True)
    ]
    if sum(map(len, pieces)) > MOST_PIECES * len(rows):
        return None
    return np.concatenate([rows[~np.isin(ids, child_refs[large])], *pieces]).ravel()


def _corners_of(leaves: NDArray[np.float32], child_refs: NDArray[np.int64]) -> Floats:
    """Indexed [leaf, triangle, corner, axis]. A leaf that is not full repeats its last triangle."""
    starts, sizes = leaf_extent(child_refs[:, None, None])
    words = starts + np.arange(1, 10) * sizes + np.minimum(np.arange(WIDTH)[:, None], sizes - 1)
    return leaves[words].reshape(-1, WIDTH, 3, 3).astype(np.float64)


def _pieces(child_ref: int, corners: Floats, normals: Floats, cells: Floats) -> NDArray[np.float32]:
    """In each cell, one box for the leaf's triangles that face the same way."""
    pad = SLICE_PAD * (abs(corners).max(axis=(0, 1)).sum() + abs(cells).max())
    low = np.maximum(corners.min(axis=1), cells[:, None, 0]) - pad
    high = np.minimum(corners.max(axis=1), cells[:, None, 1]) + pad
    low, high = _around_planes(low, high, corners, normals, pad)
    is_met = (low <= high).all(axis=2, keepdims=True)
    low, high = np.where(is_met, low, np.inf), np.where(is_met, high, -np.inf)

    facing = np.hstack([normals, -normals]).argmax(axis=1)
    groups = [facing == each for each in np.unique(facing)]
    low = np.concatenate([low[:, each].min(axis=1) for each in groups])
    high = np.concatenate([high[:, each].max(axis=1) for each in groups])
    kept = low[:, 0] < np.inf
    # The pad is several times float32's rounding.
    boxes = np.array([low[kept].T, high[kept].T]).clip(-LARGEST, LARGEST).astype(np.float32)
    return prim_refs_of(np.full(boxes.shape[2], child_ref), *boxes)


def _around_planes(
    low: Floats, high: Floats, corners: Floats, normals: Floats, pad: float
) -> tuple[Any, Any]:
    """Shrink each box to its triangle's plane. One that the plane misses becomes empty."""
    # Measuring the corners keeps this true of a sliver, whose normal may be all rounding.
    heights = (corners * normals[:, None]).sum(axis=2)
    slack = pad * abs(normals).sum(axis=1)
    least, most = np.sort([low * normals, high * normals], axis=0)
    below = (heights.min(axis=1) - slack - most.sum(axis=2))[..., None] + most
    above = (heights.max(axis=1) + slack - least.sum(axis=2))[..., None] + least
    first = np.divide(np.where(normals > 0, below, above), normals, where=normals != 0, out=low + 0)
    last = np.divide(np.where(normals > 0, above, below), normals, where=normals != 0, out=high + 0)
    return np.maximum(low, first), np.minimum(high, last)
