"""`image`: a file of every pixel's hit for each frame."""

from collections.abc import Iterator

from ...picker import Picker
from ..fields import Arrays
from ..job import Job
from ..outputs.exr import import_openimageio, write_exr
from ..outputs.metadata import ImageMetadata
from ..outputs.npz import write_npz
from ..outputs.png import write_png

WRITERS = {".npz": write_npz, ".exr": write_exr, ".png": write_png}


def run(job: Job) -> None:
    options = job.options
    picker = job.camera_picker(options.camera[0])
    if options.suffix == ".exr":
        import_openimageio()
    assert picker.view is not None
    settings = options.settings | {"size": picker.view.size}
    files = job.plan(options.output, job.frames, settings)
    job.progress.start(len(files))
    for path, [frame] in files:
        job.timeline.go_to(frame)
        about = ImageMetadata(
            job.object_ids.names, settings, options.compress, view=picker.view, frame=frame
        )
        job.write_arrays(path, WRITERS[options.suffix], _bands(job, picker), about)
        job.progress.advance(1, frame)


def _bands(job: Job, picker: Picker) -> Iterator[Arrays]:
    yield job.read(picker.pick_image())
