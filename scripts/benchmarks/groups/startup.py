"""What is paid once in a process or once in an install, and what batches cost without Numba."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import embree, rays, scenes
from ..agreement import answers_of
from ..rows import count
from ..trial import Peer, Side, Trial

FIRST_CALLS = Path(__file__).parent.parent / "first_calls.py"


def first_calls(trial: Trial) -> None:
    trial.label = "cube"
    with TemporaryDirectory() as cache:
        runs = [_time_first_calls(cache) for _ in range(1 + min(3, trial.settings.rounds))]
    register, pick, image = map(min, zip(*runs[1:], strict=True))
    trial.report("Import and register the add-on", register)
    trial.report("First pick of a process", pick)
    trial.report("First image of a process, loading kernels", image)
    trial.report("First image of an install, compiling", runs[0][2])


def without_numba(trial: Trial) -> None:
    sys.modules["numba"] = None  # type: ignore[assignment]  # importing it now fails
    subject = scenes.build(trial)
    size = trial.image_size(480, 270)
    picker, kept = subject.picker(size), embree.EmbreeScene()
    image = rays.through(rays.every_pixel(size), size)
    trial.time(
        "{}x{} image without Numba".format(*size),
        Side(lambda: answers_of(picker.pick_image())),
        Peer(lambda: kept.cast(image), name=embree.NAME, compare=subject.compare),
        most_rounds=2,
    )
    scattered = rays.scattered(trial.sized(30_000), subject.bounds)
    origins, directions = rays.origins_and_directions(scattered)
    trial.time(
        f"{count(len(scattered))} scattered rays without Numba",
        Side(lambda: answers_of(picker.cast_many(origins, directions))),
        Peer(lambda: kept.cast(scattered), name=embree.NAME, compare=subject.compare),
        most_rounds=2,
    )


def _time_first_calls(cache: str) -> list[float]:
    environment = os.environ | {"BLENDER_USER_DATAFILES": cache}  # where the kernels are kept
    output = subprocess.check_output([sys.executable, FIRST_CALLS], env=environment, text=True)
    line = next(line for line in output.splitlines() if line.startswith("seconds"))
    return [float(word) for word in line.split()[1:]]
