"""What is paid once in a process or once in an install, and what batches cost without Numba."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import edits, ray_cast, rays, scenes
from ..agreement import answers_of
from ..rows import count
from ..trial import Peer, Side, Trial

FIRST_CALLS = Path(__file__).parents[1] / "programs" / "first_calls.py"


def first_calls(trial: Trial) -> None:
    trial.label = "cube"
    with TemporaryDirectory() as cache:
        runs = [_time_first_calls(cache) for _ in range(1 + min(2, trial.settings.rounds))]
    register, pick, image = map(min, zip(*runs[1:], strict=True))
    trial.report("Import and register the add-on", register)
    trial.report("First pick of a process", pick)
    trial.report("First image of a process, loading kernels", image)
    trial.report("First image of an install, compiling", runs[0][2], limit=5)


def without_numba(trial: Trial) -> None:
    sys.modules["numba"] = None  # type: ignore[assignment]  # importing it now fails
    subject = scenes.build(trial)
    size = trial.image_size(320, 180)
    picker = subject.picker(size)

    def against_loop(work: str, ours: Callable[[], Any], ready: rays.Rays) -> None:
        loop, name = ray_cast.loop_over(ready), f"{ray_cast.NAME} loop"
        trial.time(
            f"{work} without Numba, just changed",
            Side(lambda: answers_of(ours()), edits.change_topology),
            Peer(loop, edits.renew_meshes, name=name, compare=subject.compare),
            most_rounds=1,
        )

    image = rays.through(rays.every_pixel(size), size)
    against_loop("{}x{} image".format(*size), picker.pick_image, image)
    scattered = rays.scattered(trial.sized(30_000), subject.bounds)
    cast = partial(picker.cast_many, *rays.origins_and_directions(scattered))
    against_loop(f"{count(len(scattered))} rays", cast, scattered)


def _time_first_calls(cache: str) -> list[float]:
    environment = os.environ | {"BLENDER_USER_DATAFILES": cache}  # where the kernels are kept
    output = subprocess.check_output([sys.executable, FIRST_CALLS], env=environment, text=True)
    line = next(line for line in output.splitlines() if line.startswith("seconds"))
    return [float(word) for word in line.split()[1:]]
