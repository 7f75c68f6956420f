"""Broken and extreme scenes: nothing crashes, hangs, grows or gives a wrong face."""

import gc
import sys

import bpy
import numpy as np
import pytest

import raypick
import scenes
from raypick import Picker
from scenes import CENTRE, TOP, down, modify

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_vertex_that_is_no_number_spoils_only_its_own_faces(value, render):
    grid, _ = scenes.grid(cuts=40, size=2), scenes.camera_above()
    grid.modifiers.new("Triangulate", "TRIANGULATE").quad_method = "FIXED"
    picker = Picker.from_camera(render=render)
    sound = picker.pick_image().face
    positions = np.array([vertex.co for vertex in grid.data.vertices], np.float32)
    broken = np.arange(5, len(positions), 37)
    positions[broken, broken % 3] = value
    grid.data.attributes["position"].data.foreach_set("vector", positions.ravel())
    grid.data.update()
    spoilt = [face.index for face in grid.data.polygons if set(face.vertices) & set(broken)]

    hits = picker.pick_image()
    assert ((hits.face == sound) | (~hits.hit & np.isin(sound, spoilt))).all()
    assert (hits.face != sound).any()
    assert np.isfinite(hits.normal[hits.hit]).all()
    assert all(picker.pick((x, 30)) == hits[30, x] for x in range(96))
    assert set(picker.visible_faces()[grid]) >= set(range(1600)) - set(spoilt)


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_broken_objects_hide_nothing(value):
    cube, _ = scenes.cube(), scenes.camera_above()
    lost = scenes.cube("Lost").data
    lost.attributes["position"].data.foreach_set("vector", np.full(24, value, np.float32))
    scenes.cube("Far").matrix_world[0][3] = value
    picker = Picker.from_camera()
    assert picker.pick(CENTRE).face == TOP
    assert scenes.names(picker.pick_image()) == {"Cube"}
    assert list(picker.visible_faces()) == [cube]


def test_a_million_coincident_triangles():
    count, pile = 1_000_000, bpy.data.meshes.new("Pile")
    pile.vertices.add(3), pile.loops.add(3 * count), pile.polygons.add(count)
    pile.vertices.foreach_set("co", [-0.2, 0, 0, 0.4, 0, 0, 0.1, 0.5, 0])
    pile.attributes[".corner_vert"].data.foreach_set("value", np.tile(np.int32([0, 1, 2]), count))
    pile.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.uint32))
    pile.update(calc_edges=True)
    scenes.add("Pile", pile), scenes.camera_above()
    picker = Picker.from_camera(render=False)
    assert down(picker).face == picker.pick(CENTRE).face == 0
    assert np.unique(picker.pick_image().face).tolist() == [-1, 0]


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize(
    "scale", [(0, 0, 0), (0, 0, 1), (1, 0, 0), (0, 1, 1), (1e-30,) * 3], ids=str
)
def test_object_scaled_to_no_area_from_above(scale, render):
    floor, _ = scenes.plane("Floor", size=9, location=(0, 0, -3)), scenes.camera_above(type="ORTHO")
    cube = scenes.cube(location=(0.13, 0.21, 0))
    picker = Picker.from_camera(render=render)
    assert picker.pick(CENTRE).object == cube
    cube.scale = scale
    assert scenes.names(picker.pick_image()) == {"Floor"}
    assert down(picker).object == floor
    assert floor in picker.visible_faces()
    cube.scale = (1, 1, 1)
    assert picker.pick(CENTRE).face == TOP


def test_instances_flattened_by_a_turned_parent():
    source = scenes.cube(into=scenes.collection(linked=False), rotation_euler=(0.3, 0.5, 0.7))
    for x in -2, 0, 2:
        scenes.instance(source.users_collection[0], location=(x, 0, x), scale=(0.5, 0.5, 0))
    scenes.camera_above()
    picker = Picker.from_camera()
    hits = picker.pick_image()
    assert np.unique(hits.location[hits.hit][:, 2].round(5)).tolist() == [-2, 0, 2]
    assert abs(hits.normal[hits.hit][:, 2]) == pytest.approx(1)
    hit = picker.pick(CENTRE)
    assert (hit.matrix_world @ hit.local_location - hit.location).length < 1e-5


def test_hundred_cycles_of_enable_pick_undo_load_disable(tmp_path):
    def census():
        gc.collect()
        handlers = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
        handlers = [each for each in handlers if isinstance(each, list)]
        blocks = bpy.data.scenes, bpy.data.objects, bpy.data.images, bpy.data.node_groups
        return [len(each) for each in (*handlers, *blocks)]

    scenes.camera_above(), modify(scenes.cube(), "SUBSURF")
    path = str(tmp_path / "scene.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    picker, marks = Picker.from_camera(), []
    for cycle in range(100):
        raypick.register()
        try:
            bpy.ops.ed.undo_push()
            bpy.data.objects["Cube"].location.x = 5
            bpy.ops.ed.undo_push()
            assert picker.pick(CENTRE) is None
            bpy.ops.ed.undo()
            assert picker.pick(CENTRE).face == down(Picker()).face == TOP
            bpy.ops.wm.open_mainfile(filepath=path)
            assert picker.pick(CENTRE).face == TOP
        finally:
            raypick.unregister()
        if cycle in (19, 99):
            marks.append((census(), sys.getallocatedblocks()))
    (early, early_blocks), (late, late_blocks) = marks
    assert late == early
    assert late_blocks - early_blocks < 80 * 10
