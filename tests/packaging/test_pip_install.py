"""The project as pip installs it, used away from the checkout."""

import os
import subprocess
import sys
import venv
import zipfile

import pytest

import raypick
from build import files_in
from checkout import ADDON
from environment import python_of

PICK = ("pick", "--at", "960,540")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A Python with nothing but pip, so that a missing dependency shows."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    yield python_of(folder)
    venv.EnvBuilder().clear_directory(folder)


@pytest.fixture
def run(tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=600)

    return run


@pytest.mark.installs
def test_from_a_wheel(python, run, fresh_checkout, tmp_path, assert_reports_startup_cube):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", fresh_checkout)
    wheel = tmp_path / f"raypick-{raypick.__version__}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as opened:
        packaged = {name for name in opened.namelist() if ".dist-info/" not in name}
    assert packaged == {f"raypick/{name}" for name in files_in(ADDON)}

    run(python, "-m", "pip", "uninstall", "--yes", "raypick")
    run(python, "-m", "pip", "install", wheel)
    assert_reports_startup_cube(run(python, "-m", "raypick", *PICK))
    assert_reports_startup_cube(run(python.with_name("raypick"), *PICK))
    assert raypick.__version__ in run(python.with_name("raypick"), "--version")

    (tmp_path / "typed.py").write_text("import raypick\nreveal_type(raypick.Picker().pick((0, 0)))")
    types = run(sys.executable, "-m", "mypy", "--python-executable", python, "typed.py")
    assert "Hit | None" in types


@pytest.mark.installs
def test_from_a_git_url(python, run, fresh_checkout, assert_reports_startup_cube):
    git = ("git", "-C", fresh_checkout, "-c", "user.name=Test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Snapshot")
    url = fresh_checkout.as_uri().replace("file://", "git+file://")

    run(python, "-m", "pip", "uninstall", "--yes", "raypick")
    run(python, "-m", "pip", "install", url)
    assert_reports_startup_cube(run(python, "-m", "raypick", *PICK))


def test_a_script_that_registers_and_clicks_exits_cleanly():
    click = "bpy.ops.view3d.raypick_select(location=(500, 400))"
    script = f"import bpy, raypick; raypick.register(); {click}"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
