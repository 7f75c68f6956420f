"""Before Python 3.12, Blender takes another thread's hold on the GIL for its own. It then crashes
if that thread runs during an operator with an overridden context.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_waits: list[Callable[[], None]] = []


@contextmanager
def other_threads(wait_until_idle: Callable[[], None]) -> Iterator[None]:
    """For our own threads that go on working between picks."""
    _waits.append(wait_until_idle)
    try:
        yield
    finally:
        _waits.remove(wait_until_idle)


def wait_for_other_threads() -> None:
    if sys.version_info < (3, 12):
        for wait in _waits:
            wait()
