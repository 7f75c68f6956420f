import json
from pathlib import Path

import bpy
import pytest

import scenes
from raypick import Picker


def selected_faces(name):
    return [face.index for face in bpy.data.objects[name].data.polygons if face.select]


def faces(rows):
    return [int(row["face"]) for row in rows]


@pytest.fixture
def cube():
    """Its faces 2 and 5 look along +X and +Z."""
    scenes.camera((10, 0, 0), name="Side")
    scenes.camera_above()
    return scenes.cube()


def test_union_over_cameras(run, cube):
    assert run("visible").stdout == "object,face\nCube,5\n"
    assert faces(run("visible --camera Side").rows) == [2]
    assert faces(run("visible --camera Side --camera Camera").rows) == [2, 5]
    assert faces(run("visible --all-cameras").rows) == [2, 5]


def test_union_over_frames(run, cube):
    scenes.keyframe(cube, "rotation_euler", {1: (0, 0, 0), 2: (3.14159, 0, 0)})
    assert faces(run("visible --frames 1-2").rows) == [4, 5]
    assert run("visible --frames 1-2 -o #.json").status == 0
    assert json.loads(Path("2.json").read_text()) == [{"object": "Cube", "face": 4}]


def test_nothing_seen_and_nothing_to_edit(run):
    scenes.camera_above()
    assert run("visible").stdout == "object,face\n"
    scenes.text()
    assert run("visible").stdout == "object,face\nText,\n"


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "SCULPT"])
def test_save_selects_exactly_those_faces(run, save, cube, mode):
    hidden = scenes.cube("Hidden", scale=(0.1, 0.1, 0.1))
    for each in (cube, hidden):
        each.data.polygons.foreach_set("select", [True] * 6)
    scenes.enter(mode, cube)
    before = save().read_bytes()
    assert faces(run("visible scene.blend --frames 3-4 --save out/selected.blend").rows) == [5]
    assert Path("scene.blend").read_bytes() == before
    assert [each.name for each in Path("out").iterdir()] == ["selected.blend"]

    bpy.ops.wm.open_mainfile(filepath=str(Path("out/selected.blend").absolute()))
    assert (selected_faces("Cube"), selected_faces("Hidden")) == ([5], [])
    assert [each.name for each in bpy.context.view_layer.objects.selected] == ["Cube"]
    assert (bpy.context.scene.frame_current, len(bpy.data.scenes)) == (1, 1)


def test_a_mesh_in_an_excluded_collection_is_saved_with_nothing_selected(run):
    scenes.camera()
    spare = scenes.cube("Spare", into=scenes.collection("Spares"))
    for face in spare.data.polygons:
        face.select = True
    bpy.context.view_layer.layer_collection.children["Spares"].exclude = True
    assert run("visible --save seen.blend").rows == []
    bpy.ops.wm.open_mainfile(filepath=str(Path("seen.blend").absolute()))
    assert not any(face.select for face in bpy.data.objects["Spare"].data.polygons)


def test_each_cameras_faces_with_their_pixels(run, cube):
    counts = [
        str(Picker.from_camera(bpy.data.objects[name]).pick_image().hit.sum())
        for name in ("Side", "Camera")
    ]
    command = "visible --per-camera --camera Side --camera Camera"
    rows = f"camera,object,face,pixels\nSide,Cube,2,{counts[0]}\nCamera,Cube,5,{counts[1]}\n"
    assert run(command).stdout == run(f"{command} --save seen.blend").stdout == rows
    rows = run("visible --per-camera --frames 2-3").rows
    assert [(row["camera"], row["frame"]) for row in rows] == [("Camera", "2"), ("Camera", "3")]
