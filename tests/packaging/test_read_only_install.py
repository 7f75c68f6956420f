"""Installs that their user cannot write to, as on a render farm."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from build import ANY_PLATFORM, build_zip
from checkout import ADDON
from real_blender import Blender

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="folder modes are POSIX")


@pytest.fixture
def forbid_writing(tmp_path):
    yield lambda folder: subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


@pytest.mark.installs
def test_an_image_with_neither_install_nor_home_writable(tmp_path, forbid_writing):
    locked = tmp_path / "locked"
    shutil.copytree(ADDON, locked / "raypick", ignore=shutil.ignore_patterns("__pycache__"))
    before = set(locked.rglob("*"))
    forbid_writing(locked)

    command = [sys.executable, "-m", "raypick", "image", "-o", tmp_path / "frame.npz"]
    if os.geteuid() == 0:  # root would ignore the modes
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    environment = {"PATH": os.environ["PATH"], "HOME": locked}
    subprocess.run(command, cwd=locked, env=environment, check=True, timeout=300)

    assert set(locked.rglob("*")) == before
    with np.load(tmp_path / "frame.npz") as written:
        assert written["face"][540, 960] == 4


def test_an_extension_in_the_system_repository(
    blender_executable, tmp_path, forbid_writing, assert_reports_startup_cube
):
    system = tmp_path / "extensions"
    shutil.unpack_archive(build_zip(tmp_path, ANY_PLATFORM), system / "system" / "raypick")
    forbid_writing(system)

    blender = Blender(tmp_path / "user")
    blender.environment["BLENDER_SYSTEM_EXTENSIONS"] = str(system)
    command = ("--addons", "bl_ext.system.raypick", "-c", "raypick")
    assert_reports_startup_cube(blender.run(*command, "pick", "--at", "960,540").stdout)
    blender.run(*command, "image", "-o", tmp_path / "frame.npz")
    with np.load(tmp_path / "frame.npz") as written:
        assert written["face"][540, 960] == 4
