"""Chooses the cases, runs each in a new process, and prints the rows."""

import os
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from checkout import SAMPLES

from .catalogue import CASES, DEFAULT_GROUPS, GROUPS, MODELS, SCENES
from .page import read_figures, write_figures
from .process import Case, run_apart
from .rows import HEADINGS, Row
from .trial import Settings

SAMPLE_SCAN = SAMPLES / "igea.ply"
LINE = "{:<52} {:<16} {:>9}  {:<24} {:>11} {:>8}  {:<18} {}"


def main() -> None:
    options = _parse_options()
    settings = Settings(
        options.rounds, options.rows, options.quick, options.cpu_time, options.profile
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile the add-on
    every_row: list[Row] = []
    print(LINE.format(*HEADINGS).rstrip())
    for group in options.groups or (GROUPS if options.all else DEFAULT_GROUPS):
        began, rows = time.monotonic(), []
        print(f"\n{GROUPS[group].title}", flush=True)
        for function, scene in _chosen_cases(group, options):
            for row in run_apart(Case(group, function, scene), settings):
                rows.append(row)
                print(f"{LINE.format(*row.cells())}\n{row.failure}".rstrip(), flush=True)
        print(f"({time.monotonic() - began:.0f} s)")
        if options.write:
            write_figures(group, rows)
        every_row += rows
    if options.write:
        from .chart import draw  # Matplotlib is slow to import

        draw(read_figures())
    if not every_row:
        sys.exit("No row matches these groups, scenes and rows.")
    if failed := [f"{row.work} ({row.scene})" for row in every_row if row.failure]:
        sys.exit("\n  ".join(["These rows failed:", *failed]))


def _parse_options() -> Namespace:
    parser = ArgumentParser(description=sys.modules["__main__"].__doc__)
    add = parser.add_argument
    add(
        "groups",
        nargs="*",
        metavar="GROUP",
        help=f"{', '.join(GROUPS)} (default: all but the last)",
    )
    add("--all", action="store_true", help="every group; scaling needs several GB of memory")
    add("--cases", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    add("--scenes", nargs="+", choices=SCENES, metavar="SCENE", help=", ".join(SCENES))
    add("--rows", default="", metavar="REGEX", help="only rows whose work matches")
    add("--model", action="append", type=Path, metavar="FILE", help="time this mesh or .blend")
    add("--rounds", type=int, default=3, metavar="N", help="take the best of N (default: 3)")
    add("--quick", action="store_true", help="small scenes and no targets, to see that it runs")
    add("--cpu-time", action="store_true", help="all threads' CPU time, for a busy machine")
    add("--profile", action="store_true", help="print a profile of Ray Pick's side of each row")
    add("--write", action="store_true", help="put these groups in docs/benchmarks.md and its chart")
    options = parser.parse_args()

    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group {unknown.pop()!r}; there are {', '.join(GROUPS)}")
    if missing := [path for path in options.model or () if not path.is_file()]:
        parser.error(f"--model {missing[0]}: no such file")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    try:
        re.compile(options.rows)
    except re.error as error:
        parser.error(f"--rows {options.rows}: {error}")
    narrowed = options.cases or options.scenes or options.rows or options.model
    if options.write and (narrowed or options.quick or options.cpu_time):
        parser.error("--write replaces whole tables, so it needs whole groups in real time")
    return options


def _chosen_cases(group: str, options: Namespace) -> Iterator[tuple[str, str]]:
    wanted = options.scenes or ([MODELS] if options.model else SCENES)
    models = options.model or ([SAMPLE_SCAN] if SAMPLE_SCAN.exists() else [])
    paths = [str(path.resolve()) for path in models]
    for function, scenes in GROUPS[group].cases.items():
        if function in (options.cases or [function]):
            for scene in filter(wanted.__contains__, scenes):
                for name in paths if scene == MODELS else [scene]:
                    yield function, name
