from pathlib import Path

import bpy  # isort: skip
import addon_utils
import pytest

import scenes

EXPORTERS = {
    "obj": "wm.obj_export",
    "ply": "wm.ply_export",
    "stl": "wm.stl_export",
    "glb": "export_scene.gltf",
    "fbx": "export_scene.fbx",
    "usdc": "wm.usd_export",
}


def export(suffix, **keywords):
    group, name = EXPORTERS[suffix].split(".")
    path = Path(f"model.{suffix}").absolute()
    getattr(getattr(bpy.ops, group), name)(filepath=str(path), **keywords)


@pytest.mark.parametrize("suffix", EXPORTERS)
def test_a_model_comes_back_where_blender_had_it(run, suffix):
    scenes.cube(location=(1, 2, 3))
    export(suffix)
    scenes.plane(size=9, location=(0, 0, 8))  # the import starts from an empty scene
    Path("rays.csv").write_text("1.1,2.2,10,0,0,-1\n")
    outcome = run(f"cast model.{suffix} --rays rays.csv")
    assert float(outcome.rows[0]["world_z"]) == pytest.approx(4, abs=1e-5)
    assert outcome.stderr == ""


def test_an_importer_that_is_switched_off(run):
    scenes.cube()
    export("glb")
    addon_utils.disable("io_scene_gltf2")
    try:
        assert "no importer for .glb" in run("visible model.glb").error
    finally:
        addon_utils.enable("io_scene_gltf2")


def test_the_axes_of_an_obj_file(run):
    Path("model.OBJ").write_text("v 0 3 0\nv 4 3 0\nv 0 3 4\nf 1 2 3\n")
    Path("rays.csv").write_text("1,-2,10,0,0,-1\n")
    assert float(run("cast model.OBJ --rays rays.csv").rows[0]["world_z"]) == pytest.approx(3)
    assert "--camera" in run("pick model.OBJ --at 1,1").error


def test_a_models_only_camera_is_the_default(run):
    scenes.cube()
    scenes.camera()
    export("glb", export_cameras=True)
    assert run("pick model.glb --at 960,540").rows[0]["object"] == "Cube"


@pytest.mark.parametrize("suffix", [*EXPORTERS, "blend", "txt"])
def test_missing_and_damaged_files(run, suffix):
    assert f"model.{suffix}" in run(f"visible model.{suffix}").error
    Path(f"model.{suffix}").write_text("This is no model.\n" * 9)
    assert f"model.{suffix}" in run(f"visible model.{suffix}").error


def test_names_that_are_not_utf_8(run):
    scenes.camera_above().name = "T?r camera"
    target = scenes.cube("T?r", into=scenes.collection("T?ren"))
    scenes.modify(target, "SUBSURF", name="T?r modifier")
    path = Path("scene.blend").absolute()
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    path.write_bytes(path.read_bytes().replace(b"T?r", b"T\xfcr"))
    assert run("pick scene.blend --at 48,32 --objects T\\xfcren").rows[0]["object"] == "T\\xfcr"
    [row, *_] = run("visible scene.blend --per-camera --save copy.blend").rows
    assert (row["camera"], row["object"]) == ("T\\xfcr camera", "T\\xfcr")
    for suffix in ("npz", "exr", "png", "ply"):
        assert run(f"image scene.blend --size 3x3 -o image.{suffix}").status == 0
