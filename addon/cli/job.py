"""What the commands share: the opened scene, its pickers, its frames and where results go."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..picker import Picker
from ..results.hits import Hits
from .fields import Arrays
from .inputs.camera_file import read_camera
from .inputs.scene_checks import find_fault
from .inputs.scene_file import linked_files, open_scene
from .inputs.timeline import Timeline
from .options import Options
from .outputs.atomic_files import Outputs
from .outputs.csv_json import Columns, write_rows
from .outputs.metadata import Metadata
from .outputs.object_ids import ObjectIds, by_name
from .outputs.plan import OutputFile, plan_files
from .outputs.writer_thread import WriterThread
from .terminal.console import STDERR, diverted, say
from .terminal.progress import Progress


class Job:
    def __init__(
        self, options: Options, outputs: Outputs, writer: WriterThread, progress: Progress
    ) -> None:
        self.options, self.outputs, self.progress = options, outputs, progress
        self._writer = writer
        self._render = not options.viewport_geometry
        with diverted(STDERR, options.verbose):
            if options.scene:
                open_scene(options.scene, options.run_scripts, options.up, options.fps)
            self._objects = options.objects and _find_objects(options.objects)
            fault = find_fault(options.run_scripts)
        if fault and not options.allow_incomplete:
            raise RuntimeError(f"{fault}, so the geometry would be wrong; see --allow-incomplete")
        if fault:
            say(f"warning: {fault}")
        outputs.protect([*filter(None, [options.scene]), *linked_files()])
        self.scene = bpy.context.scene
        self.frames: Sequence[int] = options.frames or [self.scene.frame_current]
        self.timeline = Timeline(self.scene, self._render, self._objects or ())
        self.object_ids = ObjectIds()

    def plan(
        self, pattern: Path | None, frames: Sequence[int], settings: dict[str, Any]
    ) -> list[OutputFile]:
        resumed = settings if self.options.skip_existing else None
        return plan_files(self.outputs, pattern, frames, resumed)

    def write_arrays(
        self,
        path: Path | None,
        write: Callable[..., None],
        blocks: Iterable[Arrays],
        about: Metadata,
    ) -> None:
        def consume(arrived: Iterator[Arrays]) -> None:
            assert path is not None
            with self.outputs.path(path) as unfinished:
                write(unfinished, arrived, about)

        self._writer.write(consume, blocks)

    def write_rows(self, path: Path | None, blocks: Iterable[Columns]) -> None:
        threads = min(self.scene.render.threads, 4)

        def consume(arrived: Iterator[Columns]) -> None:
            with self.outputs.file(path) as file:
                write_rows(file, self.options.suffix, arrived, threads)

        self._writer.write(consume, blocks)

    def ray_picker(self) -> Picker:
        return Picker(render=self._render, objects=self._objects)

    def camera_picker(self, name: str | None, folder: Path = Path()) -> Picker:
        """From the scene's camera, the camera object of that name, or a camera file in `folder`."""
        cameras, size = scene_cameras(), self.options.size
        if name and name not in cameras and name.lower().endswith(".json"):
            view = read_camera(folder / name)
            self.outputs.protect([folder / name])
            if size not in (None, view.size):
                raise ValueError(f"--size differs from the size that {name} was calibrated for")
            return Picker(view, render=self._render, objects=self._objects)
        if name and name not in cameras:
            raise ValueError(f"the scene has no camera {name!r}{_suggestion(name, cameras)}")
        if not name and self.scene.camera is None:
            hint = _suggestion("", cameras)
            raise ValueError(
                f"the scene has no active camera; give --camera NAME or FILE.json{hint}"
            )
        camera = cameras[name] if name else None
        return Picker.from_camera(camera, size=size, render=self._render, objects=self._objects)

    def read(self, hits: Hits) -> Arrays:
        """The chosen fields, with objects and instancers numbered as in `object_ids`."""
        arrays = {field: getattr(hits, field) for field in self.options.fields}
        arrays["object_index"] = self.object_ids.of(hits.objects, hits.object_index)
        arrays["instancer_index"] = self.object_ids.of(hits.instancers, hits.instancer_index)
        return arrays


def scene_cameras() -> dict[str, Object]:
    return by_name(each for each in bpy.context.scene.objects if each.type == "CAMERA")


def _find_objects(given: Sequence[str]) -> list[Object]:
    """A name is an object's or else a collection's. Commas part names, unless one has a comma."""
    known = {each.name: list(each.all_objects) for each in bpy.data.collections}
    known |= {name: [each] for name, each in by_name(bpy.data.objects).items()}
    found = []
    for text in given:
        for name in [text] if text in known else map(str.strip, text.split(",")):
            if name not in known:
                hint = _suggestion(name, known)
                raise ValueError(f"--objects: the scene has no object or collection {name!r}{hint}")
            found += known[name]
    if not found:
        raise ValueError("--objects names only empty collections")
    return found


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=3, cutoff=0)
    return f"; it has {', '.join(map(repr, close))}" if close else ""
