"""What `project` calls visible, far from the origin."""

import numpy as np
import pytest

import scenes
from raypick import Picker

PLACE = np.array([431207.0, 5412345.0, 0.0])


@pytest.mark.parametrize("tilt", [0, 0.6, np.pi / 2])
def test_49_a_point_under_a_slab_at_survey_coordinates_is_not_visible(tilt):
    slab = scenes.plane(size=20, location=PLACE, rotation_euler=(tilt, 0, 0))
    axes = np.array(slab.rotation_euler.to_matrix(), float).T
    scenes.camera(PLACE + 50 * axes[2] + (3, 0, 0), PLACE)
    picker = Picker.from_camera()
    on_slab = PLACE + np.random.default_rng(0).uniform(-5, 5, (30, 2)) @ axes[:2]
    for precision in np.float64, np.float32:
        assert picker.project(on_slab.astype(precision))[1].all()
        assert not picker.project((on_slab - 1.25 * axes[2]).astype(precision))[1].any()
    assert not picker.project(on_slab - 0.02 * axes[2])[1].any()
