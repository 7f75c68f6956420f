import numpy as np
import pytest

from raypick.core.geometry import Geometry, bounds_of
from search_scenes import soup


@pytest.mark.parametrize("count", [1, 700, 1024, 5000])
@pytest.mark.parametrize("stray", [50.0, np.nan, -np.inf])
def test_bounds_hold_the_finite_vertices(count, stray):
    mesh = soup(np.random.default_rng(0), count)
    mesh.positions[[0, -1], [1, 2]] = stray
    finite = mesh.positions[np.isfinite(mesh.positions).all(axis=1)]
    np.testing.assert_array_equal(mesh.bounds, [finite.min(axis=0), finite.max(axis=0)])


def test_meshes_measured_together_get_the_bounds_that_each_would_alone():
    rng = np.random.default_rng(0)
    meshes = [soup(rng, count) for count in (3, 0, 1, 1000, 20, 20, 7)]
    meshes[4].positions[5, 1], meshes[5].positions[0, 0] = np.nan, -np.inf
    alone = [Geometry(each.positions, each.triangles).bounds for each in meshes]
    np.testing.assert_array_equal(bounds_of(meshes), alone)
    assert np.isfinite(alone).all()
