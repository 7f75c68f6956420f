import json
from pathlib import Path

import bpy
import numpy as np
import pandas as pd
import pytest
from plyfile import PlyData

import scenes
from raypick import Hits, Picker
from raypick.cli.commands import points
from raypick.results.fields import FIELDS

DOWN = "ox,oy,oz,dx,dy,dz\n0.1,0.2,10,0,0,-2\n"
ABOVE = {
    "K": [[100, 0, 32], [0, 100, 24], [0, 0, 1]],
    "world_to_camera": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 6]],
    "size": [64, 48],
}


@pytest.fixture
def cube():
    scenes.camera_above()
    return scenes.cube()


@pytest.fixture
def rising_cube(cube):
    """Its top is at z = frame."""
    scenes.keyframe(cube, "location", {frame: (0, 0, frame - 1) for frame in range(1, 5)})
    bpy.context.scene.frame_set(1)


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_columns_of_a_hit_and_a_miss(run, cube):
    Path("rays.csv").write_text(DOWN + "5,5,5,0,0,1\n")
    assert run("cast --rays rays.csv").stdout.splitlines() == [
        "ox,oy,oz,dx,dy,dz,hit,object,instancer,face,world_x,world_y,world_z,distance,"
        "normal_x,normal_y,normal_z",
        "0.1,0.2,10,0,0,-2,1,Cube,,5,0.1,0.2,1,9,0,0,1",
        "5,5,5,0,0,1,0,,,,,,,,,,",
    ]


def test_every_format_holds_what_the_api_gives(run, monkeypatch):
    monkeypatch.setattr(points, "BLOCK_ROWS", 64)
    scenes.camera()
    scenes.monkey()
    source = scenes.collection(linked=False)
    scenes.cube(into=source)
    scenes.instance(source, location=(-2, 1, 0))
    picker = Picker.from_camera()
    pixels = np.random.default_rng(0).uniform(-2, picker.view.size, (200, 2))
    pd.DataFrame(pixels, columns=["x", "y"]).to_csv("pixels.csv", index=False)
    for suffix in ("csv", "json", "npz"):
        assert run(f"pick --pixels pixels.csv --fields all -o hits.{suffix}").status == 0

    hits, arrays = picker.pick_many(pixels), np.load("hits.npz")
    assert set(hits.object_names) == {"Cube", "Suzanne"}
    for name in (
        set(Hits.ARRAYS) - {"object_index", "instancer_index", "instance_index"} | FIELDS.keys()
    ):
        np.testing.assert_array_equal(arrays[name], getattr(hits, name), name)
    np.testing.assert_array_equal(arrays["x"], pixels[:, 0])
    assert arrays["format_version"] == 1
    for kind in ("object", "instancer"):
        expected = [(hit and getattr(hit, f"{kind}_name")) or "" for hit in hits]
        assert np.append(arrays[f"{kind}_names"], "")[arrays[f"{kind}_index"]].tolist() == expected
        for frame in (pd.read_csv("hits.csv"), pd.read_json("hits.json")):
            assert frame[kind].fillna("").tolist() == expected
    for frame in (pd.read_csv("hits.csv"), pd.read_json("hits.json")):
        np.testing.assert_array_equal(frame.hit, hits.hit)
        np.testing.assert_array_equal(frame.face.fillna(-1), hits.face)
        np.testing.assert_allclose(frame.filter(regex="^world_"), hits.location, atol=1e-11)
        np.testing.assert_allclose(frame.filter(regex="^uv_"), hits.uv, atol=1e-8)
        np.testing.assert_allclose(frame.matrix_03, hits.matrix_world[:, 0, 3], atol=1e-8)


def test_other_columns_pass_through(run, cube):
    cube.name = "=Cube"
    Path("marks.csv").write_text("face;X;Y;input_face;note\n007;48,5;32;b;=1+1\n")
    [row] = run("pick --pixels marks.csv").rows
    assert list(row.items())[:7] == [
        *[("input_input_face", "007"), ("x", "48.5"), ("y", "32"), ("input_face", "b")],
        *[("note", "'=1+1"), ("hit", "1"), ("object", "'=Cube")],
    ]
    [row] = json.loads(run("pick --pixels marks.csv --format json").stdout)
    assert (row["x"], row["note"], row["object"], row["instancer"]) == (48.5, "=1+1", "=Cube", None)


def test_a_table_without_rows(run, cube):
    Path("marks.csv").write_text("x,y,frame,camera\n")
    assert run("pick --pixels marks.csv").stdout.startswith("x,y,frame,camera,hit,")
    assert json.loads(run("pick --pixels marks.csv --format json").stdout) == []
    assert run("pick --pixels marks.csv -o hits.npz").status == 0
    assert np.load("hits.npz")["location"].shape == (0, 3)


def test_frames_repeat_a_table(run, rising_cube):
    rows = run("pick --at 48,32 -1,0 --frames 2-4x2").rows
    assert cells(rows, "x", "frame", "world_z") == [
        *[("48", "2", "2"), ("-1", "2", ""), ("48", "4", "4"), ("-1", "4", "")]
    ]
    assert run("pick --at 48,32 --frames 1-3 -o all.npz").status == 0
    np.testing.assert_allclose(np.load("all.npz")["location"][:, 2], np.load("all.npz")["frame"])


def test_rows_have_their_own_frames(run, rising_cube):
    Path("marks.csv").write_text("x,y,frame,id\n48,32,3,a\n48,32,1,b\n48,32,3,c\n48,32,2,d\n")
    rows = run("pick --pixels marks.csv").rows
    assert cells(rows, "id", "world_z") == [("a", "3"), ("b", "1"), ("c", "3"), ("d", "2")]
    assert run("pick --pixels marks.csv --frames 2-9 -o out/##.csv").status == 0
    assert {each.name: pd.read_csv(each).id.tolist() for each in Path("out").iterdir()} == {
        "02.csv": ["d"],
        "03.csv": ["a", "c"],
    }
    assert "no row" in run("pick --pixels marks.csv --frames 9").error


def test_rows_have_their_own_cameras(run, cube):
    main = bpy.context.scene.camera
    scenes.camera((10, 0, 0), name="Side")
    bpy.context.scene.camera = main
    Path("marks").mkdir()
    Path("marks/above.json").write_text(json.dumps(ABOVE))
    Path("marks/a.csv").write_text("x,y,camera\n48,32,Side\n42,34,above.json\n48,32,\n")
    side, calibrated, default = run("pick --pixels marks/a.csv").rows
    assert (side["world_x"], default["world_z"]) == ("1", "1")
    assert cells([calibrated], "world_x", "world_y", "world_z") == [("0.5", "-0.5", "1")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Expecting"),
        ("[]", "with K, world_to_camera, size"),
        (json.dumps(ABOVE | {"K": [1, 2]}), "K must"),
        (json.dumps(ABOVE | {"dist_coeffs": [0.1, 0, 0, 0]}), "undistort"),
        (json.dumps(ABOVE | {"D": [[0, 0.1, 0, 0]]}), "undistort"),
        (json.dumps(ABOVE | {"k1": 0.1}), "undistort"),
        (json.dumps(ABOVE | {"distortion_coefficients": {"data": [0.1]}}), "undistort"),
    ],
)
def test_bad_camera_files(run, cube, text, cause):
    Path("camera.json").write_text(text)
    error = run("pick --at 1,1 --camera camera.json").error
    assert "camera.json: " in error
    assert cause in error


def test_a_camera_file_may_say_that_it_has_no_distortion(run, cube):
    more = {"distortion_model": "plumb_bob", "D": [0, 0, 0, 0], "k1": 0, "distance": 6}
    Path("camera.json").write_text(json.dumps(ABOVE | more))
    assert len(run("pick --at 1,1 --camera camera.json").rows) == 1


def test_a_dash_is_standard_output(run, cube):
    assert run("pick --at 48,32 -o -").rows[0]["object"] == "Cube"


def test_choosing_the_geometry(run, cube):
    scenes.plane(location=(0, 0, 3), hide_render=True, into=scenes.collection("Lids"))
    Path("rays.csv").write_text(DOWN)
    for options, name in [
        ("", "Cube"),
        ("--viewport-geometry", "Plane"),
        ("--viewport-geometry --objects Cube", "Cube"),
        ("--objects Cube,Plane", "Plane"),
        ("--objects Lids", "Plane"),
    ]:
        assert run(f"cast --rays rays.csv {options}").rows[0]["object"] == name
        assert run(f"pick --at 48,32 {options}").rows[0]["object"] == name
    assert "no object or collection 'cube'; it has 'Cube'" in run("visible --objects cube").error
    assert "no camera 'Cam'; it has 'Camera'" in run("pick --at 1,1 --camera Cam").error


def test_near_and_far(run, cube):
    """Case 52."""
    ray = "0,1;0,2;10;0;0;-1"
    limits = [";2", ";", "9,5;inf", "0;9,5"]
    Path("rays.csv").write_text(
        "ox;oy;oz;dx;dy;dz;Near;Far\n" + "".join(f"{ray};{it}\n" for it in limits)
    )
    assert cells(run("cast --rays rays.csv").rows, "near", "far", "distance") == [
        *[("", "2", ""), ("", "", "9"), ("9.5", "inf", "11"), ("0", "9.5", "9")]
    ]
    rows = json.loads(run("cast --rays rays.csv --far 5 --format json").stdout)
    assert cells(rows, "far", "hit") == [(2, False), (None, False), (None, True), (9.5, True)]
    Path("rays.csv").write_text(DOWN + "0,0,1,0,0,-1\n")
    for options, distances in {"": ["9", "2"], "--near 0 --far 3": ["", "0"]}.items():
        assert [row["distance"] for row in run(f"cast --rays rays.csv {options}").rows] == distances


def test_rays_and_pixels_from_npy(run, cube):
    np.save("rays.npy", np.float32([[0.5, -0.25, 10, 0, 0, -1], [5, 5, 5, 0, 0, 1]]))
    assert cells(run("cast --rays rays.npy").rows, "oy", "face") == [("-0.25", "5"), ("5", "")]
    np.save("pixels.npy", [[48, 32]])
    assert run("pick --pixels pixels.npy").stdout == run("pick --at 48,32").stdout
    assert "shape (N, 6)" in run("cast --rays pixels.npy").error
    np.save("pixels.npy", [[48, 32], [1, np.nan]])
    assert "row 1" in run("pick --pixels pixels.npy").error
    np.save("pixels.npy", [[48, None]])
    assert "not a whole .npy file of numbers" in run("pick --pixels pixels.npy").error


def test_exclude(run, cube):
    scenes.plane(location=(0, 0, 3), into=scenes.collection("Lids"))
    assert run("pick --at 48,32 --exclude Lids").rows[0]["object"] == "Cube"
    assert run("pick --at 48,32 --exclude Plane Cube").rows[0]["hit"] == "0"
    assert "--exclude: the scene has no" in run("pick --at 1,1 --exclude Lid").error


@pytest.fixture
def veil(cube):
    material = scenes.material("Veil")
    scenes.plane(location=(0, 0, 3)).data.materials.append(material)
    return material.node_tree


def test_alpha_threshold(run, veil):
    veil.nodes["Principled BSDF"].inputs["Alpha"].default_value = 0.3
    for options, name in {"": "Cube", "--alpha-threshold 0.2": "Plane"}.items():
        assert run(f"pick --at 48,32 {options}").rows[0]["object"] == name


def test_a_warning_is_one_line(run, veil):
    unknown = veil.nodes.new("ShaderNodeAmbientOcclusion")
    veil.links.new(unknown.outputs["AO"], veil.nodes["Principled BSDF"].inputs["Alpha"])
    [line] = run("pick --at 48,32 --frames 1-3").stderr.splitlines()
    assert line.startswith("raypick: warning: ")
    assert "Veil" in line


@pytest.fixture
def painted(cube):
    colour = cube.data.attributes.new("Old paint", "FLOAT_COLOR", "POINT")
    colour.data.foreach_set("color", [1, 0.2, 0, 1] * 8)
    cube.data.attributes.new("label", "INT", "FACE").data.foreach_set("value", range(-9, -3))


def test_attributes(run, painted):
    fields = ("--fields", "vertex,attr:label,attr:Old paint")
    hit, miss = run("pick --at 50,30 0,0", *fields).rows
    assert cells([hit, miss], "vertex", "attr:label", "attr:Old paint_g") == [
        ("7", "-4", "0.2"),
        ("", "", ""),
    ]
    assert run("image --size 3x3 -o image.exr", *fields).status == 0
    assert run("image --size 3x3 -o image.npz", *fields).status == 0
    assert np.load("image.npz")["attr:label"][1, 1] == -4
    assert "Old paint" in run("pick --at 1,1 --fields attr:paint").error


def test_a_point_cloud_opens_in_blender(run, painted):
    Path("marks.csv").write_text("x,y,note\n48,32,a\n0,0,b\n50,30,c\n")
    fields = ("--fields", "normal,attr:Old paint")
    assert run("pick --pixels marks.csv -o cloud.ply", *fields).status == 0
    hits = Picker.from_camera().pick_many([(48, 32), (50, 30)])
    points = PlyData.read("cloud.ply", mmap=False)["vertex"]
    np.testing.assert_array_equal(np.transpose([points[at] for at in "xyz"]), hits.location)
    assert [points[at][1] for at in ("input_x", "face", "nz", "green")] == [50, 5, 1, 124]
    assert run("image --fields all -o image.ply").status == 0
    count = Picker.from_camera().pick_image().hit.sum()
    bpy.ops.wm.ply_import(filepath=str(Path("image.ply").absolute()))
    assert len(bpy.context.object.data.vertices) == count
    assert run("pick --at 0,0 -o empty.ply").status == 0
    assert PlyData.read("empty.ply", mmap=False)["vertex"].count == 0


def test_an_instance_id_may_be_negative(run):
    nodes = scenes.Nodes(scenes.mesh([(0, 0, 0)], []))
    numbered = nodes("SetID", nodes.input, ID=nodes("FunctionNodeInputInt", integer=-5))
    source = nodes.object_info(scenes.cube(location=(9, 0, 0)), as_instance=True)
    nodes.output(nodes("InstanceOnPoints", numbered, Instance=source, Pick_Instance=True))
    expected = Picker().cast((0, 0, 5), (0, 0, -1)).instance_id
    assert expected[0] == -5
    Path("rays.csv").write_text("0,0,5,0,0,-1\n0,0,5,0,0,1\n")
    hit, miss = json.loads(run("cast --rays rays.csv --fields instance_id --format json").stdout)
    assert tuple(hit[f"instance_id_{level}"] for level in range(8)) == expected
    assert miss["instance_id_0"] is None
