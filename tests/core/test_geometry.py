import numpy as np

from raypick.core.geometry import Geometry, bounds_of
from search_scenes import soup


def test_meshes_measured_together_get_the_bounds_that_each_would_alone():
    rng = np.random.default_rng(0)
    meshes = [soup(rng, count) for count in (3, 0, 1, 1000, 20, 20, 7)]
    meshes[4].positions[5, 1], meshes[5].positions[0, 0] = np.nan, -np.inf
    alone = [Geometry(each.positions, each.triangles).bounds for each in meshes]
    np.testing.assert_array_equal(bounds_of(meshes), alone)
    assert np.isfinite(alone).all()
