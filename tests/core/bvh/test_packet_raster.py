"""A packet's z-buffer drops candidates unseen, so these scenes are made of close calls."""

from itertools import islice

import numpy as np
import pytest

from raypick.core.bvh import backend
from raypick.core.bvh.traverse.packet_state import MOST_TRIANGLES
from raypick.core.query import RAY_START, Query
from raypick.core.rays import HitRecords, ImageRays
from search_scenes import (
    assert_same,
    camera_at,
    geometry_of,
    grid,
    layers_by_brute_force,
    rotation,
    soup,
    world_of,
)

pytestmark = pytest.mark.usefixtures("kernel_cache")

SIZE = (41, 19)


def check_layers(world, image, count=3):
    found, hits = None, 0
    for expected in islice(layers_by_brute_force(world, image), count):
        found = backend.closest_hits(world, image, 1, Query(after=found))
        assert_same(found, expected)
        hits += np.count_nonzero(found.instance >= 0)
    return hits


def close_sheets(rng):
    """Sheets of any size that nearly coincide or cross, some of them mirrored or culled."""
    unit, gap = 10.0 ** rng.uniform(-20, 20), 10.0 ** rng.uniform(-9, -2)
    centre, plane = rng.normal(size=3) * rng.choice([0, 1, 1e4]) * unit, rotation(rng)
    meshes = [grid(1), grid(3), grid(11), geometry_of(soup(rng, 30).positions * (1, 1, gap))]
    matrices = np.tile(np.eye(4), (8, 1, 1))
    for matrix in matrices:
        tilt = np.eye(3) + rng.normal(0, gap, (3, 3)) * rng.integers(2)
        sizes = rng.choice([-1, 1], 3) * (*[rng.choice([0.5, 1, 30, 1e4])] * 2, 1)
        matrix[:3, :3] = plane @ tilt * sizes * unit
        matrix[:3, 3] = centre + plane[:, 2] * rng.normal(0, gap) * unit
    world = world_of(meshes, matrices, rng.integers(0, 4, 8), rng.random(8) < 0.4)

    # The sheets are seen squarely or at any angle, and may be cut at their own depth.
    axes, away = (plane, rotation(rng))[rng.integers(2)], rng.choice([1, 3, 1e4]) * unit
    perspective, level = bool(rng.integers(2)), away + rng.normal(0, gap) * unit
    near, far = [(1e-3 * away, 9 * away), (level, 9 * away), (1e-3 * away, level)][rng.integers(3)]
    half_width = unit / away if perspective else unit
    lens = {"perspective": perspective, "half_width": half_width, "near": near, "far": far}
    camera = camera_at(centre + axes[:, 2] * away, axes, SIZE, y_sign=rng.choice([-1, 1]), **lens)
    normal = plane[:, 2] * rng.choice([-1, 1])
    planes = ((*normal.tolist(), float(-normal @ centre)),) if rng.random() < 0.2 else ()
    return world, ImageRays(camera, (0, 0), SIZE, planes)


@pytest.mark.parametrize("seed", range(4))
def test_sheets_that_nearly_coincide(seed):
    rng = np.random.default_rng(seed)
    assert sum(check_layers(*close_sheets(rng)) for _ in range(25)) > 10_000


def test_after_the_start_of_a_ray_the_very_first_triangle_is_not_skipped():
    world = world_of([geometry_of([[-2, -1, 0], [2, -1, 0], [0, 1, 0]])])
    camera = camera_at((0, 0, 5), np.eye(3), SIZE, perspective=False, half_width=3, near=1, far=9)
    image = ImageRays(camera, (0, 0), SIZE)
    start = HitRecords.of([np.full(len(image), value) for value in RAY_START], len(world))
    found = backend.closest_hits(world, image, 1, Query(after=start))
    assert ((found.instance == 0) & (found.triangle == 0)).any()
    assert_same(found, next(layers_by_brute_force(world, image)))


def test_more_candidates_in_a_tile_than_it_has_room_for():
    """Most leaves give one, and the sheet behind them takes the pixels that are left."""
    rng, size = np.random.default_rng(0), (32, 16)
    meshes = [soup(rng, 1, 0.05), grid(1)]
    count = MOST_TRIANGLES  # eight times the leaves that fit
    matrices = np.tile(np.eye(4), (count + 1, 1, 1))
    matrices[:count, :3, 3] = rng.uniform(-1, 1, (count, 3)) - meshes[0].positions[0]
    matrices[count, 2, 3] = -2
    world = world_of(meshes, matrices, [0] * count + [1])
    camera = camera_at((0, 0, 5), np.eye(3), size, perspective=False, half_width=1, near=1, far=9)
    image = ImageRays(camera, (0, 0), size)
    assert backend.closest_hits(world, image, 1).instance_was_hit.sum() > MOST_TRIANGLES / 8
    check_layers(world, image, 2)
