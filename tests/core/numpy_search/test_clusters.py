"""Repeated searches of a dense mesh skip most of it, and still find what the first would."""

import numpy as np
import pytest

from raypick.core.geometry import Geometry
from raypick.core.numpy_search import single_ray
from raypick.core.numpy_search.clusters import Clusters
from search_scenes import bumpy_ball, placement, world_of, world_rays


@pytest.mark.parametrize("size", [1e-4, 1.0, 1e5])
def test_repeated_searches_agree_with_first_ones(size, monkeypatch):
    rng = np.random.default_rng(0)
    mesh, matrix = bumpy_ball(rng, 101, bumps=0.005), placement(rng, size, size)
    mesh.positions[[500, 9000], [0, 2]] = np.nan, np.inf
    world = world_of([mesh], [matrix])
    targets = mesh.positions[[-1, *rng.integers(10_000, 20_000, 80)]].astype(float)
    origin = matrix[:3, :3] @ (0.1, 0.2, 0.3) + matrix[:3, 3]
    directions = (targets - (0.1, 0.2, 0.3)) @ matrix[:3, :3].T
    rays = world_rays(origin, directions, rng.choice([0.0, -np.inf, 0.1 * size], 81))
    firsts = []
    for row in range(len(rays)):
        fresh = world_of([Geometry(mesh.positions, mesh.triangles)], [matrix])
        firsts.append(single_ray.hits_along(fresh, rays.take(row), False))
        assert single_ray.hits_along(world, rays.take(row), False) == firsts[row] != []

    counts, within = [], Clusters.triangles_within

    def counted(clusters, ray):
        rows = within(clusters, ray)
        counts.append(len(mesh.triangles if rows is None else rows))
        return rows

    monkeypatch.setattr(Clusters, "triangles_within", counted)
    assert [single_ray.hits_along(world, rays.take(row), False) for row in range(81)] == firsts
    assert len(counts) == 81
    assert np.mean(counts) < len(mesh.triangles) / 20
