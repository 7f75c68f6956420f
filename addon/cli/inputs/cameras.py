"""The cameras that `--camera` and a table's `camera` column name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import bpy
from bpy.types import Object

from ...camera_files import read_cameras, source_files
from ...core.cameras.view import View
from .names import by_name, suggestion

Camera: TypeAlias = Object | View | None  # None is the scene's, which markers can change

_PHOTOGRAPH = re.compile(r"\.(jpe?g|png|tiff?|exr|bmp|webp|heic|dng)$", re.IGNORECASE)


class Cameras:
    """`given` has those of `--camera` by name, or else the scene's under an empty name."""

    def __init__(
        self, texts: Iterable[str], all_in_scene: bool, size: tuple[int, int] | None
    ) -> None:
        self._size = size
        self._in_scene = by_name(it for it in bpy.context.scene.objects if it.type == "CAMERA")
        self.files: list[Path] = []
        self.given: dict[str, Camera] = dict(self._in_scene) if all_in_scene else {}
        for text in texts:
            for name, camera in self._find(text, Path()).items():
                is_taken = self.given.get(name, camera) != camera
                self.given[f"{text}:{name}" if is_taken else name] = camera
        self.given = self.given or {"": None}
        self._by_ending = defaultdict(list)
        for name in self.given:
            for ending in _endings(name):
                self._by_ending[ending].append(name)

    def named(self, text: str, folder: Path) -> Camera:
        """The one that a table's cell means. Camera files are relative to `folder`."""
        if text in self.given:
            return self.given[text]
        if text in self._in_scene or text.lower().endswith(".json"):
            found = self._find(text, folder)
        elif not text:
            found = self.given
        elif names := self._matches(text):
            found = {name: self.given[name] for name in names}
        elif "" in self.given:
            found = self._find(text, folder)
        else:
            raise ValueError(f"--camera has no camera {text!r}{suggestion(text, self.given)}")
        if len(found) > 1:
            what = f"the camera {text!r}" if text else "the camera"
            raise ValueError(
                f"{what} could be any of {len(found)}, such as {next(iter(found))!r}; name one in "
                "a table's camera column, or as --camera FILE:NAME"
            )
        return next(iter(found.values()))

    def _matches(self, text: str) -> list[str]:
        """A table may name a photograph with more or fewer of its folders than the model."""
        endings = _endings(text)
        shorter = (
            [name for name in self._by_ending[ending] if _endings(name)[0] == ending]
            for ending in endings
        )
        return next(shorter) or self._by_ending[endings[0]] or next(filter(None, shorter), [])

    def _find(self, text: str, folder: Path) -> dict[str, Camera]:
        if text in self._in_scene:
            return {text: self._in_scene[text]}
        path, _, name = text.rpartition(":")
        if not path or not _exists(folder / path) or _exists(folder / text):
            path, name = text, ""
        if not _exists(folder / path) and not path.lower().endswith(".json"):
            hint = suggestion(text, self._in_scene)
            raise ValueError(f"there is no such file, and the scene has no camera {text!r}{hint}")
        views = read_cameras(folder / path)
        self.files += source_files(folder / path)
        if name and name not in views:
            raise ValueError(f"{path} has no camera {name!r}{suggestion(name, views)}")
        return {each: self._resized(each, views[each]) for each in ([name] if name else views)}

    def _resized(self, name: str, view: View) -> View:
        (width, height), (new_width, new_height) = view.size, self._size or view.size
        if (width - height) * (new_width - new_height) < 0:
            raise ValueError(f"--size is turned on its side for {name}, which is {width}x{height}")
        return view.resized(self._size) if self._size else view

    def check_scene_has_one(self) -> None:
        if bpy.context.scene.camera is None:
            hint = suggestion("", self._in_scene)
            raise ValueError(f"the scene has no active camera; give --camera NAME or FILE{hint}")


def file_names(names: Iterable[str]) -> dict[str, str]:
    """For each camera a name that differs from the rest's, and that any system allows in a path."""
    safe = {it: re.sub(r'[\0-\37/\\:*?"<>|#]', "_", it.lstrip("./\\")) or "camera" for it in names}
    for choice in ({name: _PHOTOGRAPH.sub("", text) for name, text in safe.items()}, safe):
        if len({each.casefold() for each in choice.values()}) == len(choice):
            return choice
    return {name: f"{text}_{number}" for number, (name, text) in enumerate(safe.items(), 1)}


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - pathlib raises for a name that no file can have


def _endings(name: str) -> list[str]:
    """For ./images/a.png, these are images/a and a."""
    parts = _PHOTOGRAPH.sub("", name).replace("\\", "/").removeprefix("./").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
