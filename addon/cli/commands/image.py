"""`image`: a file of every pixel's hit for each frame and camera."""

from collections.abc import Iterator
from pathlib import Path

from ...core.cameras.view import View
from ...picker import Picker
from ...scene.names import name_of
from ..fields import Arrays, count_columns
from ..inputs.cameras import file_names
from ..job import Job
from ..outputs.metadata import Image

CAMERA_MARK = "{camera}"
# Both bound memory. Each search has a fixed cost, but fields take ten times the room of hits.
SEARCHED_PIXELS, BAND_BYTES = 1 << 21, 1 << 24


def run(job: Job) -> None:
    work = []
    for name, picker, pattern in _cameras(job):
        files = job.plan(pattern, job.frames, size=_view_of(picker).size, camera=name)
        work += [(output, picker) for output in files]
    job.progress.start(len(work))
    for output, picker in sorted(work, key=lambda each: each[0].frames[0]):
        [frame] = output.frames
        job.timeline.go_to(frame)
        job.write_arrays(output, _bands(job, picker), Image(_view_of(picker), frame))
        job.progress.advance(1, frame)


def _cameras(job: Job) -> Iterator[tuple[str, Picker, Path]]:
    pattern, cameras = job.options.output, job.cameras.given
    assert pattern is not None
    if len(cameras) > 1 and CAMERA_MARK not in str(pattern):
        pattern = pattern.with_stem(f"{pattern.stem}_{CAMERA_MARK}")
    pickers = {name: job.camera_picker(camera) for name, camera in cameras.items()}
    texts = file_names(name or name_of(job.scene.camera) for name in cameras).values()
    for (name, picker), text in zip(pickers.items(), texts, strict=True):
        yield name, picker, Path(str(pattern).replace(CAMERA_MARK, text))


def _bands(job: Job, picker: Picker) -> Iterator[Arrays]:
    width, height = _view_of(picker).size
    step = max(SEARCHED_PIXELS // width, 1)
    band_rows = max(BAND_BYTES // (4 * width * count_columns(job.options.fields)), 1)
    parts = [slice(top, top + step) for top in range(0, height, step)]
    if job.options.suffix == ".exr" and "instance_index" in job.options.fields and len(parts) > 1:
        for rows in parts:  # the header lists the instances
            job.reader.numbers(picker.pick_image(rows=rows))
    for rows in parts:
        yield from job.reader.read_bands(picker.pick_image(rows=rows), band_rows)


def _view_of(picker: Picker) -> View:
    view = picker.view
    assert view is not None
    return view
