"""The part that runs inside Blender: call one function and write down what it returned."""

import json
import os
import runpy
import shutil
import sys
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bpy

PAUSE = 0.02  # seconds; any pause lets Blender handle its events and redraw
SETTLING_PAUSES = 3


def perform(job: dict[str, Any], folder: Path) -> Generator[float, None, None]:
    yield from [PAUSE] * SETTLING_PAUSES
    sys.path[:0] = job["import_from"]
    function = runpy.run_path(job["script"])[job["function"]]
    value = function(**job["arguments"])
    screenshots: dict[str, str] = {}
    if isinstance(value, Generator):
        value = yield from follow(value, Path(job["frame_buffer"]), screenshots)
    outcome = json.dumps({"value": value, "screenshots": screenshots})
    (folder / "outcome.json").write_text(outcome, encoding="utf-8")


def follow(
    steps: Generator[Any, None, Any], frame_buffer: Path, screenshots: dict[str, str]
) -> Generator[float, None, Any]:
    """Turn what a scenario yields into pauses and screenshots."""
    while True:
        try:
            request = next(steps)
        except StopIteration as end:
            return end.value
        if isinstance(request, Path):
            yield from [PAUSE] * SETTLING_PAUSES
            frame = frame_buffer.with_name(f"{len(screenshots)}.xwd")
            shutil.copy(frame_buffer, frame)
            screenshots[str(frame)] = str(request.resolve())
        else:
            yield request or PAUSE


def main() -> None:
    folder = Path(sys.argv[-1])
    pauses = perform(json.loads((folder / "job.json").read_text(encoding="utf-8")), folder)
    if bpy.app.background:
        list(pauses)
        return

    def resume() -> float | None:
        try:
            return next(pauses)
        except StopIteration:
            bpy.ops.wm.quit_blender()
            return None
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    bpy.app.timers.register(resume, persistent=True)


if __name__ == "__main__":
    main()
