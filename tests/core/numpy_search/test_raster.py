"""The raster search gives the very bits that brute force gives."""

import numpy as np
import pytest

from raypick.core.numpy_search import raster, triangle_setup
from raypick.core.numpy_search.ray_grid import RayGrid
from raypick.core.numpy_search.soup import Soup
from raypick.core.query import Query
from raypick.core.rays import ImageRays, PixelRays, WorldRays
from search_scenes import (
    PLACES,
    assert_same,
    brute_force,
    bumpy_ball,
    camera_at,
    geometry_of,
    grid,
    placement,
    random_batches,
    random_world,
    rotation,
    soup,
    world_of,
)


def check(world, batches):
    """Gives the number of hits."""
    hits = 0
    for rays in (each for each in batches if not isinstance(each, WorldRays)):
        found, expected = raster.closest_hits(world, rays), brute_force(world, rays)
        assert_same(found, expected)
        named = raster.closest_hits(world, rays, Query(only_identity=True))
        np.testing.assert_array_equal(named[1:3], expected[1:3])
        hits += np.count_nonzero(found.instance >= 0)
    return hits


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES)
def test_random_scenes(seed, size, centre, distance, monkeypatch):
    monkeypatch.setattr(raster, "TRIANGLES_AT_ONCE", 500)
    monkeypatch.setattr(raster, "SPANS_AT_ONCE", 2000)
    monkeypatch.setattr(raster, "FRAGMENTS_AT_ONCE", 2000)
    monkeypatch.setattr(triangle_setup, "CHUNK", 100)
    monkeypatch.setattr(triangle_setup, "CHUNKS_SORTED", 2)
    monkeypatch.setattr(raster, "RELIST_AFTER", seed % 2)
    rng = np.random.default_rng(seed)
    world, batches = random_world(rng, size, centre), random_batches(rng, size, centre, distance)
    assert check(world, (rays for rays in batches if len(rays) < 1000)) > 100


@pytest.mark.parametrize("perspective", [False, True])
@pytest.mark.parametrize("height", [1.0, 1e8])
def test_pixel_centres_on_the_vertices_and_edges_of_a_flat_grid(perspective, height):
    view = {
        "half_width": 33 / 32 / (height if perspective else 1),
        "near": height / 9,
        "far": 9 * height,
    }
    camera = camera_at((0, 0, height), np.eye(3), (33, 33), perspective=perspective, **view)
    image = ImageRays(camera, (0, 0), (33, 33))
    assert check(world_of([grid(16)]), [image, image.subset(np.arange(33 * 33))]) >= 2 * 31 * 31


@pytest.mark.parametrize("perspective", [False, True])
@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7, 1e-5, 1e-4, 1e-3])
def test_layers_that_all_but_coincide_with_each_other_and_the_clip_planes(perspective, gap):
    rng = np.random.default_rng(0)
    matrices = np.array([np.diag([1.0, side, side, 1]) for side in (1, -1, -1, 1, -1, 1)])
    matrices[:, 2] += rng.normal(0, gap, (6, 4))
    world = world_of([grid(3), grid(5)], matrices, [0, 1] * 3, np.arange(6) > 3)
    for near, far in ((1, 9), (3, 9), (1, 3)):
        view = {"perspective": perspective, "half_width": 0.4, "near": near, "far": far}
        camera = camera_at((0.01, 0.02, 3), np.eye(3), (30, 20), **view)
        batches = [
            ImageRays(camera, (0, 0), (30, 20)),
            PixelRays(camera, rng.uniform(0, 19, (99, 2))),
        ]
        assert check(world, batches) > 0 or near == 3 or far == 3


@pytest.mark.parametrize("perspective", [False, True])
def test_identities_seldom_need_the_exact_test(perspective, monkeypatch):
    rng, tested, test = np.random.default_rng(0), [], Soup.test
    monkeypatch.setattr(Soup, "test", lambda *a: tested.extend(a[2]) or test(*a))
    world = world_of([bumpy_ball(rng, 20), grid(1)], [np.eye(4), np.diag([1e3, 1e3, 1, 1])])
    view = {"perspective": perspective, "half_width": 1, "near": 0.1, "far": 1e4}
    turn = np.array([[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]])
    rays = ImageRays(camera_at(3 * turn[:, 2], turn, (200, 150), **view), (0, 0), (200, 150))
    found = raster.closest_hits(world, rays, Query(only_identity=True))
    assert set(found.instance.tolist()) == {0, 1}
    assert len(tested) < len(rays) / 20


def test_a_wide_view_among_triangles_that_reach_behind_it():
    rng = np.random.default_rng(0)
    world = world_of([soup(rng, 40, 3.0), grid(1)], [np.eye(4), np.diag([1e6, 1e6, 1, 1])])
    view = {"perspective": True, "half_width": 4, "near": 1e-6, "far": 1e9}
    camera = camera_at((0.1, 0.2, 0.3), rotation(rng), (7000, 4000), **view)
    sparse = PixelRays(camera, rng.uniform(-500, (7500, 4500), (2000, 2)))
    assert check(world, [ImageRays(camera, (6950, 2000), (70, 40)), sparse]) > 1500


@pytest.mark.parametrize("stray", [np.nan, np.inf, -3e38])
def test_stray_vertices_empty_meshes_and_flattened_instances(stray):
    rng = np.random.default_rng(0)
    mesh = soup(rng, 100)
    mesh.positions[::50, 1] = stray
    flat = [placement(rng, 1) @ np.diag([1, 2, z, 1]) @ placement(rng, 0) for z in (0, 1e-4, 1e-10)]
    world = world_of(
        [geometry_of([]), mesh, bumpy_ball(rng, 4)], [np.eye(4)] * 2 + flat, [0, 1, 2, 2, 2]
    )
    assert check(world, random_batches(rng, 0.4)) > 500


def test_nothing_to_hit_and_nothing_to_hit_it():
    camera = next(random_batches(np.random.default_rng(0))).camera
    batches = [PixelRays(camera, np.full((count, 2), -9.0)) for count in (0, 3)]
    assert check(world_of([grid(1)]), [*batches, ImageRays(camera, (0, 0), (0, 0))]) == 0
    assert check(world_of([], np.zeros((0, 4, 4))), [ImageRays(camera, (0, 0), (9, 9))]) == 0


@pytest.mark.parametrize(("spread", "most"), [(0, 3000), (0.01, 1000), (1, 20), ((10, 0), 20)])
def test_many_rays_within_a_pixel_get_finer_cells(spread, most):
    rng = np.random.default_rng(0)
    camera = camera_at(
        (0, 0, 40), np.eye(3), (45, 35), perspective=True, half_width=1, near=1, far=99
    )
    rays = PixelRays(camera, (22.2, 17.1) + rng.uniform(-0.5, 0.5, (3000, 2)) * spread)
    assert check(world_of([bumpy_ball(rng, 8), grid(10)]), [rays]) > 200
    assert np.diff(RayGrid(rays, camera).starts).max() <= most
