"""What Ray Pick holds on to for a scene."""

from .. import rays, scenes
from ..allocations import allocated_by, load_everything
from ..rows import BYTES
from ..trial import Trial

MOST_BYTES_PER_TRIANGLE = 80


def per_triangle(trial: Trial) -> None:
    load_everything()
    subject = scenes.build(trial)
    kept = _kept_after_every_search(trial, subject) / subject.triangles
    trial.report("Kept per triangle", kept, unit=BYTES, limit=MOST_BYTES_PER_TRIANGLE)


def per_instance(trial: Trial) -> None:
    load_everything()
    subject = scenes.build(trial, 2000)
    kept = _kept_after_every_search(trial, subject) / subject.placements
    trial.report("Kept per instance of 2,000 triangles", kept, unit=BYTES)


def _kept_after_every_search(trial: Trial, subject: scenes.Subject) -> int:
    """Clicks, images and scattered rays may each leave a structure behind."""
    picker = subject.picker()
    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)

    def search() -> None:
        for pixel in rays.central_pixels(50):
            picker.pick(pixel)
        picker.pick_image().face.max()
        picker.cast_many(scattered[:, :3], scattered[:, 3:]).face.max()

    return allocated_by(search).kept
