"""Better BVHs for scenes with long thin things, made once enough rays have come to pay for it.

The box of a slanting beam is nearly all empty, and that of any beam overlaps many others. Where
that is much of a BVH's cost, such boxes are sliced and the BVH is built anew over the slices.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...geometry import box_corners
from ...jit.parallel import aligned_empty, run_shared
from ...jit.simd import WIDTH
from ...world import World
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    NODE_WORDS,
    TLAS_NODE,
    TRIANGLE_WORDS,
    kind_of,
    leaf_ref,
    target_of,
)
from . import presplit_kernel
from .driver import Bvh, bvh_over, parts_of, records_of
from .large_triangles import with_gridded_nodes
from .prim_refs import half_areas, prim_refs_of

Ids = NDArray[np.int64]

BYTES_PER_TRIANGLE = 56  # the most that slicing lets a mesh's BVH take
BYTES_PER_SLICE = 4 * NODE_WORDS / 6  # a node has six or seven children, and is one itself
SLICES_PER_INSTANCE = 4  # on average
MOST_SLICES = 32
LONG = 2.0  # a long leaf is cut to this many times the usual length
THIN = 0.8  # a leaf is thin if its two halves have less than this share of its area
WORTHWHILE = 0.2  # the share of all the area that thin leaves must have
MOST_SKEW = 1e6  # the corners of an instance whose matrix is worse are not to be trusted

# Of `box_corners`, the eight triangles around its z axis, which have all its edges.
_BOX_SIDES = np.array(
    [[0, 1, 3], [0, 3, 2], [4, 6, 7], [4, 7, 5], [0, 4, 5], [0, 5, 1], [2, 3, 7], [2, 7, 6]]
)


def presplit_blas(bvh: Bvh, threads: int) -> Bvh:
    nodes, leaves = parts_of(bvh)
    child_refs, _ = children_of(nodes, LEAF)
    triangle_count = int(records_of([bvh])["prim_count"][0])
    most_bytes = BYTES_PER_TRIANGLE * triangle_count - nodes["refs"].nbytes
    spare = (most_bytes - bvh.memory.nbytes) / BYTES_PER_SLICE
    while True:
        counts = _slice_counts(leaves, child_refs, spare, threads)
        if (counts == 1).all():
            return bvh
        prim_refs = _slice(leaves, child_refs, child_refs, counts, threads)
        sliced = bvh_over(prim_refs, BLAS_NODE, leaves, threads)
        if sliced.memory.nbytes <= most_bytes:
            break
        spare /= 1.5
    records = records_of([sliced])
    if not records["cost"] < records_of([bvh])["cost"]:
        return bvh
    records["prim_count"] = triangle_count
    sliced = bvh._replace(
        memory=sliced.memory, record=records.tobytes(), unsplit_refs=nodes["refs"].copy()
    )
    return with_gridded_nodes(sliced, prim_refs, threads)


def presplit_tlas(bvh: Bvh, world: World, bounds: NDArray[np.float64], threads: int) -> Bvh:
    """`bounds` holds each geometry's corners."""
    prim_ids, boxes = children_of(parts_of(bvh)[0], INSTANCE)
    corners = bounds[world.geometry_index[target_of(prim_ids)]]
    matrices = world.local_to_world[target_of(prim_ids)]
    sides = (corners[:, 1] - corners[:, 0]) * np.linalg.norm(matrices[:, :, :3], axis=1)
    loose = np.flatnonzero(half_areas(boxes[:, 1] - boxes[:, 0]) > 3 * half_areas(sides))
    loose = loose[np.linalg.cond(matrices[loose, :, :3], 1) < MOST_SKEW]
    leaves = _box_leaves(matrices[loose], corners[loose])
    child_refs = leaf_ref(WIDTH * np.arange(len(loose), dtype=np.int64), WIDTH)
    counts = _slice_counts(leaves, child_refs, (SLICES_PER_INSTANCE - 1) * len(prim_ids), threads)
    if (counts == 1).all():
        return bvh

    thin = counts > 1
    slices = _slice(leaves, child_refs[thin], prim_ids[loose[thin]], counts[thin], threads)
    prim_ids, boxes = np.delete(prim_ids, loose[thin]), np.delete(boxes, loose[thin], axis=0)
    prim_refs = np.concatenate([slices, prim_refs_of(prim_ids, *boxes.transpose(1, 2, 0)).ravel()])
    return bvh_over(prim_refs, TLAS_NODE, leaves[:0], threads)


def sliced_prim_refs(
    leaves: NDArray[np.float32], child_refs: Ids, spare: float, threads: int
) -> NDArray[np.float32]:
    """A reference for each leaf, and about `spare` more for those that gain most by slicing."""
    counts = _slice_counts(leaves, child_refs, spare, threads)
    return _slice(leaves, child_refs, child_refs, counts, threads)


def children_of(nodes: NDArray[Any], kind: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The child references of one kind, and their boxes with shape (N, 2, 3)."""
    chosen = kind_of(nodes["refs"]) == kind
    corners = [nodes[side].transpose(0, 2, 1)[chosen] for side in ("low", "high")]
    return nodes["refs"][chosen].astype(np.int64), np.stack(corners, axis=1)


def _box_leaves(matrices: NDArray[np.float64], corners: NDArray[np.float64]) -> NDArray[np.float32]:
    """For each instance, a leaf with the sides of its mesh's box, in world space."""
    local = box_corners(corners).transpose(0, 2, 1)
    points = matrices[:, :, :3] @ local + matrices[:, :, 3:]
    leaves = np.zeros((len(points), TRIANGLE_WORDS, WIDTH), np.float32)
    leaves[:, 1:] = points[:, :, _BOX_SIDES.T].transpose(0, 2, 1, 3).reshape(-1, 9, WIDTH)
    return leaves.ravel()


def _slice(
    leaves: NDArray[np.float32], child_refs: Ids, prim_ids: Ids, counts: Ids, threads: int
) -> NDArray[np.float32]:
    offsets = np.cumsum(np.append(0, counts), dtype=np.int64)
    prim_refs = aligned_empty(offsets[-1] * WIDTH, np.float32)
    arguments = (leaves, child_refs, prim_ids, offsets, prim_refs)
    run_shared(presplit_kernel.slice_leaves, arguments, len(child_refs), 1024, threads)
    return prim_refs


def _slice_counts(
    leaves: NDArray[np.float32], child_refs: Ids, spare: float, threads: int
) -> NDArray[np.int64]:
    """Share out spare slices among the leaves, judging each by a trial cut in two."""
    counts = np.ones(len(child_refs), np.int64)
    if spare < 1 or not len(child_refs):
        return counts
    halves = _slice(leaves, child_refs, child_refs, 2 * counts, threads).reshape(-1, 2, 2, 4)[
        ..., :3
    ]
    whole = np.minimum(halves[:, 0], halves[:, 1])
    sides = -whole[:, 0] - whole[:, 1]

    # A long leaf swells every box above it, however tight its own. It gets half of the slices.
    _, widths, lengths = np.sort(sides, axis=1).T
    extra = np.fmin(lengths / np.maximum(LONG * np.median(lengths), widths), MOST_SLICES) - 1
    extra = np.floor(extra.clip(0))
    counts += (extra * min(1, spare / 2 / max(extra.sum(), 1))).astype(np.int64)
    spare -= counts.sum() - len(counts)

    areas = half_areas(sides)
    kept = sum(half_areas(-halves[:, side, 0] - halves[:, side, 1]) for side in (0, 1)) / areas
    thin = kept < THIN
    rank = len(areas) * 99 // 100
    usual = np.minimum(areas, np.partition(areas, rank)[rank])  # so that a vast floor has no say
    if usual[thin].sum() > WORTHWHILE * usual.sum():
        # A leaf in n slices has about 1 / n of its area, so the best n goes as the area's root.
        claims = np.sqrt(areas[thin] * (1 - kept[thin]))
        useful = 1.5 / np.maximum(kept[thin] - 0.5, 1.5 / MOST_SLICES)
        shares = np.minimum(1.4 + spare * claims / claims.sum(), useful)
        counts[thin] = np.maximum(counts[thin], shares)
    return counts
