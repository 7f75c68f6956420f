"""A Blender executable with a throwaway user folder."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from build import ANY_PLATFORM, build_zip
from checkout import ROOT

from .display import FRAME_BUFFER, convert_frame, virtual_display

EXECUTABLE_VARIABLE = "RAYPICK_BLENDER"
TIMEOUT = 300.0  # seconds; only a hang takes this long

QUIET_PREFERENCES = """
import bpy
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.use_save_prompt = False
bpy.context.preferences.use_preferences_save = False
bpy.ops.wm.save_userpref()
"""

DESCRIBE_BUILD = """
import bl_pkg.cli.blender_ext, sys
print("build:", bl_pkg.cli.blender_ext.platform_from_this_system(), "%d.%d" % sys.version_info[:2])
"""


class BlenderError(Exception):
    """Blender failed or printed a traceback. The message holds all of its output."""


class Blender:
    def __init__(self, user_folder: Path) -> None:
        if not os.environ.get(EXECUTABLE_VARIABLE):
            raise BlenderError(f"set {EXECUTABLE_VARIABLE} to a Blender executable")
        self.executable = os.environ[EXECUTABLE_VARIABLE]
        self.user_folder = user_folder.resolve()
        self.user_folder.mkdir(parents=True, exist_ok=True)
        # Blender must see only its own packages, not those of the Python that started it.
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        }
        self.environment.pop("WAYLAND_DISPLAY", None)
        self.environment["BLENDER_USER_RESOURCES"] = str(self.user_folder)

    @classmethod
    def with_raypick(cls, user_folder: Path, *, numba: bool) -> Self:
        """Build the zip, with wheels for this Blender's Python if `numba`, and install it."""
        blender = cls(user_folder)
        output = blender.run("-b", "--python-expr", QUIET_PREFERENCES + DESCRIBE_BUILD).stdout
        platform, python = output.partition("build:")[2].split()[:2]
        blender.install(build_zip(user_folder, platform if numba else ANY_PLATFORM, (python,)))
        return blender

    def install(self, archive: Path, repository: str = "user_default") -> None:
        self.run("-c", "extension", "install-file", "--repo", repository, "--enable", archive)

    def run(
        self,
        *arguments: str | Path,
        check: bool = True,
        cwd: Path | None = None,
        environment: dict[str, str] | None = None,
        timeout: float = TIMEOUT,
    ) -> subprocess.CompletedProcess[str]:
        """Run Blender with these arguments. With `check`, any traceback is a failure too."""
        process = subprocess.run(
            [self.executable, *arguments],
            env=self.environment | (environment or {}),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        output = process.stdout + process.stderr
        if check and (process.returncode or "Traceback (most recent call last)" in output):
            raise BlenderError(f"Blender exited with {process.returncode}:\n{output}")
        return process

    def call(
        self,
        script: Path,
        function: str = "main",
        /,
        *,
        window: tuple[int, int] | None = None,
        options: Sequence[str | Path] = (),
        timeout: float = TIMEOUT,
        **arguments: Any,
    ) -> Any:
        """Call a function of `script` in a new Blender. Arguments and result travel as JSON.

        It runs under `--background` unless `window` gives a size. There it can simulate events
        and be a generator: a bare `yield` lets Blender handle them and redraw, `yield 0.5` waits
        that many seconds, and `yield Path("a.png")` takes a screenshot, saved when Blender ends.
        """
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            script = script.resolve()
            job = {
                "script": script,
                "function": function,
                "arguments": arguments,
                "import_from": [script.parent, ROOT / "tests"],
                "frame_buffer": folder / FRAME_BUFFER,
            }
            (folder / "job.json").write_text(json.dumps(job, default=os.fspath), encoding="utf-8")

            environment = {"TMPDIR": str(folder)}
            mode = ["--background"]
            if window:
                environment["DISPLAY"] = stack.enter_context(virtual_display(folder, window))
                mode = ["--enable-event-simulate", "--window-geometry", "0", "0", *map(str, window)]
            inside = ["--python", str(Path(__file__).with_name("inside.py")), "--", str(folder)]
            self.run(*mode, *options, *inside, environment=environment, timeout=timeout)

            outcome = json.loads((folder / "outcome.json").read_text(encoding="utf-8"))
            for frame, picture in outcome["screenshots"].items():
                convert_frame(Path(frame), Path(picture))
            return outcome["value"]
