"""The life of a tree: shared, refitted, kept small, and freed."""

import gc
import weakref

import numpy as np
import pytest

from raypick.core.bvh import backend
from raypick.core.bvh.build import break_even, tlas
from raypick.core.bvh.build.driver import parts_of
from raypick.core.geometry import Geometry
from search_scenes import (
    assert_same,
    beams,
    brute_force,
    bumpy_ball,
    geometry_of,
    placement,
    soup,
    world_of,
    world_rays,
)

pytestmark = pytest.mark.usefixtures("kernel_cache")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(rng, *geometries):
    world = world_of(geometries)
    rays = world_rays(rng.uniform(-1.5, 1.5, (500, 3)), rng.normal(size=(500, 3)))
    assert_same(backend.closest_hits(world, rays, 2), brute_force(world, rays))
    return world


def bent(geometry):
    positions = geometry.positions + 0.2 * np.sin(2 * geometry.positions[:, ::-1])
    return geometry.updated(positions, geometry.triangles)


def was_refitted(tree, older):
    return tree is not older and tree.cost_when_built == older.cost_when_built


def test_a_deformed_mesh_is_refitted_and_its_predecessor_left_whole(rng):
    before = [bumpy_ball(rng, 20), soup(rng, 5), soup(rng, 100)]
    check(rng, *before)
    after = [bent(each) for each in before]
    check(rng, *after)
    for new, old in zip(after, before, strict=True):
        assert was_refitted(new.accel.blas, old.accel.blas)
        assert new.accel.blas_to_refit is None
    check(rng, *before)


def test_a_scrambled_mesh_is_rebuilt(rng):
    before = bumpy_ball(rng, 20)
    check(rng, before)
    after = before.updated(rng.permutation(before.positions), before.triangles)
    check(rng, after)
    assert not was_refitted(after.accel.blas, before.accel.blas)


@pytest.mark.parametrize("spoiled", [0.0, np.nan])
def test_triangles_may_lose_their_area_and_regain_it(rng, spoiled):
    mesh = soup(rng, 100)
    whole = mesh.positions
    holed = np.where(np.arange(300)[:, None] < 150, np.float32(spoiled), whole)
    for positions in (whole, holed, holed * 1.1, whole):
        mesh = mesh.updated(positions, mesh.triangles)
        check(rng, mesh)


def test_repeated_triangles_may_part(rng):
    before = Geometry(np.tile(soup(rng, 1).positions, (600, 1)), soup(rng, 600).triangles)
    check(rng, before)
    check(rng, before.updated(soup(rng, 600).positions, before.triangles))


def test_a_sliced_tree_can_be_refitted(rng):
    before = beams(rng, 150)
    break_even.presplit(check(rng, before), 100_000, 1)
    assert before.accel.blas.unsplit_refs is not None
    after = bent(before)
    check(rng, after)
    assert was_refitted(after.accel.blas, before.accel.blas)


@pytest.mark.parametrize("make", [lambda rng: bumpy_ball(rng, 80), lambda rng: beams(rng, 2500)])
def test_a_tree_takes_at_most_56_bytes_a_triangle(rng, make):
    mesh = make(rng)
    break_even.presplit(world_of([mesh]), 1_000_000, 2)
    kept = (each.nbytes for each in mesh.accel.blas if isinstance(each, np.ndarray))
    assert sum(kept) <= 56 * len(mesh.triangles)


def test_instances_and_worlds_share_one_tree(rng):
    mesh = bumpy_ball(rng, 20)
    check(rng, mesh)
    tree = mesh.accel.blas
    world = world_of([mesh], [placement(rng, 50) for _ in range(500)], [0] * 500)
    shared, instances = tlas.ensure_tlas(world, 2).bvhs
    assert shared is tree
    assert not len(parts_of(instances)[1])


def test_trees_are_freed_with_their_meshes(rng):
    kept, dropped = soup(rng, 50), soup(rng, 50)
    check(rng, kept, dropped)
    memory = weakref.ref(dropped.accel.blas.memory)
    gc.disable()
    try:
        del dropped
        assert memory() is None
    finally:
        gc.enable()
    check(rng, kept)


def test_arrays_in_another_order_are_refused(rng):
    mesh = soup(rng, 50)
    with pytest.raises(ValueError, match="C order"):
        check(rng, Geometry(np.asfortranarray(mesh.positions), mesh.triangles))


@pytest.mark.parametrize("presplit", [False, True])
def test_moved_instances_refit_the_tlas_until_it_has_grown_too_costly(rng, presplit):
    matrices = np.array([placement(rng, 3) @ np.diag([0.05, 0.05, 1, 1]) for _ in range(200)])
    worlds = [world_of([bumpy_ball(rng, 2), geometry_of([])], matrices, [0] * 199 + [1])]
    first = break_even.presplit(worlds[0], 100_000 * presplit, 1).bvhs[-1]
    for rows in ([3, 199], [3, 70]):
        matrices[rows, :3, 3] += 0.5
        worlds.append(worlds[-1].moved(np.array(rows), matrices[rows]))
    assert was_refitted(tlas.ensure_tlas(worlds[-1], 1).bvhs[-1], first)
    worlds.append(worlds[-1].moved(np.arange(200), rng.permutation(matrices)))
    assert not was_refitted(tlas.ensure_tlas(worlds[-1], 1).bvhs[-1], first)
    for world in worlds:
        origins = rng.uniform(-4, 4, (200, 3))
        rays = world_rays(origins, world.local_to_world[:, :, 3] - origins)
        found = backend.closest_hits(world, rays, 2)
        assert_same(found, brute_force(world, rays))
        assert (found.instance[:199] >= 0).all()
