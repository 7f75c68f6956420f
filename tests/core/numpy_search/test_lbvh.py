"""The batch search that needs no Numba gives the very bits that brute force gives."""

import numpy as np
import pytest

from raypick.core.numpy_search import lbvh
from search_scenes import (
    PLACES,
    assert_same,
    brute_force,
    geometry_of,
    grid,
    random_batches,
    random_world,
    soup,
    world_of,
    world_rays,
)


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES)
def test_random_scenes(seed, size, centre, distance, monkeypatch):
    monkeypatch.setattr(lbvh, "CHUNK", 1000)
    rng = np.random.default_rng(seed)
    world = random_world(rng, size, centre)
    for rays in random_batches(rng, size, centre, distance):
        assert_same(lbvh.closest_hits(world, rays), brute_force(world, rays))


def test_rays_through_the_vertices_of_a_flat_grid():
    world = world_of([grid(8)], index=[0, 0])
    rays = world_rays(grid(16).positions, (0, 0, -1))
    found = lbvh.closest_hits(world, rays)
    assert (found.instance == 0).all()
    assert_same(found, brute_force(world, rays))


@pytest.mark.parametrize("stray", [np.nan, np.inf, -3e38])
def test_stray_vertices_and_empty_meshes(stray):
    rng = np.random.default_rng(0)
    mesh = soup(rng, 100)
    mesh.positions[::50, 1] = stray
    world = world_of([geometry_of([]), mesh, geometry_of(np.ones((9, 3))), soup(rng, 1)])
    for rays in random_batches(rng, 0.4):
        assert_same(lbvh.closest_hits(world, rays), brute_force(world, rays))


def test_nothing_to_hit():
    rays = world_rays((0, 0, 1), (0, 0, -1))
    for world in (world_of([], np.zeros((0, 4, 4))), world_of([grid(1)], index=[-1])):
        assert_same(lbvh.closest_hits(world, rays), brute_force(world, rays))


def test_case_31_where_the_default_integer_has_32_bits(monkeypatch):
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda *range_, dtype=np.int32: arange(*range_, dtype=dtype))
    rng = np.random.default_rng(0)
    world = random_world(rng)
    rays = next(random_batches(rng))
    found = lbvh.closest_hits(world, rays)
    monkeypatch.undo()
    assert found.instance_was_hit.sum() > 2
    assert_same(found, brute_force(world, rays))
