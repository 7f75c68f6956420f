"""When to make a world's BVHs better: once enough rays have come to pay for it.

Costs are counted in scattered rays. The caller counts several pixels of an image as one.
"""

from math import inf
from operator import is_not

import numpy as np
from numpy.typing import NDArray

from ...world import World
from .flatten import FlatScene, flatten, triangle_budget
from .presplit import presplit_blas, presplit_tlas
from .tlas import SceneBvh, ensure_tlas, scene_of

# Trying to presplit takes about as long as one scattered ray for each primitive, plus so many.
RAYS_PER_ATTEMPT = 20_000
TRIANGLES_PER_RAY = 2  # flattening so many takes as long as it saves on one ray
SMALLEST_PRESPLIT = 64
FEWEST_RAYS = 16  # a smaller batch never starts a presplit or a flattening
TRIANGLES_PER_LOOSE_LEAF = 4000  # a mesh with fewer loose leaves is not worth trying


def _worth_presplitting(scene_bvh: SceneBvh) -> list[tuple[int, int]]:
    records = scene_bvh.scene.bvhs
    sizes = records["prim_count"]
    promising = records["loose_leaves"] > sizes / TRIANGLES_PER_LOOSE_LEAF
    promising[-1] = True
    plain = np.flatnonzero(promising & (sizes >= SMALLEST_PRESPLIT)).tolist()
    return sorted(zip((sizes[plain] + RAYS_PER_ATTEMPT).tolist(), plain, strict=True), reverse=True)


def presplit(world: World, ray_count: int, threads: int) -> SceneBvh:
    """Improve as many BVHs as the scattered rays so far, with these to come, have paid for."""
    scene_bvh = ensure_tlas(world, threads)
    if scene_bvh.unsplit is None:
        scene_bvh.unsplit = _worth_presplitting(scene_bvh)
    scene_bvh.ray_credit += ray_count
    if ray_count < FEWEST_RAYS or not scene_bvh.can_presplit():
        return scene_bvh
    bvhs = list(scene_bvh.bvhs)
    while scene_bvh.can_presplit():
        break_even_rays, index = scene_bvh.unsplit.pop()
        scene_bvh.ray_credit -= break_even_rays
        with np.errstate(all="ignore"):  # boxes may be flat, or too large for their areas
            if index == len(world.geometries):
                bvhs[index] = presplit_tlas(bvhs[index], world, scene_bvh.scene.bounds, threads)
            else:
                bvhs[index] = world.geometries[index].accel.blas = presplit_blas(
                    bvhs[index], threads
                )
    if any(map(is_not, bvhs, scene_bvh.bvhs)):  # a flat scene would go on using the old ones
        world.accel.bvh = SceneBvh(
            bvhs, scene_of(world, bvhs), scene_bvh.unsplit, scene_bvh.ray_credit
        )
    return ensure_tlas(world, threads)


def flat_scene(
    world: World, ray_count: int, threads: int, mask: NDArray[np.bool_] | None = None
) -> FlatScene | None:
    """One that holds no instance that the mask hides, if there is one.

    It is tried once, when the scattered rays so far, with these to come, have paid for it.
    """
    bvh = ensure_tlas(world, threads)
    if bvh.rays_until_flattening is None:
        triangles = triangle_budget(bvh.scene) / TRIANGLES_PER_RAY
        bvh.rays_until_flattening = RAYS_PER_ATTEMPT + len(world) + triangles
    bvh.rays_until_flattening -= ray_count
    if bvh.rays_until_flattening <= 0 and ray_count >= FEWEST_RAYS:
        bvh.flat = flatten(world, bvh.bvhs, bvh.scene, True if mask is None else mask, threads)
        bvh.rays_until_flattening = inf
        if bvh.flat and bvh.unsplit:  # a presplit would only have its members flattened again
            others = set(np.delete(world.geometry_index, bvh.flat.members).tolist())
            bvh.unsplit = [each for each in bvh.unsplit if each[1] in others]
    return bvh.flat if bvh.flat and (mask is None or mask[bvh.flat.members].all()) else None
