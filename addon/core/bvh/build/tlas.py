"""All the BVHs of a world, kept on the world and its geometries so that they are freed along."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...jit.parallel import aligned_empty, run_shared
from ...jit.simd import WIDTH
from ...world import World
from ..node import INSTANCE, NODE, TLAS_NODE, kind_of, target_of
from ..traverse.scene_data import Scene
from . import instance_refs
from .blas import MAX_SAH_GROWTH, ensure_blas
from .driver import BuildResult, Bvh, bvh_over, finish, parts_of, records_of, root_boxes
from .flatten import FlatScene
from .large_triangles import gridded_scene
from .prim_refs import ID_LANE


@dataclass
class SceneBvh:
    bvhs: list[Bvh]  # one for each geometry, then the TLAS
    scene: Scene  # points into the BVHs
    # The rest is for `break_even.py`.
    unsplit: list[tuple[int, int]] | None = None  # (the rays that pay for it, BVH), cheapest last
    ray_credit: int = 0  # scattered rays that have not paid for a presplit yet
    flat: FlatScene | None = None
    rays_until_flattening: float | None = None

    @cached_property
    def gridded(self) -> Scene:
        return gridded_scene(self.scene, self.bvhs)

    def can_presplit(self) -> bool:
        return self.unsplit[-1][0] <= self.ray_credit if self.unsplit else False


def ensure_tlas(world: World, threads: int) -> SceneBvh:
    if world.accel.bvh is None:
        bvhs = ensure_blas(world.geometries, threads)
        records = records_of(bvhs)
        bvhs.append(_refit(world, records, threads) or _build(world, records, threads))
        world.accel.bvh = SceneBvh(bvhs, scene_of(world, bvhs))
    return world.accel.bvh


def scene_of(world: World, bvhs: list[Bvh]) -> Scene:
    records = records_of(bvhs)
    cull_backfaces = np.ascontiguousarray(world.cull_backfaces, np.bool_)
    first_steps, steps, count = np.zeros(len(bvhs), np.int64), [np.zeros(1, np.int32)], 1
    for index, bvh in enumerate(bvhs):
        if bvh.copy_steps is not None:
            first_steps[index], count = count, count + len(bvh.copy_steps)
            steps.append(bvh.copy_steps)
    instances = world.geometry_index, world.world_to_local, cull_backfaces, world.back_face_margins
    return Scene(records, root_boxes(records), *instances, first_steps, np.concatenate(steps))


def _prim_refs(
    world: World, records: NDArray[Any], wanted: Any, threads: int
) -> NDArray[np.float32]:
    """One row for each wanted instance that has triangles."""
    has_triangles = np.append(records["prim_count"] > 0, False)
    instances = np.flatnonzero(wanted & has_triangles[world.geometry_index])
    prim_refs = aligned_empty(len(instances) * WIDTH, np.float32)
    boxes = np.ascontiguousarray(world.boxes)
    arguments = (records, world.geometry_index, world.world_to_local, boxes, instances, prim_refs)
    run_shared(instance_refs.list_instances, arguments, len(instances), 4096, threads)
    return prim_refs.reshape(-1, WIDTH)


def _build(world: World, records: NDArray[Any], threads: int) -> Bvh:
    prim_refs = _prim_refs(world, records, True, threads).ravel()
    return bvh_over(prim_refs, TLAS_NODE, prim_refs[:0], threads)


def _refit(world: World, records: NDArray[Any], threads: int) -> Bvh | None:
    """The TLAS from before some instances moved, with their new boxes, if it is still good."""
    older, world.accel.bvh_to_refit = world.accel.bvh_to_refit, None
    if older is None:
        return None
    moved = np.zeros(len(world), np.bool_)
    moved[np.flatnonzero(older.scene.world_to_local != world.world_to_local) // 12] = True
    prim_refs, tlas = _prim_refs(world, records, moved, threads), older.bvhs[-1]
    rows = np.full(len(world), -1, np.intp)
    rows[target_of(prim_refs[:, ID_LANE].view(np.uint32))] = np.arange(len(prim_refs))

    nodes, leaves = parts_of(tlas)
    nodes, refs = nodes.view(np.float32).copy().view(NODE), nodes["refs"].ravel()
    is_moved = moved.take(target_of(refs), mode="clip") & (kind_of(refs) == INSTANCE)
    parents, children = divmod(np.flatnonzero(is_moved), WIDTH)
    boxes = prim_refs[rows[target_of(refs[is_moved])]]
    nodes["low"][parents, :, children], nodes["high"][parents, :, children] = (
        boxes[:, :3],
        -boxes[:, 4:7],
    )
    jobs = records_of([tlas])
    refitted = finish(BuildResult(jobs, nodes.view(np.float32), jobs["node_count"]), leaves)
    if not refitted.cost_when_built <= MAX_SAH_GROWTH * tlas.cost_when_built:
        return None
    return refitted._replace(cost_when_built=tlas.cost_when_built)
