"""How time and memory grow. Each row stands beside the same work at the usual size."""

from typing import Any

from .. import edits, ray_cast, rays, scenes
from ..agreement import answers_of, answers_of_each
from ..allocations import allocated_by, load_everything
from ..rows import BYTES, SECONDS, count
from ..trial import Side, Trial

Figures = dict[tuple[str, str], float]  # by work and unit
ROUNDS = 2


def triangles(trial: Trial) -> None:
    load_everything()
    usual, usual_label = _measure_mesh(trial, 1_000_000), trial.label
    for (work, unit), figure in _measure_mesh(trial, 10_000_000).items():
        trial.report(work, figure, unit=unit, peer=usual_label, theirs=usual[work, unit])


def pixels(trial: Trial) -> None:
    subject = scenes.build(trial)
    subject.picker().pick_image()
    usual = _measure_image(trial, subject, trial.image_size())
    for size in (trial.image_size(3840, 2160), trial.image_size(7680, 4320)):
        for (work, unit), figure in _measure_image(trial, subject, size).items():
            trial.report(
                "{}x{} {}".format(*size, work),
                figure,
                unit=unit,
                peer="{}x{}".format(*trial.image_size()),
                theirs=usual[work, unit],
            )


def _measure_mesh(trial: Trial, size: int) -> Figures:
    subject = scenes.build(trial, size)
    picker, clicks = subject.picker(), rays.central_pixels(5)
    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)
    origins, directions = rays.origins_and_directions(scattered)
    kept, peak = allocated_by(picker.pick_image)
    picker.cast_many(origins, directions)

    sample = slice(None, None, 200)
    found = answers_of(picker.cast_many(origins, directions))
    subject.compare(found.at(sample), ray_cast.cast(scattered[sample]))
    subject.compare(answers_of_each(map(picker.pick, clicks)), ray_cast.cast(rays.through(clicks)))

    def image() -> Any:
        return answers_of(picker.pick_image())

    sides = {
        f"{count(len(origins))} scattered rays, warm": Side(
            lambda: answers_of(picker.cast_many(origins, directions))
        ),
        "Image, warm": Side(image),
        "Image, just changed": Side(image, edits.change_topology),
        "First pick, just changed": Side(lambda: picker.pick(clicks[0]), edits.change_topology),
    }
    figures = {(work, SECONDS): _best(trial, side) for work, side in sides.items()}
    return figures | {("Memory kept", BYTES): kept, ("Memory at the peak", BYTES): peak}


def _measure_image(trial: Trial, subject: scenes.Subject, size: tuple[int, int]) -> Figures:
    picker = subject.picker(size)

    def image() -> Any:
        return answers_of(picker.pick_image())

    sample = rays.central_pixels(5000, size).astype(int)
    subject.compare(image().at(sample @ (1, size[0])), ray_cast.cast(rays.through(sample, size)))
    return {
        ("image, warm", SECONDS): _best(trial, Side(image)),
        ("image, memory at the peak", BYTES): allocated_by(image).peak,
    }


def _best(trial: Trial, side: Side) -> float:
    return min(trial.run_once(side)[0] for _ in range(ROUNDS))
