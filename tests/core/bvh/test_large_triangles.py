"""Pieces only ever cull, so a room with gridded walls gives the answers of brute force."""

from itertools import product

import numpy as np
import pytest

from raypick.core.bvh import backend
from raypick.core.bvh.build import break_even, large_triangles
from raypick.core.bvh.build.driver import parts_of
from raypick.core.bvh.build.presplit import children_of
from raypick.core.bvh.node import LEAF
from raypick.core.query import Query
from search_scenes import (
    assert_same,
    beams,
    brute_force,
    geometry_of,
    random_batches,
    rotation,
    world_of,
    world_rays,
)

pytestmark = pytest.mark.usefixtures("kernel_cache")

CORNERS = np.array(list(product((-1.0, 1.0), repeat=3))) * (2, 1.5, 1)
SIDES = np.array(
    [(0, 1, 3, 2), (2, 3, 7, 6), (6, 7, 5, 4), (4, 5, 1, 0), (2, 6, 4, 0), (7, 3, 1, 5)]
)
WALLS = CORNERS[SIDES[:, [0, 1, 2, 0, 2, 3]]].reshape(-1, 3, 3)


def room(rng, turn, size=1.0, centre=0.0, pieces=1):
    clutter = beams(rng, 240)
    ramp, sliver = rng.uniform(-2, 2, (3, 3)), [(0, 0, 0), (0.3, 0.3, 0.3), (0.6, 0.6, 0.6 + 1e-6)]
    smaller = 0.6 * clutter.positions[clutter.triangles]  # than the tests take a wall to be
    corners = np.concatenate([WALLS, [ramp, sliver], smaller])
    placed = corners @ turn * size + centre
    return world_of([geometry_of(placed[index::pieces]) for index in range(pieces)])


def largest_leaf(nodes):
    _, boxes = children_of(nodes, LEAF)
    return np.median(boxes[:, 1] - boxes[:, 0], axis=1).max()


def gridded_nodes(bvh):
    both, plain = parts_of(bvh._replace(record=bvh.gridded_record))[0], parts_of(bvh)[0]
    return both[: -len(plain)]


@pytest.fixture(autouse=True)
def however_many_pieces(monkeypatch):
    monkeypatch.setattr(large_triangles, "MOST_PIECES", np.inf)
    monkeypatch.setattr("raypick.core.bvh.build.presplit.BYTES_PER_TRIANGLE", 200)


@pytest.mark.parametrize("pieces", [1, 6])
@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize(("size", "centre"), [(1.0, 0.0), (1e-5, 0.0), (1e12, 0.0), (1.0, 30.0)])
def test_the_same_answers(size, centre, is_turned, pieces):
    rng = np.random.default_rng(pieces)
    turn = rotation(rng) if is_turned else np.eye(3)
    world = room(rng, turn, size, centre, pieces)
    if pieces == 1:
        bvh = break_even.presplit(world, 10**6, 1).bvhs[0]
    else:
        bvh = break_even.flat_scene(world, 10**6, 1).kept_alive[0][-2]
    assert largest_leaf(gridded_nodes(bvh)) < 1.5 * size < largest_leaf(parts_of(bvh)[0])

    # Where cells and walls meet, a gap would show first.
    seams = np.array(list(product(np.linspace(-1, 1, 5), repeat=3))) * (2, 1.5, 1) @ turn
    eye = rng.uniform(-0.9, 0.9, (len(seams), 3)) @ turn
    at_seams = world_rays(eye * size + centre, seams - eye)
    for rays in (at_seams, *random_batches(rng, 0.6 * size, centre)):
        expected = brute_force(world, rays)
        assert_same(backend.closest_hits(world, rays, 1), expected)
        any_hits = backend.closest_hits(world, rays, 1, Query(any_hit=True))
        np.testing.assert_array_equal(any_hits.instance >= 0, expected.instance >= 0)


def test_a_room_that_deforms_is_refitted_without_its_pieces():
    rng = np.random.default_rng(0)
    before = room(rng, np.eye(3))
    assert break_even.presplit(before, 10**6, 1).bvhs[0].gridded_record
    [mesh] = before.geometries
    after = world_of([mesh.updated(mesh.positions * np.float32(1.1), mesh.triangles)])
    rays = world_rays(rng.uniform(-1, 1, (500, 3)), rng.normal(size=(500, 3)))
    for world in (after, before):
        assert_same(backend.closest_hits(world, rays, 1), brute_force(world, rays))
    assert after.geometries[0].accel.blas.gridded_record is None
