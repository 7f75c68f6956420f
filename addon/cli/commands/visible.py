"""`visible`: the faces that any of the cameras sees in any of the frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...scene.snapshot.mesh import union_of
from ...selection import select
from ..job import Job, scene_cameras
from ..outputs.csv_json import Columns
from ..terminal.console import STDERR, diverted

Faces: TypeAlias = dict[Object, NDArray[np.integer]]


def run(job: Job) -> None:
    options = job.options
    names = options.camera
    if options.all_cameras:
        names = [*scene_cameras(), *filter(None, names)] or names
    pickers = [job.camera_picker(name) for name in names]
    if options.save:
        job.outputs.check(options.save)
    saved_frame = job.scene.frame_current
    files = job.plan(options.output, job.frames, options.settings)
    job.progress.start(len(pickers) * sum(len(each.frames) for each in files))
    ever_seen: Faces = {}
    for output in files:
        seen: Faces = {}
        for frame in output.frames:
            job.timeline.go_to(frame)
            for picker in pickers:
                _unite(seen, picker.visible_faces())
                job.progress.advance(1, frame)
        _unite(ever_seen, seen)
        if options.save and output is files[-1]:
            # Before the list, which a reader such as `head` may cut short.
            job.timeline.restore()
            job.scene.frame_set(saved_frame)
            _save_selected(job, ever_seen, options.save)
        job.write_rows(output.path, [_as_columns(job, seen)])


def _unite(union: Faces, more: Mapping[Object, NDArray[np.integer]]) -> None:
    for target, faces in more.items():
        union[target] = union_of([union[target], faces]) if target in union else faces


def _as_columns(job: Job, seen: Faces) -> Columns:
    """An object that is seen but has no base face there gets one row without a face."""
    objects = sorted(seen, key=lambda each: each.name_full)
    faces = [seen[each] if len(seen[each]) else np.array([-1]) for each in objects]
    owners = np.arange(len(objects)).repeat([len(each) for each in faces] or 0)
    names = job.object_ids.cells(job.object_ids.of(objects, owners))
    return {"object": names, "face": np.concatenate([np.empty(0, int), *faces])}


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
