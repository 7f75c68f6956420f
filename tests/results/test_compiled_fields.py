"""The kernels that fill fields give the very bits that NumPy does."""

import numpy as np
import pytest

import scenes
from raypick import Hits, Picker
from raypick.core import gather
from raypick.core.gather.numpy_gather import Gather


@pytest.mark.parametrize("each_search", ["compiled"], indirect=True)
@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_every_field(each_search, monkeypatch, kind):
    scenes.camera((1.3, -5, 1.5), type=kind, ortho_scale=5)
    scenes.modify(scenes.monkey(scale=(-1, 0.7, 1.1), rotation_euler=(0.2, 0.3, 0.1)), "SUBSURF")
    scenes.text(location=(0, 0, -1)), scenes.cube(location=(1.5, 0, 1), scale=(0.4, 0, 0.4))
    scenes.mesh([(-2, 0, 0), (-1, 0, 0), (-1.5, 0, 1)], [(0, 1, 2)])
    picker = Picker.from_camera(size=(93, 61), render=False)

    def batches():
        image = picker.pick_image()
        return image, image[17:40], image[image.hit]

    compiled = batches()
    monkeypatch.setattr(gather, "FEWEST_COMPILED", 10**9)
    for found, expected in zip(compiled, batches(), strict=True):
        assert type(found._at.gather) is not type(expected._at.gather) is Gather
        assert len(found.objects) == 4
        for name in Hits.ARRAYS:
            np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
