"""The scripts on a machine that has only Python. CI also starts from a fresh clone with them."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from checkout import ROOT
from environment import make_environment_with_uv, python_of
from system_libraries import LIBRARIES

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="bpy is self-contained elsewhere")
PICK = ("scripts/run.py", "pick", "--at", "960,540")


def run(*command, cwd, **variables):
    environment = os.environ | variables
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )


@pytest.mark.installs
def test_a_fresh_checkout_installs_once(fresh_checkout, tmp_path, assert_reports_startup_cube):
    (tmp_path / "home").mkdir()
    first = run(sys.executable, *PICK, cwd=fresh_checkout, HOME=str(tmp_path / "home"))
    assert "Installing" in first.stderr
    assert_reports_startup_cube(first.stdout)

    elsewhere = run(sys.executable, fresh_checkout / PICK[0], *PICK[1:], cwd=tmp_path)
    assert (elsewhere.stdout, elsewhere.stderr) == (first.stdout, "")

    refused = run(sys.executable, PICK[0], "pick", "no.blend", *PICK[2:], cwd=fresh_checkout)
    assert refused.returncode != 0
    assert "no.blend" in refused.stderr


@pytest.mark.installs
def test_a_failed_install_says_so_and_is_not_taken_for_done(fresh_checkout):
    offline = run(sys.executable, *PICK, cwd=fresh_checkout, PIP_NO_INDEX="1")
    assert (offline.returncode, offline.stdout) == (1, "")
    assert "pip could not install" in offline.stderr
    assert "ERROR" in offline.stderr  # pip's own reason
    assert list(fresh_checkout.glob(".venv/*/installed-*")) == []


@pytest.mark.installs
def test_uv_finds_a_suitable_python_or_the_user_is_told_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("environment.ENVIRONMENTS", tmp_path)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", str(Path(sys.executable).resolve().parent))
    make_environment_with_uv(tmp_path / "lts")
    pip = run(python_of(tmp_path / "lts"), "-m", "pip", "--version", cwd=tmp_path)
    assert re.search(r"python 3\.1[13]", pip.stdout)

    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "no pythons"))
    monkeypatch.setenv("UV_MANAGED_PYTHON", "1")
    with pytest.raises(SystemExit, match=r"Install Python 3\.13"):
        make_environment_with_uv(tmp_path / "none")


@on_linux
def test_missing_system_libraries_are_named_with_their_packages(tmp_path):
    for library in ("libXi.so.6", "libSM.so.6"):
        (tmp_path / library).touch()  # an empty file hides the real one
    search_path = os.pathsep.join([str(tmp_path), os.environ.get("LD_LIBRARY_PATH", "")])
    stopped = run(sys.executable, *PICK, cwd=ROOT, LD_LIBRARY_PATH=search_path)
    assert stopped.returncode == 1
    assert "apt-get install libsm6 libxi6\n" in stopped.stderr
    assert "Traceback" not in stopped.stderr


@on_linux
def test_the_known_libraries_bring_everything_that_bpy_links_to():
    def linked_by(path):
        return dict(
            re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", path], text=True))
        )

    module = importlib.metadata.distribution("bpy").locate_file("bpy/__init__.so")
    linked = linked_by(module)
    covered = set(LIBRARIES).union(*(linked_by(linked[name]) for name in LIBRARIES))
    needed = {name for name, path in linked.items() if not Path(path).is_relative_to(module.parent)}
    c_runtime = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|util)\.so")
    assert [name for name in needed - covered if not c_runtime.match(name)] == []
