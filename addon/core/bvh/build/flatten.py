"""One world-space BVH over the leaves of many instances.

A model that is split by material has meshes that all overlap, and a ray would enter each. So their
leaves are copied into world space, under one BLAS that stands in for them as one more instance.
The copies only cull: the exact test still takes a ray to the original leaf, in its own space.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int32
from numpy.typing import NDArray

from ...elementwise import Mask, transform_point
from ...error_bounds import MOST_FLATTENED_SKEW, ROUNDING
from ...jit.kernel_cache import Kernel, inline
from ...jit.parallel import run_shared
from ...jit.signatures import Array3
from ...jit.simd import WIDTH, narrow, splat
from ...jit.span import Span, span_of
from ...world import World
from ..node import (
    BLAS_NODE,
    INSTANCE,
    LEAF,
    NODE_WORDS,
    TLAS_NODE,
    TRIANGLE_WORDS,
    BvhRecord,
    Bvhs,
    child_ref_at,
    kind_of,
    leaf_range,
    leaf_ref,
    leaves_address,
    leaves_of,
    load_corners,
    make_ref,
    matrices_of,
    nodes_of,
    target_of,
)
from ..traverse.scene_data import Flattened, Scene
from .driver import Bvh, bvh_over, parts_of, records_of, root_boxes
from .large_triangles import gridded_scene, with_gridded_nodes
from .presplit import children_of, sliced_prim_refs
from .prim_refs import half_areas, prim_refs_of
from .refit import fill_leaf

SPARE_TRIANGLES = 1 << 17  # the copies may outnumber the meshes' own triangles by so many
MOST_TRIANGLES = 1 << 22
LEAST_OVERLAP = 3.5  # with less, the two-level BVH is as quick
OVERLAP_SAMPLES = 32
FINEST_TRIANGLE = 2.0**-14  # of the coordinates around it. Finer ones are blurred by float32
SLICES_PER_TRIANGLE = 0.3


class FlatScene(NamedTuple):
    scene: Scene
    gridded: Scene
    members: NDArray[np.intp]  # the instances that the last one stands in for
    kept_alive: tuple[Any, ...]  # what the scene points into


def triangle_budget(scene: Scene) -> int:
    return min(int(scene.bvhs["prim_count"][:-1].sum()) + SPARE_TRIANGLES, MOST_TRIANGLES)


@np.errstate(all="ignore")
def flatten(
    world: World, bvhs: list[Bvh], scene: Scene, wanted: Mask, threads: int
) -> FlatScene | None:
    """None where too little would be gained."""
    members, error = _members_of(world, scene, wanted)
    if not len(members):
        return None
    records = scene.bvhs[world.geometry_index[members]]
    ends = records["prim_count"].cumsum()
    firsts, triangle_count = ends - records["prim_count"], int(ends[-1])
    leaves = np.zeros(TRIANGLE_WORDS * triangle_count + WIDTH, np.float32)
    refs = np.zeros(triangle_count, np.int64)
    arguments = (records, members, world.local_to_world, firsts, leaves, refs)
    run_shared(copy_leaves, arguments, len(members), 1, threads)
    prim_refs = sliced_prim_refs(leaves, refs[refs > 0], SLICES_PER_TRIANGLE * len(refs), threads)
    blas = with_gridded_nodes(bvh_over(prim_refs, BLAS_NODE, leaves, threads), prim_refs, threads)

    # The other instances keep their boxes, in a TLAS of their own.
    ids, boxes = children_of(parts_of(bvhs[-1])[0], INSTANCE)
    others, (record,) = ~np.isin(target_of(ids), members), records_of([blas])
    box = np.array([[record["low"] - error, record["high"] + error]], np.float32)
    ids, boxes = np.append(ids[others], make_ref(INSTANCE, len(world))), np.r_[boxes[others], box]
    prim_refs = prim_refs_of(ids, *boxes.transpose(1, 2, 0)).ravel()
    bvhs = [*bvhs[:-1], blas, bvh_over(prim_refs, TLAS_NODE, leaves[:0], threads)]

    shifts = np.zeros(len(world), np.int64)
    shifts[members] = leaves_address(records) - leaves_address(record) - 4 * TRIANGLE_WORDS * firsts
    scene = scene._replace(
        bvhs=(records := records_of(bvhs)),
        bounds=root_boxes(records),
        geometry_index=np.append(scene.geometry_index, np.int32(len(world.geometries))),
        world_to_local=np.r_[scene.world_to_local, [np.eye(3, 4)]],
        flattened=Flattened(len(world), shifts.ctypes.data, error),
    )
    return FlatScene(scene, gridded_scene(scene, bvhs), members, (bvhs, shifts))


def _members_of(world: World, scene: Scene, wanted: Mask) -> tuple[NDArray[np.intp], float]:
    """The instances with the most area for their triangles, and the error of their world space."""
    counts = np.append(scene.bvhs["prim_count"][:-1], 0)[world.geometry_index]
    columns, rows = abs(world.local_to_world).sum(axis=1), abs(world.world_to_local[..., :3])
    skew = (columns[:, :3] * rows.sum(axis=2)).mean(axis=1)
    largest = abs(scene.bounds).max(axis=(1, 2))[world.geometry_index]
    reach = columns[:, :3].sum(axis=1) * largest + columns[:, 3]
    areas = half_areas(world.boxes[:, 1] - world.boxes[:, 0])
    sharp = (areas > counts * (FINEST_TRIANGLE * reach) ** 2) & (reach < 1e18)
    fit = np.flatnonzero(wanted & (counts > 0) & (skew <= MOST_FLATTENED_SKEW) & sharp)
    fit = fit[np.argsort(counts[fit] / areas[fit])]
    members = fit[counts[fit].cumsum() <= triangle_budget(scene)]
    if not len(members) or _overlap(world.boxes[members], counts[members]) < LEAST_OVERLAP:
        return members[:0], 0.0
    return members.astype(np.int64), float(ROUNDING * reach[members].max())


def _overlap(boxes: NDArray[np.float64], counts: NDArray[np.int64]) -> float:
    """How many boxes hold the middle of a box, on average over their triangles."""
    ends, (low, high) = counts.cumsum(), boxes.transpose(1, 2, 0).copy()
    sample = ends.searchsorted(np.linspace(1, ends[-1], OVERLAP_SAMPLES))
    middles = boxes[sample].mean(axis=1)[..., None]
    return float(np.mean([((low <= each) & (each <= high)).all(axis=0).sum() for each in middles]))


@inline
def _copy_leaf(
    bvh: BvhRecord, leaf: int, instance: int, matrix: Any, leaves: Span, copy: int
) -> None:
    a, b, c = load_corners(leaves_of(bvh), leaf)
    a, b, c = transform_point(matrix, a), transform_point(matrix, b), transform_point(matrix, c)
    fill_leaf(leaves, copy, splat(int32(instance)), (narrow(a), narrow(b), narrow(c)))


@Kernel
def copy_leaves(
    bvhs: Bvhs, instances: NDArray[np.int64], local_to_world: Array3[np.float64],
    firsts: NDArray[np.int64], leaves: NDArray[np.float32], refs: NDArray[np.int64],
    start: int, end: int,
) -> None:  # fmt: skip
    """A copy has its instance in place of each triangle's index, and its reference in `refs`."""
    for index in range(start, end):
        bvh, instance = bvhs[index], instances[index]
        matrix = matrices_of(local_to_world)[instance]
        for node in range(0, bvh.node_count * NODE_WORDS, NODE_WORDS):
            for child in range(WIDTH):
                leaf = child_ref_at(nodes_of(bvh), node, child)
                if kind_of(leaf) == LEAF:
                    first, size = leaf_range(leaf)
                    refs[firsts[index] + first] = copy = leaf_ref(firsts[index] + first, size)
                    _copy_leaf(bvh, leaf, instance, matrix, span_of(leaves), copy)
