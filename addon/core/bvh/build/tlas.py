"""All the trees of a world, kept on the world and its geometries so that they are freed along."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...jit.parallel import aligned_empty, run_shared
from ...jit.simd import WIDTH
from ...world import World
from ..node import WORLD_NODE
from ..traverse.scene_data import Scene
from . import instance_refs
from .blas import give_trees
from .driver import Tree, records_of, tree_over
from .presplit import refine_instances, refine_mesh

# Trying to refine a tree takes about as long as one scattered ray for each item, and these.
RAYS_PER_REFINEMENT = 20_000
SMALLEST_REFINED = 64
FEWEST_RAYS = 16  # a smaller batch is never the one that waits
TRIANGLES_PER_AIRY_LEAF = 4000  # a mesh with fewer airy leaves is not worth trying


@dataclass
class Forest:
    trees: list[Tree]  # one for each geometry, then that of the instances
    scene: Scene  # points into the trees
    unrefined: list[tuple[int, int]]  # (price in rays, tree), the cheapest last
    credit: int = 0  # scattered rays that have not paid for a refinement yet

    def can_refine(self) -> bool:
        return bool(self.unrefined) and self.unrefined[-1][0] <= self.credit


def forest_of(world: World, threads: int) -> Forest:
    if world.tree is None:
        give_trees(world.geometries, threads)
        trees = [each.tree for each in world.geometries]
        trees.append(_instance_tree(world, records_of(trees), threads))
        scene = _scene(world, trees)
        sizes = scene.trees["item_count"]
        promising = scene.trees["airy_leaves"] > sizes / TRIANGLES_PER_AIRY_LEAF
        promising[-1] = True
        plain = np.flatnonzero(promising & (sizes >= SMALLEST_REFINED)).tolist()
        prices = (sizes[plain] + RAYS_PER_REFINEMENT).tolist()
        world.tree = Forest(trees, scene, sorted(zip(prices, plain, strict=True), reverse=True))
    return world.tree


def refine(world: World, ray_count: int, threads: int) -> None:
    """Improve as many trees as the scattered rays so far, with these to come, have paid for."""
    forest = forest_of(world, threads)
    forest.credit += ray_count
    if ray_count < FEWEST_RAYS or not forest.can_refine():
        return
    trees = list(forest.trees)
    while forest.can_refine():
        price, index = forest.unrefined.pop()
        forest.credit -= price
        with np.errstate(all="ignore"):  # boxes may be flat, or too large for their areas
            if index == len(world.geometries):
                trees[index] = refine_instances(trees[index], world, forest.scene.bounds, threads)
            else:
                trees[index] = world.geometries[index].tree = refine_mesh(trees[index], threads)
    world.tree = Forest(trees, _scene(world, trees), forest.unrefined, forest.credit)


def _scene(world: World, trees: list[Tree]) -> Scene:
    records = records_of(trees)
    bounds = np.stack([records["low"], records["high"]], axis=1, dtype=np.float64)
    cull_backfaces = np.ascontiguousarray(world.cull_backfaces, np.bool_)
    return Scene(records, bounds, world.geometry_index, world.world_to_local, cull_backfaces)


def _instance_tree(world: World, records: NDArray[Any], threads: int) -> Tree:
    has_triangles = np.append(records["item_count"] > 0, False)
    instances = np.flatnonzero(has_triangles[world.geometry_index])
    items = aligned_empty(len(instances) * WIDTH, np.float32)
    boxes = np.ascontiguousarray(world.boxes)
    arguments = (records, world.geometry_index, world.world_to_local, boxes, instances, items)
    run_shared(instance_refs.list_instances, arguments, len(instances), 4096, threads)
    return tree_over(items, WORLD_NODE, items[:0], threads)
