"""What the commands share: the opened scene, its pickers, its frames and where results go."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy

from ..core.cameras.view import View
from ..picker import Picker
from .field_reader import FieldReader
from .fields import Arrays
from .inputs.cameras import Camera, Cameras
from .inputs.models.formats import USUAL_UP
from .inputs.names import find_objects
from .inputs.scene_checks import find_fault
from .inputs.scene_file import linked_files, open_scene
from .inputs.timeline import Timeline
from .options import Options
from .outputs.atomic_files import Outputs
from .outputs.csv_json import Columns, write_rows
from .outputs.exr import write_exr
from .outputs.metadata import Image, Metadata
from .outputs.npz import write_npz
from .outputs.object_ids import ObjectIds
from .outputs.plan import OutputFile, plan_files
from .outputs.ply import write_ply
from .outputs.png import write_png
from .outputs.writer_thread import WriterThread
from .terminal.console import STDERR, diverted, say
from .terminal.progress import Progress

_WRITERS = {".npz": write_npz, ".exr": write_exr, ".png": write_png, ".ply": write_ply}


class Job:
    def __init__(
        self, options: Options, outputs: Outputs, writer: WriterThread, progress: Progress
    ) -> None:
        self.options, self.outputs, self.progress, self._writer = options, outputs, progress, writer
        with diverted(STDERR, options.verbose):
            if options.scene:
                open_scene(options.scene, options.run_scripts, options.up, options.fps)
            objects = options.objects and find_objects("--objects", options.objects)
            fault = find_fault(options.run_scripts)
        if objects == []:
            raise ValueError("--objects names only empty collections")
        if fault and not options.allow_incomplete:
            raise RuntimeError(f"{fault}, so the geometry would be wrong; see --allow-incomplete")
        if fault:
            say(f"warning: {fault}")
        outputs.protect([*filter(None, [options.scene]), *linked_files()])
        self._picked: dict[str, Any] = {
            "render": not options.viewport_geometry,
            "objects": objects,
            "exclude": options.exclude and find_objects("--exclude", options.exclude),
            "alpha_threshold": options.alpha_threshold,
        }
        self.scene = bpy.context.scene
        self.cameras = Cameras(options.camera, options.all_cameras, options.size)
        self.frames: Sequence[int] = options.frames or [self.scene.frame_current]
        self.timeline = Timeline(self.scene, not options.viewport_geometry, objects or ())
        self.object_ids = ObjectIds()
        self.reader = FieldReader(options.fields, self.object_ids)

    def ray_picker(self) -> Picker:
        return Picker(**self._picked)

    def camera_picker(self, camera: Camera) -> Picker:
        if isinstance(camera, View):
            if self.options.eye:
                raise ValueError("--eye is for the scene's cameras; a camera file has no eyes")
            return Picker(camera, **self._picked)
        if camera is None:
            self.cameras.check_scene_has_one()
        size, eye = self.options.size, self.options.eye
        return Picker.from_camera(camera, size=size, eye=eye, **self._picked)

    def plan(
        self, pattern: Path | None, frames: Sequence[int], **settings: Any
    ) -> list[OutputFile]:
        self.outputs.protect(self.cameras.files)
        settings = self.options.settings | settings
        return plan_files(self.outputs, pattern, frames, settings, self.options.skip_existing)

    def write_arrays(
        self, output: OutputFile, blocks: Iterable[Arrays], image: Image | None = None
    ) -> None:
        options, names, instances = self.options, self.object_ids.names, self.reader.begin_file()
        about = Metadata(names, instances, output.settings, options.compress, image)

        def write(arrived: Iterator[Arrays]) -> None:
            assert output.path is not None
            with self.outputs.path(output.path) as unfinished:
                _WRITERS[options.suffix](unfinished, arrived, about)

        self._writer.write(write, blocks)

    def write_rows(self, output: OutputFile, blocks: Iterable[Columns]) -> None:
        threads = min(self.scene.render.threads, 4)
        self.reader.begin_file()

        def write(arrived: Iterator[Columns]) -> None:
            with self.outputs.file(output.path) as file:
                write_rows(file, self.options.suffix, arrived, threads)

        self._writer.write(write, blocks)

    def explain_misses(self) -> None:
        scene = self.options.scene
        usual = scene and USUAL_UP.get(scene.suffix.lower())
        if usual and self.reader.has_hit is False:
            if (self.options.up or usual) == "Y":
                advice = "was turned from Y up to Z up; --up Z keeps the file's coordinates"
            else:
                advice = "is in its own coordinates; --up Y turns it from Y up to Z up"
            say(f"warning: every ray missed. The model {advice}")
