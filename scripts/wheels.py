"""The wheels that a platform's zip bundles. Never NumPy: Blender ships its own."""

import subprocess
import sys
from pathlib import Path

from checkout import ROOT

PINNED = {"numba": "0.68.1", "llvmlite": "0.50.0"}

# Blender's name for each platform, and the wheel tags that run wherever that Blender does.
PLATFORM_TAGS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64",),
}


class MissingWheelError(Exception):
    pass


def fetch_wheel(name: str, version: str, platform: str, python: str) -> Path:
    """Download one wheel, or find it from an earlier build."""
    folder = ROOT / "build" / "wheels" / platform / python
    pattern = f"{name}-{version}-*.whl"
    if not any(folder.glob(pattern)):
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        command += ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
        command += [f"--platform={tag}" for tag in PLATFORM_TAGS[platform]]
        pip = subprocess.run(
            [*command, f"{name}=={version}"], capture_output=True, text=True, check=False
        )
        if pip.returncode:
            raise MissingWheelError(
                f"no wheel of {name} {version} for Python {python} on {platform}:\n{pip.stderr}"
            )
    return next(folder.glob(pattern))


def fetch_wheels(platform: str, pythons: tuple[str, ...]) -> list[Path]:
    return [
        fetch_wheel(name, version, platform, python)
        for python in pythons
        for name, version in PINNED.items()
    ]
