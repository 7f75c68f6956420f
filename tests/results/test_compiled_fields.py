"""The kernels that fill fields give the very bits that NumPy does."""

import numpy as np
import pytest

import scenes
from depsgraph_reference import scattered_rays
from raypick import Hits, Picker
from raypick.core import gather
from raypick.core.gather.numpy_gather import Gather


@pytest.mark.parametrize("each_search", ["compiled"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "size"), [("PERSP", (93, 61)), ("ORTHO", (93, 61)), ("PERSP", (331, 203))]
)
def test_every_field(each_search, monkeypatch, kind, size):
    scenes.camera((1.3, -5, 1.5), type=kind, ortho_scale=5)
    monkey = scenes.monkey(scale=(-1, 0.7, 1.1), rotation_euler=(0.2, 0.3, 0.1))
    monkey.data.shade_smooth()
    scenes.modify(monkey, "SUBSURF")
    scenes.text(location=(0, 0, -1)), scenes.cube(location=(1.5, 0, 1), scale=(0.4, 0, 0.4))
    scenes.mesh([(-2, 0, 0), (-1, 0, 0), (-1.5, 0, 1)], [(0, 1, 2)])
    picker = Picker.from_camera(size=size, render=False)

    origins, directions = scattered_rays(3001)

    def batches():
        image = picker.pick_image()
        parts = image[size[1] // 4 + 2 : size[1] * 2 // 3], image[image.hit]
        cast = picker.cast_many(origins.astype(np.float32), directions)
        return image, *parts, cast, picker.cast_many(origins[0], directions[0] + directions / 5)

    assert all(len(each.objects) == 4 for each in batches())
    assert_same_in_numpy(batches, monkeypatch)


@pytest.mark.parametrize("each_search", ["compiled"], indirect=True)
@pytest.mark.parametrize("width", [1, 7, 8, 9])
def test_images_of_about_one_set_of_lanes_across(each_search, monkeypatch, width):
    scenes.camera((1.3, -5, 1.5))
    scenes.monkey()
    picker = Picker.from_camera(size=(width, 131), render=False)
    assert picker.pick_image().hit.any()
    assert_same_in_numpy(lambda: [picker.pick_image()], monkeypatch)


@pytest.mark.parametrize("each_search", ["compiled"], indirect=True)
def test_an_empty_scene(each_search, monkeypatch):
    scenes.camera((1.3, -5, 1.5))
    assert_same_in_numpy(lambda: [Picker.from_camera(size=(40, 30)).pick_image()], monkeypatch)


@pytest.mark.parametrize("each_search", ["compiled"], indirect=True)
def test_kernels_are_given_the_memory_of_the_tables_themselves(each_search):
    from raypick.core.gather.compiled_gather import _as_column

    for table in (np.arange(5, dtype=np.int32), np.broadcast_to(np.int32(7), 5)):
        assert _as_column(table)[0].ctypes.data == table.ctypes.data


def assert_same_in_numpy(batches, monkeypatch):
    compiled = batches()
    monkeypatch.setattr(gather, "FEWEST_COMPILED", 10**9)
    for found, expected in zip(compiled, batches(), strict=True):
        assert type(found._at.gather) is not type(expected._at.gather) is Gather
        for name in (*Hits.ARRAYS, "smooth_normal"):
            np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
