"""Lint, check types and run the tests, installing what that needs on first use."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from checkout import ROOT
from environment import enter_environment


def passes(*command: str, **variables: str) -> bool:
    print("\n$", *(f"{name}={value}" for name, value in variables.items()), *command, flush=True)
    environment = {**os.environ, **variables}
    return subprocess.call([sys.executable, "-m", *command], cwd=ROOT, env=environment) == 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="With other arguments it runs only pytest, and passes them on.",
        allow_abbrev=False,
    )
    _, pytest_arguments = parser.parse_known_args()
    enter_environment("check")

    results = {}
    if not pytest_arguments:
        results = {
            "ruff check": passes("ruff", "check"),
            "ruff format": passes("ruff", "format", "--check"),
            "mypy": passes("mypy"),
            "bounds checks": passes("pytest", "tests/core", NUMBA_BOUNDSCHECK="1"),
        }
    results["tests"] = passes("pytest", *pytest_arguments)

    if failed := [name for name, passed in results.items() if not passed]:
        sys.exit(f"\nFailed: {', '.join(failed)}")
    print("\nAll checks passed.")


if __name__ == "__main__":
    main()
