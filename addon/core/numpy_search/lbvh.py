"""The search for any batch by NumPy alone, with many rays to each call.

Chunks of (ray, box) pairs go down a linear BVH of the instances, and then those of their meshes.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..error_bounds import FLOAT64_MARGIN
from ..pipeline import Ray, world_to_local
from ..query import CLOSEST, Query
from ..rays import HitRecords, Rays
from ..world import World
from .batch import CHUNK, BestHits, Indices, expand, rows_of, subset
from .box_index import morton_codes
from .soup import Soup, soup_of
from .swept import SweptSoup

CHILDREN = 4
NODES_AT_ONCE = CHUNK // CHILDREN
LONG = 4.0  # times the usual length of a box in its group


class BoxTrees:
    """A tree for each group of boxes: neighbours in Morton order are joined, level by level."""

    def __init__(self, low: NDArray[Any], high: NDArray[Any], sizes: Indices) -> None:
        """The corners have shape (3, N), one group after another. No group is empty."""
        order = _order_by_place(low, high, sizes)
        margin = FLOAT64_MARGIN * np.maximum(abs(low), abs(high)).max(axis=0)
        level = np.concatenate([low - margin, -high - margin]).take(order, axis=1)
        self._roots = np.empty(len(sizes), np.intp)
        groups, starts, refs, count = np.arange(len(sizes)), sizes.cumsum() - sizes, ~order, 0
        boxes, children = [], []
        while len(groups):
            parents = -(-sizes // CHILDREN)
            owner, rank = expand(parents)
            places = CHILDREN * rank + np.arange(CHILDREN)[:, None]
            members = starts[owner] + np.minimum(places, sizes[owner] - 1)
            boxes.append(level.take(members, axis=1))
            children.append(refs.take(members))
            level, refs = boxes[-1].min(axis=1), count + np.arange(len(owner))
            boxes[-1][:, places >= sizes[owner]] = np.nan  # which no ray meets
            starts, done, count = parents.cumsum() - parents, parents == 1, count + len(owner)
            self._roots[groups[done]] = refs[starts[done]]
            groups, starts, sizes = groups[~done], starts[~done], parents[~done]
        # Indexed [node, plane, child] and [node, child]. A box's reference is its inverted index.
        self._boxes = np.concatenate(boxes, axis=2).transpose(2, 0, 1).copy()
        self._boxes[:, 3:] *= -1
        self._children = np.concatenate(children, axis=1).T.copy()

    def pairs(self, ray: Ray, groups: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Chunks of a ray and a box of its group that it may meet."""
        origin = np.array(ray.origin)
        margin = FLOAT64_MARGIN * abs(origin).max(axis=0)
        per_unit = 1.0 / np.where(abs(np.array(ray.direction)) < 1e-200, 1e-200, ray.direction)
        slab_rays = np.vstack([origin + margin, origin - margin, per_unit, ray.near, ray.far])
        # Each column is a ray and a reference. Depth first keeps the stack short.
        stack = np.array([np.arange(len(groups)), self._roots[groups]])
        found = stack[:, :0]
        while stack.size:
            stack, (rows, nodes) = stack[:, :-NODES_AT_ONCE], stack[:, -NODES_AT_ONCE:]
            places = np.flatnonzero(self._children_met(slab_rays.take(rows, axis=1), nodes).T)
            refs = self._children.take(nodes, axis=0).take(places)
            met = np.array([rows.take(places // CHILDREN), refs])
            stack = np.hstack([stack, met.compress(met[1] >= 0, axis=1)])
            found = np.hstack([found, met.compress(met[1] < 0, axis=1)])
            if found.shape[1] > (CHUNK // 2 if stack.size else 0):
                yield found[0], ~found[1]
                found = found[:, :0]

    def _children_met(self, slab_rays: NDArray[np.float64], nodes: Indices) -> NDArray[np.bool_]:
        """Indexed [child, pair]."""
        to_planes = self._boxes.take(nodes, axis=0).transpose(1, 2, 0).astype(np.float64, "C")
        to_planes -= slab_rays[:6, None]
        to_planes = to_planes.reshape(2, 3, CHILDREN, -1)
        to_planes *= slab_rays[6:9, None]
        entry = np.maximum(np.minimum(*to_planes).max(axis=0), slab_rays[9])
        return entry <= np.minimum(np.maximum(*to_planes).min(axis=0), slab_rays[10])


def _order_by_place(low: NDArray[Any], high: NDArray[Any], sizes: Indices) -> Indices:
    """Long boxes are kept apart from short ones, whose parents they would swell."""
    starts, groups = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    centres = low / 2 + high / 2
    offsets = centres - np.minimum.reduceat(centres, starts, axis=1).astype(np.float64)[:, groups]
    widths = np.maximum.reduceat(offsets.max(axis=0), starts)
    widths = np.where(widths > 0, widths, 1.0)[groups]
    sides = high - low
    long = sides > LONG * (np.add.reduceat(sides.max(axis=0), starts) / sizes)[groups]
    shapes = long[0] + 2 * long[1] + 4 * long[2]
    classes = 8 * groups.astype(np.int64) + shapes
    return np.argsort(classes << 32 | morton_codes(offsets / widths), kind="stable")


@np.errstate(all="ignore")  # vertices may be NaN or infinite
def closest_hits(world: World, rays: Rays, query: Query = CLOSEST) -> HitRecords:
    best, soup = BestHits(world, rays, query), soup_of(world, SweptSoup if world.is_swept else Soup)
    solid = np.flatnonzero((soup.groups >= 0) & (True if query.mask is None else query.mask))
    if not len(solid):
        return best.records()
    soup.trees = soup.trees or BoxTrees(*soup.boxes(), soup.sizes)
    low, high = world.boxes[solid].transpose(1, 2, 0)
    world_tree = BoxTrees(low, high, np.array([len(solid)]))
    for start in range(0, len(rays), CHUNK):
        chunk = np.arange(start, min(start + CHUNK, len(rays)))
        ray = rays.take(chunk)
        for entering, boxes in world_tree.pairs(best.remaining(chunk, ray), np.zeros_like(chunk)):
            rows, instances = chunk[entering], solid[boxes]
            local = world_to_local(rows_of(world.world_to_local, instances), subset(ray, entering))
            for pairs, slots in soup.trees.pairs(
                best.remaining(rows, local), soup.groups[instances]
            ):
                soup.test(best, rows[pairs], subset(local, pairs), instances[pairs], slots)
    return best.records()
