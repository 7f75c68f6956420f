"""Runs a case in a new process, so that it finds no other's imports, caches or memory."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .rows import Row
from .trial import Settings, Trial

LONGEST_WAIT = 240  # seconds, for one row


class Case(NamedTuple):
    group: str
    function: str
    scene: str


def run_apart(case: Case, settings: Settings) -> Iterator[Row]:
    """The rows as they come, and a failed one if the process crashes or hangs."""
    context = multiprocessing.get_context("spawn")
    rows, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(case, settings, sender), daemon=True)
    process.start()
    sender.close()
    failure = f"No result after {LONGEST_WAIT} s."
    with suppress(EOFError):
        while rows.poll(LONGEST_WAIT):
            yield rows.recv()
        process.kill()
        yield Row(case.function, Path(case.scene).name, failure=failure)
        return
    process.join()
    if process.exitcode:
        failure = f"The process ended with status {process.exitcode}."
        yield Row(case.function, Path(case.scene).name, failure=failure)


def _run(case: Case, settings: Settings, sender: Any) -> None:
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())  # Blender talks there
    trial = Trial(case.scene, settings, sender.send)
    with trial.attempt(case.function):
        getattr(import_module(f"{__package__}.groups.{case.group}"), case.function)(trial)
    os._exit(0)  # freeing a large scene takes long, and is nobody's figure
