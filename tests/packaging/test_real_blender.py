"""The installed zips in a real Blender whose own Python has no Numba."""

from pathlib import Path

import bpy
import numpy as np
import pytest

from build import files_in
from checkout import ADDON, ROOT
from raypick import Picker
from real_blender import Blender, BlenderError

SCRIPTS = Path(__file__).with_name("in_blender.py")
FACES_SEEN_BY_THE_STARTUP_CAMERA = [0, 1, 4]


def test_starting_blender_imports_nothing_heavy(blender_with_numba):
    assert blender_with_numba.call(SCRIPTS, "heavy_modules_after_startup") == []


def test_a_background_script_picks_and_selects_without_numba(blender):
    outcome = blender.call(SCRIPTS, "pick_and_select")
    assert outcome == {"objects": ["Cube"], "faces": [4], "active": 4, "has_numba": False}


def test_the_checkout_is_a_valid_extension(blender):
    """Case 35."""
    assert "Success" in blender.run("--command", "extension", "validate", cwd=ROOT).stdout


def test_blenders_own_build_of_the_checkout_installs_and_picks(
    blender_executable, tmp_path, assert_reports_startup_cube
):
    blender, archive = Blender(tmp_path / "user"), tmp_path / "checkout.zip"
    blender.run("--command", "extension", "build", "--output-filepath", archive, cwd=ROOT)
    blender.install(archive)
    assert_reports_startup_cube(blender.run("-c", "raypick", "pick", "--at", "960,540").stdout)
    assert blender.call(SCRIPTS, "pick_and_select")["faces"] == [4]
    assert blender.call(SCRIPTS, "policy_warnings") == {}


def test_the_python_console_imports_it_as_documented(blender):
    lines = [
        "from bl_ext.user_default import raypick",
        "raypick.Picker.from_camera().pick((960, 540)).face",
    ]
    assert blender.call(SCRIPTS, "type_into_the_console", window=(640, 480), lines=lines) == "4"


def test_an_image_is_picked_without_numba(blender):
    outcome = blender.call(SCRIPTS, "pick_image", size=(192, 108))
    assert outcome == {"faces": FACES_SEEN_BY_THE_STARTUP_CAMERA, "numba": None}


def test_the_bundled_numba_compiles_and_writes_nothing_into_the_extension(blender_with_numba):
    outcome = blender_with_numba.call(SCRIPTS, "pick_image")
    assert outcome["faces"] == FACES_SEEN_BY_THE_STARTUP_CAMERA

    extensions = blender_with_numba.user_folder / "extensions"
    assert Path(outcome["numba"]).is_relative_to(extensions / ".local")
    assert any(path.is_file() for path in (extensions / ".user").rglob("*"))
    installed = files_in(extensions / "user_default" / "raypick")
    added = {
        name for name in installed.keys() - files_in(ADDON).keys() if not name.endswith(".whl")
    }
    assert added == {"blender_manifest.toml", "LICENSE"}


def test_blender_finds_no_policy_violation(blender_with_numba):
    assert blender_with_numba.call(SCRIPTS, "policy_warnings") == {}


def test_the_pick_command_prints_only_its_table(blender, assert_reports_startup_cube):
    assert_reports_startup_cube(blender.run("-c", "raypick", "pick", "--at", "960,540").stdout)


def test_the_image_command_agrees_with_the_api(blender_with_numba, tmp_path):
    blender_with_numba.run("-c", "raypick", "image", "-o", "frame.npz", cwd=tmp_path)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    with np.load(tmp_path / "frame.npz") as written:
        np.testing.assert_array_equal(written["face"], Picker.from_camera().pick_image().face)


@pytest.mark.parametrize("window", [None, (640, 480)], ids=["background", "window"])
def test_a_failure_inside_blender_fails_the_test(blender, window, tmp_path):
    script = tmp_path / "failing.py"
    script.write_text("def main():\n    yield\n    assert False, 'seen from outside'\n")
    with pytest.raises(BlenderError, match="seen from outside"):
        blender.call(script, window=window)
