"""The zips that scripts/build.py makes."""

import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

import raypick
from build import build_zip
from checkout import ADDON, ROOT
from wheels import COMPILED, PURE_PYTHON

BUILD = [sys.executable, ROOT / "scripts" / "build.py"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
WHEEL_PLATFORMS = {"linux-x64": "x86_64", "windows-x64": "win_amd64", "macos-arm64": "arm64"}
each_zip = pytest.mark.parametrize("platform", ["any", *WHEEL_PLATFORMS])


@pytest.fixture(scope="module")
def zips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*BUILD, "--output", folder], check=True)
    prefix = f"raypick-{raypick.__version__}-"
    archives = {path.stem.removeprefix(prefix): path for path in folder.iterdir()}
    yield archives
    for path in archives.values():
        path.unlink()


def names_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return set(opened.namelist())


def manifest_of(archive):
    return tomllib.loads(zipfile.Path(archive, "blender_manifest.toml").read_text("utf-8"))


def requirement(name, python="3.11"):
    needs = (need for need in map(Requirement, PROJECT["dependencies"]) if need.name == name)
    (need,) = (n for n in needs if not n.marker or n.marker.evaluate({"python_version": python}))
    return need


def test_the_small_zip_holds_the_add_on_and_nothing_else(tmp_path):
    archive = build_zip(tmp_path, "any")
    modules = {path.relative_to(ADDON).as_posix() for path in ADDON.rglob("*.py")}
    assert modules <= names_in(archive)
    others = {name for name in names_in(archive) - modules if not name.endswith(".dat")}
    wheels = {"wheels/{}-{}-py3-none-any.whl".format(*pin) for pin in PURE_PYTHON.items()}
    assert others == {"blender_manifest.toml", "LICENSE", "py.typed"} | wheels
    assert set(manifest_of(archive)["wheels"]) == {f"./{name}" for name in wheels}
    assert "platforms" not in manifest_of(archive)


def test_the_manifest_follows_the_rules_of_the_extension_platform(tmp_path):
    manifest = manifest_of(build_zip(tmp_path, "any"))
    assert manifest["version"] == raypick.__version__
    assert manifest["license"] == ["SPDX:GPL-3.0-or-later"]
    assert "blender" not in manifest["name"].lower()
    assert "files" in manifest["permissions"]


def test_the_same_source_gives_the_same_zip(fresh_checkout, tmp_path):
    for path in fresh_checkout.rglob("*.py"):
        path.touch()
    build_copy = [sys.executable, "scripts/build.py", "--platform", "any"]
    subprocess.run(build_copy, cwd=fresh_checkout, check=True)
    archive = build_zip(tmp_path, "any")
    assert (fresh_checkout / "dist" / archive.name).read_bytes() == archive.read_bytes()


@pytest.mark.parametrize(("name", "version"), [("numba", COMPILED["numba"]), *PURE_PYTHON.items()])
def test_pip_allows_the_versions_that_the_zips_bundle(name, version):
    assert version in requirement(name).specifier


@pytest.mark.parametrize(
    ("python", "bpy"), [("3.11", "4.5.1"), ("3.13", "5.2.0"), ("3.13", "5.3.1"), ("3.14", "6.0")]
)
def test_pip_allows_each_blender_from_4_5(python, bpy):
    assert python in SpecifierSet(PROJECT["requires-python"])
    assert bpy in requirement("bpy", python).specifier


@pytest.mark.installs
@pytest.mark.parametrize("platform", WHEEL_PLATFORMS)
def test_a_platform_zip_bundles_wheels_for_both_lts_pythons(platform, zips):
    manifest = manifest_of(zips[platform])
    assert manifest["platforms"] == [platform]
    wheels = {name for name in names_in(zips[platform]) if name.endswith(".whl")}
    assert {f"./{name}" for name in wheels} == set(manifest["wheels"])
    assert names_in(zips["any"]) <= names_in(zips[platform])

    bundled = set()
    for wheel in wheels - names_in(zips["any"]):
        name, version, _, tags = parse_wheel_filename(Path(wheel).name)
        assert all(tag.platform.endswith(WHEEL_PLATFORMS[platform]) for tag in tags)
        bundled |= {(name, str(version), tag.abi) for tag in tags}
    assert bundled == {(*pin, abi) for pin in COMPILED.items() for abi in ("cp311", "cp313")}
    assert {name for name, _, _ in bundled} == {"llvmlite", "numba"}


@pytest.mark.installs
def test_a_missing_wheel_fails_the_build(tmp_path):
    options = ["--platform", "windows-x64", "--python", "3.8", "--output", tmp_path]
    build = subprocess.run([*BUILD, *options], capture_output=True, text=True, check=False)
    assert build.returncode == 1
    assert "no wheel of numba" in build.stderr
    assert "Python 3.8 on windows-x64" in build.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.installs
@each_zip
def test_blender_validates_the_zip(platform, zips, blender):
    assert "Success" in blender.run("--command", "extension", "validate", zips[platform]).stdout


PICK_WITH_THE_INSTALLED_ZIP = """
import os, sys, bpy
bpy.ops.extensions.package_install_files(
    filepath=sys.argv[1], repo="user_default", enable_on_install=True
)
# The Numba that pip installed would hide the bundled one.
user_folder = os.environ["BLENDER_USER_RESOURCES"]
sys.path.sort(key=lambda folder: not folder.startswith(user_folder))

import numba
from bl_ext.user_default import raypick
assert numba.__file__.startswith(user_folder), numba.__file__
assert numba.njit(lambda: 7)() == 7
assert raypick.Picker.from_camera().pick((960, 540)).object_name == "Cube"
bpy.ops.preferences.addon_disable(module=raypick.__name__)
"""


@pytest.mark.installs
@pytest.mark.each_bpy
def test_this_bpy_takes_the_wheels_for_its_own_python(tmp_path, monkeypatch):
    platform = {"linux": "linux-x64", "win32": "windows-x64", "darwin": "macos-arm64"}[sys.platform]
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path))
    command = [sys.executable, "-c", PICK_WITH_THE_INSTALLED_ZIP, build_zip(tmp_path, platform)]
    subprocess.run(command, check=True, timeout=300)
