"""Calibrated cameras from files: COLMAP models, NeRF's transforms.json and our own format."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.cameras.view import View
from . import colmap, nerf, own_format
from .errors import located

# Where COLMAP, its undistorter and the tools around them leave a model, from the project's folder.
MODEL_FOLDERS = ("[0-9]", "sparse", "sparse/*", "colmap/sparse/*")


def read_cameras(path: str | PathLike[str]) -> dict[str, View]:
    """Each camera or photograph by its name, in the file's order.

    `path` is a camera file, a transforms.json, a COLMAP model or one of its files, or a project's
    folder that holds one of these.
    """
    files = source_files(path)
    views = colmap.read(*files) if len(files) == 2 else _read_json(*files)
    if not views:
        raise ValueError(f"{files[-1]}: it holds no cameras")
    return views


def source_files(path: str | PathLike[str]) -> list[Path]:
    """What `read_cameras` reads: one JSON file, or a COLMAP model's cameras and images."""
    path = Path(path)
    if not path.is_dir():
        path.stat()  # a missing file is reported as that, whatever its name
        is_colmap = path.suffix.lower() in colmap.SUFFIXES and path.stem in colmap.STEMS
        return colmap.files_in(path.parent, path.suffix) if is_colmap else [path]
    for folders in [path], sorted(each for name in MODEL_FOLDERS for each in path.glob(name)):
        if found := [files for each in folders if (files := _files_in(each))]:
            if len(found) > 1:
                names = ", ".join(str(files[0].parent) for files in found)
                raise ValueError(f"{path} holds several models; give one of {names}")
            return found[0]
    hint = "".join(f"; give {each.name} itself" for each in sorted(path.glob("transforms*"))[-1:])
    raise ValueError(f"{path} holds neither a COLMAP model nor a transforms.json{hint}")


def _files_in(folder: Path) -> list[Path] | None:
    choices = [colmap.files_in(folder, suffix) for suffix in colmap.SUFFIXES]
    choices.append([folder / "transforms.json"])
    return next((files for files in choices if files[0].is_file()), None)


def _read_json(path: Path) -> dict[str, View]:
    with located(path):
        try:
            content = json.loads(path.read_bytes(), object_pairs_hook=_each_key_once)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"it is neither a file of a COLMAP model nor JSON: {error}") from None
        if isinstance(content, dict) and "frames" in content and "world_to_camera" not in content:
            return nerf.read(content, path.parent)
        return own_format.read(content, path.stem)


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's readers keep the last of two equal keys, which would lose a camera."""
    content = dict(pairs)
    for key, value in pairs if len(content) < len(pairs) else ():
        if value != content[key] and not isinstance(value, str):  # comments often share a key
            raise ValueError(f"{key!r} is there twice")
    return content
