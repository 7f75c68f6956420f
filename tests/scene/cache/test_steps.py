"""A scene that is read a step at a time, or many objects at once, gives the same answers."""

import bpy
import numpy as np
import pytest

import depsgraph_reference as brute_force
import scenes
from raypick import Picker
from raypick.scene.snapshot import objects
from scenes import configure, down, modify

RAYS = brute_force.scattered_rays(80, reach=4)


def crowd():
    cube = scenes.cube(scale=(0.3,) * 3)
    for index, place in enumerate(np.random.default_rng(0).uniform(-4, 4, (12, 3))):
        scenes.add(f"Twin {index}", cube.data, location=place, rotation_euler=place)
    modify(scenes.sphere(location=(3, 0, 0)), "SUBSURF")
    scenes.instance(scenes.cube("Prop", into=scenes.collection(linked=False)).users_collection[0])


def step(picker):
    return picker._source.read_for(0, picker._options)


def assert_current(picker):
    assert picker.cast_many(*RAYS).distance == pytest.approx(brute_force.distances(*RAYS))


def undo():
    bpy.ops.ed.undo_push()
    bpy.data.objects["Twin 0"].location.z = 9
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()


INTERRUPTIONS = {
    "nothing": lambda: None,
    "move": lambda: configure(bpy.data.objects["Twin 0"], location=(0, 3, 3)),
    "deform": lambda: configure(bpy.data.meshes["Cube"].vertices[0], co=(-3, -3, -3)),
    "delete": lambda: bpy.data.batch_remove([bpy.data.meshes["Cube"]]),
    "undo": undo,
    "another picker": lambda: down(Picker(objects=bpy.data.objects["Sphere"])),
}


@pytest.mark.parametrize("interrupt", INTERRUPTIONS.values(), ids=INTERRUPTIONS)
@pytest.mark.parametrize("taken", [1, 9, 25])
def test_whatever_happens_between_steps(interrupt, taken, monkeypatch):
    monkeypatch.setattr(objects, "FEWEST_READ_IN_BULK", 1)
    crowd()
    picker = Picker()
    assert not any(step(picker) for _ in range(taken))
    interrupt()
    assert any(step(picker) for _ in range(100))
    assert_current(picker)


def test_a_pick_finishes_what_the_steps_began():
    crowd()
    picker = Picker()
    assert not any(step(picker) for _ in range(9))
    assert_current(picker)
    assert step(picker)


@pytest.mark.parametrize("render", [False, True])
def test_linked_duplicates_keep_their_own_settings(render, monkeypatch):
    monkeypatch.setattr(objects, "FEWEST_READ_IN_BULK", 1)
    mesh = scenes.cube().data
    mesh.materials.append(scenes.material("Shared"))
    plain, painted, unseen = (scenes.add(f"At {x}", mesh, location=(x, 0, 0)) for x in (3, 6, 9))
    configure(painted.material_slots[0], link="OBJECT", material=scenes.material("Own"))
    configure(unseen, display_type="WIRE", visible_camera=False)
    scenes.camera((4.5, 0, 30), (4.5, 0, 0))
    picker = Picker.from_camera(render=render)
    hits = [picker.pick(pixel) for pixel in picker.project([(x, 0, 1) for x in (3, 6, 9)])[0]]
    assert [hit and (hit.object, hit.object_name, hit.material_name) for hit in hits] == [
        (plain, "At 3", "Shared"),
        (painted, "At 6", "Own"),
        None,
    ]
