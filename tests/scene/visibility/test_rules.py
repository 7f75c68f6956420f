"""Which objects and faces a picker takes, before any alpha."""

import bpy
import numpy as np
import pytest

import scenes
from raypick import Picker


def by_collections(chair):
    for x in -2, 2:
        scenes.instance(chair.users_collection[0], location=(x, 0, 0))


def by_nodes(chair):
    nodes = scenes.Nodes(scenes.mesh([(-2, 0, 0), (2, 0, 0)], []))
    source = nodes.object_info(chair, as_instance=True)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=source))


HIDE = {
    "unlinked": lambda chair: bpy.context.scene.collection.children.unlink(*chair.users_collection),
    "excluded": lambda chair: scenes.configure(
        scenes.layer_collection(*chair.users_collection), exclude=True
    ),
}


@pytest.mark.parametrize("render", [False])
@pytest.mark.parametrize("hidden", HIDE)
@pytest.mark.parametrize("instance", [by_collections, by_nodes])
def test_50_an_object_shown_only_by_instances_stands_for_them(instance, hidden, render):
    chair = scenes.cube("Chair", into=scenes.collection(), scale=(0.5,) * 3)
    instance(chair), HIDE[hidden](chair), scenes.camera_above()
    image = Picker.from_camera(render=render).pick_image()
    assert image.objects == (chair,)
    scenes.plane("Floor", size=9, location=(0, 0, -2))
    again = Picker.from_camera(render=render, objects=image.objects).pick_image()
    assert again[32, 48] is None
    np.testing.assert_array_equal(again.distance, image.distance)
