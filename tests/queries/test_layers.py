"""`Hits.behind` against `pick_all` and `cast_all`."""

import numpy as np
import pytest

import depsgraph_reference as brute_force
import scenes
from raypick import Picker
from scenes import modify

pytestmark = pytest.mark.usefixtures("each_search")


def peel(hits):
    """Each ray's faces, layer by layer."""
    layers = []
    while hits.hit.any():
        layers.append(list(hits))
        shape, hits = hits.shape, hits.behind()
        assert hits.shape == shape
    assert not hits.behind().hit.any()
    return [[hit for hit in ray if hit is not None] for ray in zip(*layers, strict=True)]


def awkward_faces():
    """Coincident, divided and twisted faces, which a ray meets more than once."""
    scenes.cube(), scenes.cube("Twin"), scenes.plane(size=2, location=(0, 0, 1))
    modify(scenes.cube("Divided", scale=(1.5, 1.5, 0.5)), "SUBSURF", subdivision_type="SIMPLE")
    modify(scenes.plane("Stack", location=(0, 0, -2)), "ARRAY", relative_offset_displace=(0, 0, 0))
    corners = [(-1, -1, 3), (1, -1, 3), (0, 1, 3)]
    scenes.mesh(corners, [(0, 1, 2), (2, 1, 0), (0, 1, 2)], "Thrice")
    scenes.mesh([(-1, -1, 4), (2, 0, 5), (-1, 1, 4), (2, 0, 4.2)], [(0, 1, 2, 3)], "Folded")


def test_layers_of_an_image_are_those_of_pick_all():
    awkward_faces(), scenes.camera((0, 0, 10), type="ORTHO", ortho_scale=4.25)
    picker = Picker.from_camera(size=(17, 17), render=False)  # centres lie on edges and vertices
    expected = [picker.pick_all((x, y)) for y in range(17) for x in range(17)]
    assert max(map(len, expected)) > 10
    assert peel(picker.pick_image()) == expected


def test_layers_of_cast_rays_keep_their_range():
    awkward_faces(), scenes.monkey()
    picker, rays = Picker(), brute_force.scattered_rays(60)
    expected = [picker.cast_all(*ray, near=10.5, far=13) for ray in zip(*rays, strict=True)]
    assert max(map(len, expected)) > 5
    assert peel(picker.cast_many(*rays, near=10.5, far=13)) == expected


def test_layers_honour_in_front_and_exclude():
    scenes.cube(), scenes.cube("Over", location=(0.5, 0, -3), show_in_front=True)
    lid = scenes.plane("Lid", size=3, location=(0, 0, 2))
    _, (x, y) = scenes.viewport_above()
    picker = Picker.from_viewport(exclude=[lid])
    pixels = [(x + step, y) for step in range(-200, 200, 10)]
    expected = [picker.pick_all(pixel) for pixel in pixels]
    assert [hit.object_name for hit in expected[20]] == ["Over", "Over", "Cube", "Cube"]
    assert peel(picker.pick_many(pixels)) == expected


def test_a_slice_has_its_own_layers():
    awkward_faces(), scenes.camera((0.3, 0.2, 14))
    second = Picker.from_camera(render=False).pick_image().behind()
    for where in np.s_[20:40], np.s_[10:50:3, 30:60], second.hit:
        assert list(second[where].behind()) == list(second.behind()[where])


def test_layers_are_of_the_scene_that_was_picked():
    cube = scenes.cube()
    hits = Picker().cast_many([(0.1, 0.2, 10)] * 20, (0, 0, -1))
    cube.location.z = 5
    assert scenes.down(Picker()).distance == 4
    assert hits.behind().distance.tolist() == [11] * 20
