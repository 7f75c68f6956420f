"""Writes a run's figures between the marks in docs/benchmarks.md."""

import os
import platform
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from checkout import ROOT

from .catalogue import GROUPS
from .rows import HEADINGS, Row

PAGE = ROOT / "docs" / "benchmarks.md"
START, END = "<!-- benchmark.py writes from here -->", "<!-- to here -->"
PACKAGES = {"bpy": "Blender", "numpy": "NumPy", "numba": "Numba", "embreex": "embreex"}
ALIGNMENTS = ("---", "---", "--:", "---", "--:", "--:", "---", "---")

Cells = tuple[str, ...]  # one for each of the HEADINGS


def write_figures(group: str, rows: list[Row]) -> None:
    """Replace one group's table, and keep the others."""
    before, figures, after = _parts_of_page()
    tables = _tables_in(figures) | {GROUPS[group].title: [row.cells() for row in rows]}
    titles = [each.title for each in GROUPS.values() if each.title in tables]
    blocks = [_conditions(), _summary([row for title in titles for row in tables[title]])]
    for title in titles:
        blocks += [f"### {title}", _table(tables[title])]
    PAGE.write_text("\n\n".join([before + START, *blocks, END + after]), encoding="utf-8")


def read_figures() -> list[dict[str, str]]:
    """Every row of the page, by heading."""
    tables = _tables_in(_parts_of_page()[1]).values()
    return [dict(zip(HEADINGS, row, strict=True)) for table in tables for row in table]


def hardware() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}"


def _parts_of_page() -> list[str]:
    return re.split(f"{START}|{END}", PAGE.read_text(encoding="utf-8"))


def _tables_in(figures: str) -> dict[str, list[Cells]]:
    tables = {}
    for title, table in re.findall(r"### (.+)\n\n((?:\|.*\n)+)", figures):
        headings, _, *lines = (map(str.strip, line.split("|")[1:-1]) for line in table.splitlines())
        used = list(headings)
        rows = (dict(zip(used, line, strict=True)) for line in lines)
        tables[title] = [tuple(row.get(heading, "") for heading in HEADINGS) for row in rows]
    return tables


def _conditions() -> str:
    versions = ", ".join(f"{name} {version(package)}" for package, name in PACKAGES.items())
    return (
        f"Measured by `python3 scripts/benchmark.py --all --write` on {hardware()}, under\n"
        f"{platform.system()}, with Python {platform.python_version()}, {versions}."
    )


def _summary(rows: list[Cells]) -> str:
    verdicts = Counter(verdict for *_, verdict in rows if verdict)
    tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
    return f"Of the {verdicts.total()} rows with a verdict in the last column: {tally}."


def _table(rows: list[Cells]) -> str:
    lines = [HEADINGS, ALIGNMENTS, *rows]
    used = [column for column in range(len(HEADINGS)) if any(row[column] for row in rows)]
    return "\n".join(f"| {' | '.join(line[column] for column in used)} |" for line in lines)
