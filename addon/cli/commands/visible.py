"""`visible`: the faces that any of the cameras sees in any of the frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...picker import Picker
from ...scene.names import name_of
from ...selection import select
from ...selection.targets import united
from ..job import Job
from ..outputs.csv_json import Columns
from ..table.cells import cells_of
from ..table.numbers import Numbers
from ..terminal.console import STDERR, diverted

Faces: TypeAlias = dict[Object, NDArray[Any]]


def run(job: Job) -> None:
    options = job.options
    pickers = {name: job.camera_picker(camera) for name, camera in job.cameras.given.items()}
    if options.save:
        job.outputs.check(options.save)
    saved_frame = job.scene.frame_current
    files = job.plan(options.output, job.frames)
    job.progress.start(len(pickers) * sum(len(each.frames) for each in files))
    ever_seen: Faces = {}
    for output in files:
        seen: Faces = {}
        looks = _looks(job, pickers, output.frames, seen)
        if options.per_camera and not options.save:
            job.write_rows(output, looks)
            continue
        rows = list(looks)
        ever_seen = united(ever_seen, seen)
        if options.save and output is files[-1]:
            # Before the list, which a reader such as `head` may cut short.
            job.timeline.restore()
            job.scene.frame_set(saved_frame)
            _save_selected(job, ever_seen, options.save)
        job.write_rows(output, rows or [_as_columns(job, seen)])


def _looks(
    job: Job, pickers: dict[str, Picker], frames: Sequence[int], seen: Faces
) -> Iterator[Columns]:
    """Adds what each camera sees at each frame to `seen`. With --per-camera, gives its rows too."""
    for frame in frames:
        job.timeline.go_to(frame)
        for name, picker in pickers.items():
            if job.options.per_camera:
                counted = picker.visible_faces(counts=True)
                faces: Faces = {target: each for target, (each, _) in counted.items()}
                columns = _as_columns(job, faces, {it: each for it, (_, each) in counted.items()})
                same = np.zeros(len(columns["face"]), np.int32)
                camera = (name or name_of(job.scene.camera)).encode(errors="replace")
                when = {"frame": Numbers(same + frame)} if job.options.frames else {}
                yield {"camera": cells_of([camera])[same], **when, **columns}
            else:
                faces = picker.visible_faces()
            seen |= united(seen, faces)
            job.reader.has_hit = job.reader.has_hit or bool(faces)
            job.progress.advance(1, frame)


def _as_columns(job: Job, seen: Faces, pixels: Faces | None = None) -> Columns:
    """An object that is seen but has no base face there gets one row without a face."""
    objects = sorted(seen, key=lambda each: name_of(each, "name_full"))
    ids = np.array([job.object_ids.id_of(each) for each in objects], np.int32)
    owners = ids.repeat([max(len(seen[each]), 1) for each in objects] or 0)
    columns: Columns = {"object": job.object_ids.cells(owners)}
    for name, values in {"face": seen, "pixels": pixels}.items():
        if values is not None:
            parts = (values[each] if len(values[each]) else [-1] for each in objects)
            columns[name] = np.concatenate([np.empty(0, np.int64), *parts])
    return columns


def _save_selected(job: Job, seen: Faces, path: Path) -> None:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    # A mesh remembers its selection, which would pass for visible faces where it has none.
    meshes = (each for each in job.scene.objects if each.type == "MESH")
    one_face = {each: [0] for each in meshes if each.data.polygons}
    select(one_face)
    select(one_face, "SUB")
    select(seen)
    with job.outputs.path(path) as unfinished:
        unfinished.unlink()  # or Blender would keep it as a .blend1
        try:
            with diverted(STDERR, job.options.verbose):
                # When compressing, Blender does not notice a full disk.
                bpy.ops.wm.save_as_mainfile(filepath=str(unfinished), copy=True, compress=False)
        except RuntimeError as error:
            raise OSError("Blender could not save it; is the disk full?") from error
