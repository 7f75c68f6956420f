"""Build the extension's zips: one for each platform, with Numba, and a small one for any."""

import argparse
import json
import re
import sys
import zipfile
from pathlib import Path

from checkout import ADDON, LTS_PYTHONS, ROOT
from wheels import ANY_PLATFORM, PLATFORM_TAGS, MissingWheelError, fetch_wheels

MANIFEST = ROOT / "blender_manifest.toml"


def read_version() -> str:
    """Without tomllib, which Python has only from 3.11."""
    (version,) = re.findall(r'^version = "(.+)"$', MANIFEST.read_text("utf-8"), re.MULTILINE)
    return str(version)


def complete_manifest(platform: str, wheels: list[Path]) -> str:
    added = {"wheels": [f"./wheels/{wheel.name}" for wheel in wheels]}
    if platform != ANY_PLATFORM:
        added["platforms"] = [platform]
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in added.items()]
    return "".join(lines) + MANIFEST.read_text("utf-8")


def files_in(folder: Path) -> dict[str, Path]:
    """Files by their name within the folder, without hidden ones and Python's bytecode."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path
        for name, path in files.items()
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def add_file(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """Dates and permissions are fixed, so that the same source gives the same zip."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o100644 << 16
    entry.compress_type = zipfile.ZIP_STORED if name.endswith(".whl") else zipfile.ZIP_DEFLATED
    archive.writestr(entry, content)


def build_zip(folder: Path, platform: str, pythons: tuple[str, ...] = LTS_PYTHONS) -> Path:
    wheels = fetch_wheels(platform, pythons)
    files = files_in(ADDON) | {"LICENSE": ROOT / "LICENSE"}
    files |= {f"wheels/{wheel.name}": wheel for wheel in wheels}
    target = folder / f"raypick-{read_version()}-{platform}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        add_file(archive, MANIFEST.name, complete_manifest(platform, wheels).encode())
        for name, path in sorted(files.items()):
            add_file(archive, name, path.read_bytes())
    return target


def main() -> None:
    platforms = list(PLATFORM_TAGS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--platform", nargs="+", choices=platforms, default=platforms, help="default: all of them"
    )
    parser.add_argument(
        "--python",
        nargs="+",
        default=LTS_PYTHONS,
        metavar="X.Y",
        help=f"bundle wheels for these Pythons (default: {' '.join(LTS_PYTHONS)})",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("dist"), metavar="FOLDER", help="default: dist"
    )
    arguments = parser.parse_args()
    try:
        for platform in arguments.platform:
            print(build_zip(arguments.output, platform, tuple(arguments.python)))
    except (MissingWheelError, OSError) as error:
        sys.exit(f"build.py: {error}")


if __name__ == "__main__":
    main()
