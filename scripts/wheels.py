"""The wheels that the zips bundle. Never NumPy: Blender ships its own."""

import subprocess
import sys
from pathlib import Path

from checkout import LTS_PYTHONS, ROOT

COMPILED = {"numba": "0.68.1", "llvmlite": "0.50.0"}
PURE_PYTHON = {"plyfile": "1.1.3"}  # later ones ask for NumPy 2, and Blender 4.5 has 1.26
ANY_PLATFORM = "any"

# Blender's name for each platform, and the wheel tags that run wherever that Blender does.
PLATFORM_TAGS = {
    ANY_PLATFORM: ("any",),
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
    wheels = [fetch_wheel(*pin, ANY_PLATFORM, LTS_PYTHONS[0]) for pin in PURE_PYTHON.items()]
    if platform != ANY_PLATFORM:
        wheels += [fetch_wheel(*pin, platform, py) for py in pythons for pin in COMPILED.items()]
    return wheels
