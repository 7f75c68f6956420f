"""Writes a run's figures between the marks in docs/benchmarks.md."""

import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

from checkout import ROOT

from .catalogue import GROUPS
from .rows import HEADINGS, Row

PAGE = ROOT / "docs" / "benchmarks.md"
START, END = "<!-- benchmark.py writes from here -->", "<!-- to here -->"
PACKAGES = {"bpy": "Blender", "numpy": "NumPy", "numba": "Numba", "open3d": "Open3D"}
ALIGNMENTS = ("---", "---", "--:", "---", "--:", "--:", "---", "---")


def write_figures(results: dict[str, list[Row]]) -> None:
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    blocks = [_conditions(), _summary([row for rows in results.values() for row in rows])]
    for group, rows in results.items():
        blocks += [f"### {GROUPS[group].title}", _table(rows)]
    PAGE.write_text("\n\n".join([before + START, *blocks, END + after]), encoding="utf-8")


def hardware() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}"


def _conditions() -> str:
    versions = ", ".join(f"{name} {version(package)}" for package, name in PACKAGES.items())
    command = " ".join(["python3 scripts/benchmark.py", *sys.argv[1:]])
    return (
        f"Measured by `{command}` on {hardware()}, under {platform.system()}, with\n"
        f"Python {platform.python_version()}, {versions}."
    )


def _summary(rows: list[Row]) -> str:
    judged = [row for row in rows if row.verdict]
    short = [row for row in judged if row.verdict != "met"]
    tally = f"{len(judged) - len(short)} of the {len(judged)} rows with a target meet it."
    return f"{tally} These do not:\n\n{_table(short)}" if short else tally


def _table(rows: list[Row]) -> str:
    lines = [HEADINGS, ALIGNMENTS, *(row.cells() for row in rows)]
    used = [column for column in range(len(HEADINGS)) if any(line[column] for line in lines[2:])]
    return "\n".join(f"| {' | '.join(line[column] for column in used)} |" for line in lines)
