"""Every search of points and hair gives the same bits, and those of brute force."""

import numpy as np
import pytest

from raypick.core import dispatch
from raypick.core.bvh import backend
from raypick.core.numpy_search import lbvh, single_ray, swept
from raypick.core.pipeline import world_to_local
from raypick.core.query import CLOSEST, LineWidth, Query
from raypick.core.rays import MISS
from raypick.core.swept_spheres.geometry import SweptSpheres
from raypick.core.swept_spheres.strands import catmull_rom, polylines
from search_scenes import PLACES, grid, placement, random_batches, world_of, world_rays


@pytest.fixture
def compiled(kernel_cache):
    def search(world, rays, query=CLOSEST):
        backend.prepare(kernel_cache, print, backend.kernels_for(world, rays, query))
        return backend.closest_hits(world, rays, 2, query)

    return search


def points(keys):
    return SweptSpheres(np.array(keys, np.float32).reshape(-1, 4))


def hair(keys):
    return SweptSpheres(*polylines(np.float32(keys), np.array([len(keys)])))


def random_world(rng, size=1.0, centre=0.0):
    def keys(count, radius):
        made = np.float32(rng.uniform((-1, -1, -1, -0.01), (1, 1, 1, radius), (count, 4)))
        made[3, 0], made[5] = np.nan, made[6]
        return made

    ends = np.array([1, 3, 3, 9, 20, 30])
    geometries = [
        SweptSpheres(keys(90, 0.15)),
        grid(2),
        SweptSpheres(*polylines(keys(30, 0.03), ends)),
        SweptSpheres(*catmull_rom(keys(30, 0.1), ends, 4)),
        points([]),
    ]
    index = rng.integers(-1, len(geometries), 16)
    matrices = np.array([placement(rng, 2 * size, size) for _ in index])
    matrices[:, :3, 3] += centre
    index[-3:], matrices[-3:] = index[:3], matrices[:3]  # exact ties between instances
    matrices[4, :3, 2] = 0.0
    return world_of(geometries, matrices, index)


@np.errstate(all="ignore")
def brute_force(world, rays, width):
    ray = rays.take(np.arange(len(rays)))
    t, instances, primitives = np.full(len(rays), np.inf), *np.full((2, len(rays)), -1)
    for instance in np.flatnonzero(world.geometry_index >= 0):
        geometry = world.geometries[world.geometry_index[instance]]
        local = world_to_local(world.world_to_local[instance], ray)
        for primitive in range(geometry.primitive_count):
            rows = np.array([primitive])
            met = swept.meet(geometry.keys, rows, geometry.is_hair, local, width, None)
            better = met.hit & (met.t < t)
            t[better], instances[better], primitives[better] = met.t[better], instance, primitive
    return t, instances, primitives


def assert_equal(found, expected):
    for ours, theirs in zip(found, expected, strict=False):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES[2:8])
def test_the_searches_agree(compiled, seed, size, centre, distance):
    rng = np.random.default_rng(seed)
    world, hit_count = random_world(rng, size, centre).swept, 0
    batches = list(random_batches(rng, size, centre, distance))
    for rays in batches[seed % 2 :: 3]:
        query = Query(line_width=LineWidth(0.02 * size, 1e-9) if seed % 3 else LineWidth())
        found = compiled(world, rays, query)
        if rays is batches[-1 - seed % 2] or rays is batches[seed % 2]:
            assert_equal(found, brute_force(world, rays, query.line_width))
        hit_count += np.count_nonzero(found.instance >= 0)
        query = query._replace(mask=rng.random(len(world)) < 0.8, leave_surface=seed % 2 == 1)
        for after in None, found:
            query = query._replace(after=after)
            found = compiled(world, rays, query)
            assert_equal(lbvh.closest_hits(world, rays, query), found)
            for row in [0, 1, *np.flatnonzero(found.instance >= 0)[:8].tolist()]:
                one = rays.take(row), query._replace(after=after and after.at(row))
                assert (single_ray.hits_along(world, one[0], True, one[1]) or [MISS]) == [
                    found.at(row)
                ]
                assert (backend.first_swept_hit(world, *one) or [MISS]) == [found.at(row)]
        any_hit = compiled(world, rays, query._replace(any_hit=True))
        assert_equal([any_hit.instance >= 0], [found.instance >= 0])
    assert hit_count > 50


def test_a_bent_hair_is_entered_once_and_its_joints_do_not_leak():
    angles = np.linspace(0, 1.5, 40)
    world = world_of([hair(np.c_[np.cos(angles), np.sin(angles), 0 * angles, 0.2 - angles / 20])])
    rng, keys = np.random.default_rng(0), world.swept.geometries[0].keys[1:-1, :3].astype(float)
    directions = np.concatenate(
        [np.tile((0, 0, -1), (40, 1)), rng.normal((0, 0, -1), 0.5, (40, 3))]
    )
    for distance in 2, 1e7:
        rays = world_rays(np.tile(keys, (2, 1)) - distance * directions, directions)
        counts = [len(dispatch.hits_along(world, rays.take(row), False)) for row in range(80)]
        assert counts == [1] * 80 if distance == 2 else min(counts) == 1


def test_a_ray_that_starts_inside_or_on_the_surface_meets_the_next_thing():
    tube = hair([(-1, 0, 0, 0.5), (0, 0, 0, 0.5), (0.1, 0, 0, 0.5), (1, 0, 0, 0.5)])
    for geometry in tube, points([(0, 0, 0, 0.5)]):
        matrices = np.tile(np.eye(4), (2, 1, 1))
        matrices[1, 2, 3] = -3
        world = world_of([geometry], matrices, [0, 0])
        for height, leaves, instance in (
            (0.4, False, 1),
            (0.5 + 1e-8, False, 0),
            (0.5 + 1e-8, True, 1),
        ):
            ray = world_rays((0, 0, height), (0.05, 0, -1)).take(0)
            hits = dispatch.hits_along(world, ray, False, Query(leave_surface=leaves))
            assert hits[0].instance == instance


def test_hits_on_triangles_and_on_spheres_come_in_one_order():
    """The sphere touches the grid from below, where the grid faces up or else down."""
    ball, rays = (
        points([(0, 0, -1, 1)]),
        world_rays([(0, 0, 5), (0.5, 0, 5), (0, 0, -5)], (0, 0, -1)),
    )
    rays.directions[2] *= -1
    flipped = np.diag([1.0, -1, -1, 1])
    for index, matrix, first in (
        ([0, 1], np.eye(4), 0),
        ([1, 0], np.eye(4), 0),
        ([0, 1], flipped, 1),
    ):
        world = world_of([grid(1), ball], [matrix, np.eye(4)], index)
        found = dispatch.closest_hits(world, rays, None)
        assert found.instance.tolist() == [first, index.index(0), index.index(1)]
        assert [dispatch.hits_along(world, rays.take(i), True)[0] for i in range(3)] == [
            found.at(i) for i in range(3)
        ]


def test_a_click_finds_each_primitive_of_a_long_run_once():
    keys = np.c_[np.arange(2 * swept.SLICE + 2), np.full((2 * swept.SLICE + 2, 3), (0, 0, 0.1))]
    for geometry, offset in (points(keys), 0.0), (hair(keys), 0.5):
        world = world_of([geometry])
        for index in 0, swept.SLICE - 1, swept.SLICE, 2 * swept.SLICE:
            ray = world_rays((index + offset, 0, 1), (0, 0, -1)).take(0)
            assert [hit.triangle for hit in dispatch.hits_along(world, ray, False)] == [index]


def test_a_moved_world_takes_its_points_along():
    world, matrix = world_of([grid(1), points([(5, 0, 0, 1)])]), np.eye(4)
    matrix[1, 3] = 7
    moved, ray = world.moved(np.array([1]), matrix[None]), world_rays((5, 7, 9), (0, 0, -1)).take(0)
    assert dispatch.hits_along(world, ray, True) == []
    assert dispatch.hits_along(moved, ray, True)[0][:3] == (8.0, 1, 0)
    assert world_of([grid(1)]).swept is None
