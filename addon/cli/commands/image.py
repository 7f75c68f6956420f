"""`image`: a file of every pixel's hit for each frame and camera."""

from collections.abc import Iterator
from pathlib import Path

from ...core.cameras.view import View
from ...picker import Picker
from ...scene.names import name_of
from ..image_sequence import ImageSequence
from ..inputs.cameras import file_names
from ..job import Job
from ..outputs.metadata import Image

CAMERA_MARK = "{camera}"


def run(job: Job) -> None:
    work, options = [], job.options
    share = 1 / len(job.cameras.given) if len(job.frames) > 1 else 0
    for name, picker, pattern in _cameras(job):
        files = job.plan(pattern, job.frames, size=_view_of(picker).size, camera=name)
        sequence = ImageSequence(picker, job.reader, share)
        work += [(output, sequence) for output in files]
    job.progress.start(len(work))
    in_header = options.suffix == ".exr" and "instance_index" in options.fields
    for output, sequence in sorted(work, key=lambda each: each[0].frames[0]):
        [frame] = output.frames
        job.timeline.go_to(frame)
        bands = sequence.bands(instances_first=in_header)
        job.write_arrays(output, bands, Image(_view_of(sequence.picker), frame))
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


def _view_of(picker: Picker) -> View:
    view = picker.view
    assert view is not None
    return view
