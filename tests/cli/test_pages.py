"""The results of the examples in the docs."""

import bpy
import numpy as np
import pandas as pd
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from checkout import ROOT


@pytest.fixture
def recipes(run_page):
    return run_page(ROOT / "docs/recipes.md")


def test_marks_become_points_that_blender_projects_back(recipes):
    points = pd.read_csv(recipes / "points.csv")
    assert points.label.tolist() == ["scratch", "dent", "sky"]
    assert points.hit.tolist() == [1, 1, 0]
    bpy.ops.wm.open_mainfile(filepath=str(recipes / "shot.blend"))
    for row in points[:2].itertuples():
        point = Vector((row.world_x, row.world_y, row.world_z))
        u, v, _ = world_to_camera_view(bpy.context.scene, bpy.context.scene.camera, point)
        assert (u * 480 - 0.5, (1 - v) * 270 - 0.5) == pytest.approx((row.x, row.y), abs=1e-3)
        assert max(map(abs, point)) == pytest.approx(1, abs=1e-6)


def test_depth_and_faces_of_each_frame_are_blenders(recipes):
    bpy.ops.wm.open_mainfile(filepath=str(recipes / "shot.blend"))
    scene = bpy.context.scene
    to_world = scene.camera.matrix_world
    top_right = scene.camera.data.view_frame(scene=scene)[0]
    x, y = 255, 150
    aim = Vector(((x + 0.5) / 240 - 1, 1 - (y + 0.5) / 135, 1)) * top_right
    faces = set()
    for frame in range(1, 6):
        scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        _, point, _, face, *_ = scene.ray_cast(
            depsgraph, to_world.translation, to_world.to_3x3() @ aim
        )
        image = np.load(recipes / f"ids/{frame:04}.npz")
        assert image["face"][y, x] == face
        assert image["depth"][y, x] == pytest.approx(-(to_world.inverted() @ point).z, abs=1e-4)
        faces.add(face)
    assert len(faces) > 1


def test_only_the_bottom_is_unseen(recipes):
    bpy.ops.wm.open_mainfile(filepath=str(recipes / "unseen.blend"))
    [face] = [each for each in bpy.data.objects["Cube"].data.polygons if each.select]
    assert face.normal.z == pytest.approx(-1)
    assert set(pd.read_csv(recipes / "seen.csv").face) == set(range(6)) - {face.index}


def test_the_farm_finishes_every_frame_once(run_page):
    files = sorted((run_page(ROOT / "docs/command-line.md") / "farm").iterdir())
    assert [int(np.load(each)["frame"]) for each in files] == list(range(1, 11))
    for each in files:
        np.testing.assert_array_equal(np.load(each)["face"], np.load(files[0])["face"])
    assert np.load(files[0])["hit"].any()
