"""`image`: a file of every pixel's hit for each frame."""

from ..job import Job
from ..outputs.exr import import_openimageio, write_exr
from ..outputs.npz import write_npz
from ..outputs.png import write_preview
from ..terminal.console import STDERR, diverted


def run(job: Job) -> None:
    picker = job.camera_picker(job.options.camera[0])
    if job.options.suffix == ".exr":
        import_openimageio()
    files = job.plan(job.frames)
    job.progress.start(len(files))
    for path, [frame] in files:
        assert path is not None
        job.timeline.go_to(frame)
        arrays, view = job.read(picker.pick_image()), picker.view
        assert view is not None
        names = job.object_ids.names
        if job.options.suffix == ".exr":
            with job.outputs.path(path) as unfinished, diverted(STDERR, job.options.verbose):
                write_exr(unfinished, arrays, names, frame)
        else:
            with job.outputs.file(path) as file:
                if job.options.suffix == ".png":
                    write_preview(file, arrays, names, view.view_matrix)
                else:
                    write_npz(file, {**arrays, "frame": frame}, names)
        del arrays  # or two frames would be in memory at once
        job.progress.advance(1, frame)
