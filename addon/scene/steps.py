"""Long work as a generator that yields wherever it can pause."""

import time
from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]


def finish(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def run_for(steps: Steps[object], seconds: float) -> bool:
    """Says whether they have ended."""
    deadline = time.perf_counter() + seconds
    return all(time.perf_counter() < deadline for _ in steps)
