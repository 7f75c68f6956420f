"""Weights are the same however they are read, and belong to the mesh that was hit."""

import bpy
import pytest

import scenes
from raypick import Picker
from raypick.scene import vertex_groups
from raypick.scene.depsgraph import preconditions
from raypick.scene.snapshot import instance_arrays
from scenes import down, modify
from snapshot import changes, record_handlers, snapshot


def weighted(plane):
    plane.vertex_groups.new(name="Other").add([0, 1, 2, 3], 0.25, "ADD")
    right = [each.index for each in plane.data.vertices if each.co.x > 0]
    plane.vertex_groups.new(name="Right").add(right, 1, "ADD")
    plane.data.materials.append(scenes.material())
    return plane


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_many_weights_are_read_without_harm(mode, render, monkeypatch):
    monkeypatch.setattr(vertex_groups, "MOST_VERTICES_LOOPED", 0)
    plane = weighted(scenes.plane())
    plane.shape_key_add()
    modify(plane, "SUBSURF", subdivision_type="SIMPLE")
    scenes.enter(mode, plane)
    hit, before = down(Picker(render=render), 0.5), snapshot()
    with record_handlers() as fired:
        assert [hit.attribute("Right"), hit.attribute("Other")] == pytest.approx([0.75, 0.25])
        bpy.context.view_layer.update()
    assert not changes(before)
    assert not fired


@pytest.mark.parametrize("drawing", [False, True])
@pytest.mark.parametrize("most_looped", [0, 100])
@pytest.mark.parametrize("fewest_as_arrays", [0, 100])
def test_an_instanced_mesh_has_its_own_groups(most_looped, fewest_as_arrays, drawing, monkeypatch):
    for module in (preconditions, vertex_groups) if drawing else ():
        monkeypatch.setattr(module, "is_data_writable", lambda: False)
    monkeypatch.setattr(vertex_groups, "MOST_VERTICES_LOOPED", most_looped)
    monkeypatch.setattr(instance_arrays, "FEWEST_OF_OWN_MESHES", fewest_as_arrays)
    source = weighted(scenes.plane(into=scenes.collection(linked=False)))
    ground = scenes.plane("Ground", size=5, location=(5, 5, 0))
    ground.vertex_groups.new(name="Right")
    nodes = scenes.Nodes(ground)
    scattered = nodes("InstanceOnPoints", nodes.input, Instance=nodes.object_info(source))
    nodes.output(
        nodes("JoinGeometry", scattered, nodes("Transform", nodes.input, Translation=(0, 0, -1)))
    )
    assert down(Picker(), 0.5).attribute("Right") == pytest.approx(0.75)
