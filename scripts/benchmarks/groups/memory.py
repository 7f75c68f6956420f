"""What Ray Pick holds on to for a scene."""

from .. import rays, scenes
from ..allocations import allocated_by, load_everything
from ..rows import BYTES
from ..trial import Trial

MOST_BYTES_PER_TRIANGLE = 80


def per_triangle(trial: Trial) -> None:
    load_everything()
    for work in ("Kept per triangle", "Kept per triangle, with a UV map"):
        subject = scenes.build(trial)
        if "UV" in work:
            scenes.add_uv_maps()
        kept = _kept_after_every_search(trial, subject) / subject.triangles
        # In a small model, the fixed costs would be most of the figure.
        limit = MOST_BYTES_PER_TRIANGLE if subject.triangles >= 50_000 else None
        trial.report(work, kept, unit=BYTES, limit=limit)


def per_instance(trial: Trial) -> None:
    load_everything()
    for triangles in (20, 2000):
        subject = scenes.build(trial, triangles)
        kept = _kept_after_every_search(trial, subject) / subject.placements
        trial.report(f"Kept per instance of {triangles:,} triangles", kept, unit=BYTES)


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
