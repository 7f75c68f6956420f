import csv
import shutil
from pathlib import Path

import pytest

from checkout import ROOT


def not_source(folder, names):
    anywhere = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*_cache")
    at_the_top = {".git", ".hypothesis", ".venv", "build", "dist"}
    return anywhere(folder, names) | (at_the_top if Path(folder) == ROOT else set())


@pytest.fixture
def fresh_checkout(tmp_path):
    """The working tree without anything made from it, in a folder whose name needs quoting."""
    return shutil.copytree(ROOT, tmp_path / "ray pick", ignore=not_source)


@pytest.fixture(scope="session")
def assert_reports_startup_cube():
    """Check the whole output of `pick --at 960,540`."""

    def check(output):
        (row,) = csv.DictReader(output.splitlines())
        assert (row["x"], row["y"], row["hit"], row["object"]) == ("960", "540", "1", "Cube")
        assert (row["face"], float(row["world_x"])) == ("4", pytest.approx(1))

    return check
