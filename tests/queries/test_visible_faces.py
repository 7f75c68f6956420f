"""Leaving out what is settled changes no answer."""

import numpy as np
import pytest

import scenes
from raypick import Picker
from raypick.queries import visible_faces
from raypick.queries.areas import as_area
from raypick.queries.seen_flags import Goal


class GroundOnly(visible_faces.Coverage):
    def _goal_of(self, index, prototype):
        return Goal(None, None) if prototype.instancer else Goal(index, index)


@pytest.mark.parametrize("area", [None, [(5, 5), (70, 12), (30, 55)]])
def test_the_ground_under_a_crowd_and_a_crowd_under_the_ground(monkeypatch, area):
    scenes.camera((3, -9, 8))
    ground = scenes.grid("Ground", cuts=12, size=4)
    source = scenes.sphere(subdivisions=3, into=scenes.collection(linked=False))
    spots = np.random.default_rng(0).uniform((-2, -2, 0), (2, 2, 0), (30, 3))
    for name, height in (("Above", 0.5), ("Below", -0.5)):
        nodes = scenes.Nodes(scenes.mesh((spots + np.array([0, 0, height])).tolist(), [], name))
        balls = nodes.object_info(source, as_instance=True)
        nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=balls, Scale=(0.4,) * 3))
    scenes.cube("Lid", location=(0, 0, -0.6), scale=(3, 3, 0.55))
    picker = Picker.from_camera(size=(80, 60), render=False)
    expected = picker.visible_faces(area)[ground]
    assert 10 < len(expected) < 144

    monkeypatch.setattr(visible_faces, "MANY_TRIANGLES", 0)
    context = picker._resolve()
    assert [each.name for each in picker.visible_objects(area)][:2] == ["Above", "Ground"]
    coverage = GroundOnly(context, as_area(area, (80, 60)), every_face=True, counts=False)
    np.testing.assert_array_equal(coverage.faces()[ground], expected)
