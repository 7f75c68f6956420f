"""Give a script the packages that it needs, in a virtual environment inside the checkout.

This runs on whichever Python the user has, so it keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from checkout import ADDON, LTS_PYTHONS, ROOT
from system_libraries import explain_missing_libraries

ENVIRONMENTS = ROOT / ".venv"

BPY_VARIABLE = "RAYPICK_BPY"  # a series such as 5.2, in place of the newest for this Python

# Modules that show that the project is installed with each extra.
MODULES = {"": ("bpy",), "check": ("pycolmap", "ruff"), "benchmark": ("embreex",)}

NO_VENV = """Could not make a virtual environment.
On Debian or Ubuntu, run `sudo apt-get install python3-venv`, then this command again."""

NO_PYTHON = """Blender's bpy module needs Python 3.11 or 3.13, and uv could not find or fetch one.
Install Python 3.13 from https://www.python.org/downloads/ or your package manager, then run:
  python3.13 {command}"""

NO_PACKAGES = """pip could not install the packages; its reason is above.
They need a network connection, and exist for Linux on x64, Windows on x64 and macOS on ARM."""


def enter_environment(extra: str = "") -> None:
    """Return in a Python that has this checkout and its `extra`, restarting if need be."""
    if not (imports_this_checkout() and all(map(importlib.util.find_spec, MODULES[extra]))):
        environment = find_or_make_environment()
        install_project(environment, extra)
        if Path(sys.prefix).resolve() != environment.resolve():
            restart_in(environment)
    if advice := explain_missing_libraries():
        sys.exit(advice)


def imports_this_checkout() -> bool:
    spec = importlib.util.find_spec("raypick")
    return bool(spec and spec.origin and Path(spec.origin).resolve().parent == ADDON)


def find_or_make_environment() -> Path:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    name = version if version in LTS_PYTHONS else "lts"
    series = os.environ.get(BPY_VARIABLE)
    environment = ENVIRONMENTS / (f"{name}-bpy{series}" if series else name)
    # An interrupted set-up leaves no record, and a removed Python leaves a broken link.
    if not (python_of(environment).exists() and any(environment.glob("installed-*"))):
        if version in LTS_PYTHONS:
            make_environment(environment)
        else:
            make_environment_with_uv(environment)
    return environment


def make_environment(environment: Path) -> None:
    run_or_exit([sys.executable, "-m", "venv", "--clear", environment], NO_VENV)


def make_environment_with_uv(environment: Path) -> None:
    """uv takes a suitable Python from this machine, or else downloads one."""
    advice = NO_PYTHON.format(command=subprocess.list2cmdline(sys.argv))
    make_environment(ENVIRONMENTS / "uv")
    python = python_of(ENVIRONMENTS / "uv")
    run_or_exit([python, "-m", "pip", "install", "--quiet", "uv>=0.8"], advice)
    command: list[str | Path] = [python, "-m", "uv", "venv", "--seed", "--clear", "--no-project"]
    run_or_exit([*command, "--python", ">=3.11,!=3.12.*,<3.14", environment], advice)


def install_project(environment: Path, extra: str) -> None:
    """Install once for each state of pyproject.toml and each place of the checkout."""
    state = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    record = environment / f"installed-{extra or 'base'}-{state[:16]}"
    if record.exists():
        return
    print(f"Installing into {environment}. This takes about a minute, once.", file=sys.stderr)
    needs = ["--editable", f".[{extra}]" if extra else "."]
    if series := os.environ.get(BPY_VARIABLE):
        needs.append(f"bpy=={series}.*")
    pip: list[str | Path] = [python_of(environment), "-m", "pip", "--disable-pip-version-check"]
    run_or_exit([*pip, "install", "-qq", *needs], NO_PACKAGES)
    record.touch()


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run_or_exit(command: list[str | Path], advice: str) -> None:
    """Standard input and output are left alone: they belong to the user's command."""
    if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(advice)


def restart_in(environment: Path) -> None:
    command = [str(python_of(environment)), *sys.argv]
    if os.name == "nt":  # there, exec would return to the prompt while the script runs
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
