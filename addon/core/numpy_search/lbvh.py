"""The search for any batch by NumPy alone, with many rays to each call.

Chunks of (ray, box) pairs go down a linear BVH of the instances, and then those of their meshes.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..error_bounds import FLOAT64_MARGIN
from ..pipeline import Ray, world_to_local
from ..query import CLOSEST, Query
from ..rays import HitRecords, Rays
from ..world import World
from .batch import CHUNK, BestHits, Indices, expand, rows_of, runs, subset
from .box_index import morton_codes
from .soup import Soup, soup_of
from .swept import SweptSoup

CHILDREN = 4
LONG = 4.0  # times the usual length of a box in its group


class BoxTrees:
    """A tree for each group of boxes: neighbours in Morton order are joined, level by level."""

    def __init__(self, low: NDArray[Any], high: NDArray[Any], sizes: Indices) -> None:
        """The corners have shape (3, N), one group after another. No group is empty."""
        self._order = _order_by_place(low, high, sizes)
        margin = FLOAT64_MARGIN * np.maximum(abs(low), abs(high)).max(axis=0)
        level = np.concatenate([low - margin, -high - margin]).take(self._order, axis=1)
        self._roots = np.empty(len(sizes), np.intp)
        groups, base = np.arange(len(sizes)), 0
        nothing = np.zeros(len(self._order), np.intp)
        levels, firsts, counts = [level], [nothing], [nothing]
        while True:
            starts, done = sizes.cumsum() - sizes, sizes == 1
            self._roots[groups[done]] = base + starts[done]
            if done.all():
                break
            groups, starts, sizes = groups[~done], starts[~done], sizes[~done]
            parents = -(-sizes // CHILDREN)
            owner, rank = expand(parents)
            first = starts[owner] + CHILDREN * rank
            count = np.minimum(sizes[owner] - CHILDREN * rank, CHILDREN)
            children = (level.take(first + np.minimum(i, count - 1), 1) for i in range(CHILDREN))
            firsts.append(base + first)
            counts.append(count)
            base, sizes, level = base + level.shape[1], parents, reduce(np.minimum, children)
            levels.append(level)
        self._boxes = np.concatenate(levels, axis=1)
        self._boxes[3:] *= -1
        self._firsts, self._counts = np.concatenate(firsts), np.concatenate(counts)

    def pairs(self, ray: Ray, groups: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Chunks of a ray and a box of its group that it may meet."""
        origin = np.array(ray.origin)
        margin = FLOAT64_MARGIN * abs(origin).max(axis=0)
        per_unit = 1.0 / np.where(abs(np.array(ray.direction)) < 1e-200, 1e-200, ray.direction)
        slab_rays = np.concatenate([origin + margin, origin - margin, per_unit])
        pending = [(np.arange(len(groups)), self._roots[groups])]
        while pending:
            rows, nodes = pending.pop()
            origins, rates = np.split(slab_rays.take(rows, axis=1), [6])
            to_planes = (self._boxes.take(nodes, axis=1) - origins).reshape(2, 3, -1) * rates
            entry = np.maximum(np.minimum(*to_planes).max(axis=0), ray.near[rows])
            met = entry <= np.minimum(np.maximum(*to_planes).min(axis=0), ray.far[rows])
            rows, nodes = rows[met], nodes[met]
            counts = self._counts[nodes]
            if (is_leaf := counts == 0).any():
                yield rows[is_leaf], self._order[nodes[is_leaf]]
            pending += [(rows[i], each) for i, each in runs(self._firsts[nodes], counts, CHUNK)]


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
