"""Whole processes, from their start to the file on disk."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from .. import cycles, rays, scenes
from ..agreement import Answers, answers_of_each, require
from ..rows import BYTES, count
from ..scenes.datablocks import keyframe
from ..trial import Peer, Side, Trial

CSV_SCRIPT = Path(__file__).parents[1] / "programs" / "csv_script.py"
# Blender 4.5 looks for a relative path in $PWD, not in the working directory.
OPEN = "import bpy, os; bpy.ops.wm.open_mainfile(filepath=os.path.abspath('scene.blend'))"
# In kilobytes, on Linux. A child's peak starts from its parent's size, so the parent is small.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
CYCLES_FRAMES, ANIMATION_ROUNDS = 12, 3
PIXEL_HEADER, RAY_HEADER = "x,y", "ox,oy,oz,dx,dy,dz"


def each_command(trial: Trial) -> None:
    scenes.build(trial)
    size = "{}x{}".format(*trial.image_size())
    commands = {
        "pick --at": "pick --at 100,100 -o hits.csv",
        **{f"image, {size} to {kind.upper()}": f"image -o image.{kind}" for kind in ("npz", "exr")},
        f"visible, {size}": "visible -o faces.csv",
    }
    with _folder_with_scene():
        opening = Side(partial(_python, "-c", OPEN))
        trial.time("Starting bpy and opening the file, alone", opening, most_rounds=2)
        for work, command in commands.items():
            trial.time(
                f"raypick {work}", Side(partial(_raypick, command)), warm_up=True, most_rounds=1
            )


def large_image(trial: Trial) -> None:
    size = trial.image_size(4096, 4096)
    subject = scenes.build(trial)
    command = _arguments("image --size {}x{} -o image.npz".format(*size))
    sample = rays.central_pixels(1000, size).astype(int)
    with _folder_with_scene():
        _raypick("image -o image.npz")  # so that the kernels are compiled
        output = subprocess.check_output([sys.executable, "-c", PEAK_OF, sys.executable, *command])
        with np.load("image.npz") as written:
            found = Answers(
                *(written[name][sample[:, 1], sample[:, 0]] for name in Answers._fields)
            )
    subject.compare(found, answers_of_each(map(subject.picker(size).pick, sample)))
    work = "raypick image, {}x{} to NPZ, peak memory".format(*size)
    trial.report(work, 1024 * int(output.split()[-1]), unit=BYTES, limit=2**30)


def animation(trial: Trial) -> None:
    subject, camera = scenes.build(trial), bpy.context.scene.camera
    frames = max(trial.sized(100), 3)
    _race_cycles(trial, subject, frames, "still")
    start = camera.location.copy()
    keyframe(camera, "location", {1: start, frames: 0.9 * start})
    _race_cycles(trial, subject, frames, "moving")


def _race_cycles(trial: Trial, subject: scenes.Subject, frames: int, camera: str) -> None:
    scene = bpy.context.scene
    scene.frame_end = min(frames, CYCLES_FRAMES)
    scene.render.resolution_x, scene.render.resolution_y = size = trial.image_size(960, 540)
    cycles.set_up("//cycles/####.exr")
    rounds = range(min(trial.settings.rounds, ANIMATION_ROUNDS))
    seconds = [_time_animation(trial, subject, frames) for _ in rounds]
    ours, theirs = map(min, zip(*seconds, strict=True))
    work = "raypick image --frames 1-{}, {}x{} to EXR, {} camera".format(frames, *size, camera)
    trial.report(work, ours, peer=cycles.NAME, theirs=theirs, target=10)


def _time_animation(trial: Trial, subject: scenes.Subject, frames: int) -> tuple[float, float]:
    """Cycles renders only the first frames. The others are taken to cost their median."""
    with _folder_with_scene():
        command = f"image --frames 1-{frames} -o ours/####.exr"
        compiling = partial(_raypick, "image --frames 1-3 -o first/####.exr")
        ours, _ = trial.run_once(Side(partial(_raypick, command), compiling))
        rendering = partial(_python, "-c", f"{OPEN}; bpy.ops.render.render(animation=True)")
        theirs, _ = trial.run_once(Side(rendering))
        rendered = sorted(Path("cycles").iterdir())
        per_frame = np.median(np.diff([path.stat().st_mtime for path in rendered]))
        require(len(list(Path("ours").iterdir())) == frames, "frames are missing")
        for path in (rendered[0], rendered[-1]):
            picked = cycles.read_locations(Path("ours", path.name))
            cycles.compare(picked, cycles.read_locations(path), subject)
    return ours, theirs + per_frame * (frames - len(rendered))


def pixel_table(trial: Trial) -> None:
    subject = scenes.build(trial)
    pixels = rays.central_pixels(trial.sized(1_000_000))
    _race_script(trial, subject, "pick --pixels", PIXEL_HEADER, pixels)


def ray_table(trial: Trial) -> None:
    subject = scenes.build(trial)
    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)
    _race_script(trial, subject, "cast --rays", RAY_HEADER, scattered)


def _race_script(
    trial: Trial, subject: scenes.Subject, command: str, header: str, rows: Any
) -> None:
    def compare_files(*_: None) -> None:
        (our_columns, ours), (their_columns, theirs) = map(_read_table, ("ours.csv", "theirs.csv"))
        require(our_columns == their_columns, "the columns differ")
        subject.compare(ours, theirs)

    script = partial(_python, str(CSV_SCRIPT), "scene.blend", "table.csv", "theirs.csv")
    ours = partial(_raypick, f"{command} table.csv -o ours.csv")
    with _folder_with_scene():
        _write_table("table.csv", header, rows)
        trial.time(
            f"raypick {command.split()[0]}, {count(len(rows))} rows, CSV to CSV",
            Side(ours, prepare=ours),  # so that its kernels are compiled
            Peer(script, name="csv and scene.ray_cast", compare=compare_files, target=5),
            most_rounds=1,
        )


@contextmanager
def _folder_with_scene() -> Iterator[None]:
    with TemporaryDirectory() as folder, chdir(folder):
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "scene.blend")), compress=False)
        yield


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True)


def _raypick(command: str) -> None:
    _python(*_arguments(command))


def _arguments(command: str) -> list[str]:
    name, *options = command.split()
    return ["-m", "raypick", name, "scene.blend", *options, "--quiet"]


def _write_table(name: str, header: str, rows: Any) -> None:
    np.savetxt(name, rows, "%.7g", ",", header=header, comments="")


def _read_table(name: str) -> tuple[list[str], Answers]:
    with Path(name).open() as table:
        columns = next(table).strip().split(",")
        distance, face = columns.index("distance"), columns.index("face")
        cells = (line.split(",") for line in table)
        pairs = [(float(row[distance] or "inf"), int(row[face] or -1)) for row in cells]
    return columns, Answers(*np.array(pairs).T)
