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

from .. import rays, scenes
from ..agreement import Answers, require
from ..rows import count
from ..trial import Peer, Side, Trial

CSV_SCRIPT = Path(__file__).parent.parent / "csv_script.py"
OPEN_ONLY = "import bpy; bpy.ops.wm.open_mainfile(filepath='scene.blend')"
PIXEL_HEADER, RAY_HEADER = "x,y", "ox,oy,oz,dx,dy,dz"


def each_command(trial: Trial) -> None:
    subject = scenes.build(trial)
    is_small = trial.scene == "cube"
    rows = 100 if is_small else trial.sized(1_000_000)
    size = "{}x{}".format(*((160, 90) if is_small else trial.image_size()))
    commands = {
        "pick --at": "pick --at 100,100 -o hits.csv",
        f"pick, {count(rows)} rows to JSON": "pick --pixels pixels.csv -o hits.json",
        f"cast, {count(rows)} rows to NPZ": "cast --rays rays.csv -o hits.npz",
        **{
            f"image, {size} to {kind.upper()}": f"image --size {size} -o image.{kind}"
            for kind in (("npz",) if is_small else ("npz", "exr", "png"))
        },
        f"visible, {size}": f"visible --size {size} -o faces.csv",
    }
    with _folder_with_scene():
        _write_table("pixels.csv", PIXEL_HEADER, rays.central_pixels(rows))
        _write_table("rays.csv", RAY_HEADER, rays.scattered(rows, subject.bounds))
        opening = Side(partial(_python, "-c", OPEN_ONLY))
        trial.time("Starting bpy and opening the file, alone", opening, most_rounds=2)
        for work, command in commands.items():
            trial.time(f"raypick {work}", Side(partial(_raypick, command)), most_rounds=2)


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
    subject.picker().pick_image()  # so that the kernels are compiled
    with _folder_with_scene():
        _write_table("table.csv", header, rows)
        trial.time(
            f"raypick {command.split()[0]}, {count(len(rows))} rows, CSV to CSV",
            Side(partial(_raypick, f"{command} table.csv -o ours.csv")),
            Peer(script, name="csv and scene.ray_cast", compare=compare_files, target=5),
            most_rounds=2,
        )


@contextmanager
def _folder_with_scene() -> Iterator[None]:
    with TemporaryDirectory() as folder, chdir(folder):
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "scene.blend")), compress=False)
        yield


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True)


def _raypick(command: str) -> None:
    name, *options = command.split()
    _python("-m", "raypick", name, "scene.blend", *options, "--quiet")


def _write_table(name: str, header: str, rows: Any) -> None:
    np.savetxt(name, rows, "%.7g", ",", header=header, comments="")


def _read_table(name: str) -> tuple[list[str], Answers]:
    with Path(name).open() as table:
        columns = next(table).strip().split(",")
        distance, face = columns.index("distance"), columns.index("face")
        cells = (line.split(",") for line in table)
        pairs = [(float(row[distance] or "inf"), int(row[face] or -1)) for row in cells]
    return columns, Answers(*np.array(pairs).T)
