"""Chooses the cases, runs each in a new process, and prints the rows."""

import multiprocessing
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from checkout import ROOT

from .catalogue import DEFAULT_GROUPS, GROUPS, MODELS, SCENES
from .page import write_figures
from .rows import HEADINGS, Row
from .trial import MismatchError, Settings, Trial

SAMPLE_SCAN = ROOT.parent / "shared" / "samples" / "igea.ply"
LINE = "{:<46} {:<16} {:>9}  {:<24} {:>11} {:>8}  {:<18} {}"


def main() -> None:
    options = _parse_options()
    settings = Settings(
        options.rounds, options.rows, options.quick, options.cpu_time, options.profile
    )
    results: dict[str, list[Row]] = {}
    print(LINE.format(*HEADINGS).rstrip())
    for group, function, scene in _chosen_cases(options):
        try:
            rows = _in_new_process(group, function, Trial(scene, settings))
        except MismatchError as error:
            sys.exit(f"The answers differ. {error}")
        if rows and group not in results:
            print(f"\n{GROUPS[group].title}")
        for row in rows:
            results.setdefault(group, []).append(row)
            print(LINE.format(*row.cells()).rstrip(), flush=True)
    if not results:
        sys.exit("No row matches these groups, scenes and rows.")
    if options.write:
        from .chart import draw  # Matplotlib is slow to import

        write_figures(results)
        draw([row for rows in results.values() for row in rows])


def _parse_options() -> Namespace:
    parser = ArgumentParser(description=sys.modules["__main__"].__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: the first 7)")
    add("--all", action="store_true", help="every group; scaling needs several GB of memory")
    add("--scenes", nargs="+", choices=SCENES, metavar="SCENE", help=", ".join(SCENES))
    add("--rows", default="", metavar="REGEX", help="only rows whose work matches")
    add("--model", action="append", type=Path, metavar="FILE", help="time this mesh or .blend")
    add("--rounds", type=int, default=3, metavar="N", help="take the best of N (default: 3)")
    add("--quick", action="store_true", help="small scenes and no targets, to see that it runs")
    add("--cpu-time", action="store_true", help="all threads' CPU time, for a busy machine")
    add("--profile", action="store_true", help="print a profile of Ray Pick's side of each row")
    add("--write", action="store_true", help="update docs/benchmarks.md and the chart")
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
    narrowed = options.groups or options.scenes or options.rows or options.model
    if options.write and (narrowed or options.quick or options.cpu_time):
        parser.error("--write replaces every figure, so it needs a whole run in real time")
    return options


def _chosen_cases(options: Namespace) -> Iterator[tuple[str, str, str]]:
    wanted = options.scenes or ([MODELS] if options.model else SCENES)
    models = options.model or ([SAMPLE_SCAN] if SAMPLE_SCAN.exists() else [])
    paths = [str(path.resolve()) for path in models]
    for group in GROUPS if options.all else options.groups or DEFAULT_GROUPS:
        for function, scenes in GROUPS[group].cases.items():
            for scene in filter(wanted.__contains__, scenes):
                for name in paths if scene == MODELS else [scene]:
                    yield group, function, name


def _in_new_process(group: str, function: str, trial: Trial) -> list[Row]:
    """So that no case finds the imports, caches or memory of another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run_case, group, function, trial).result()


def _run_case(group: str, function: str, trial: Trial) -> list[Row]:
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())  # Blender talks there
    getattr(import_module(f"{__package__}.groups.{group}"), function)(trial)
    return trial.rows
