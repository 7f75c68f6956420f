"""Imports what the hover needs a few modules at a time: all at once takes 0.1 s."""

import time
from importlib import import_module

from .activity import STEP

# Each builds on those before it, and adds at most about 20 ms.
_pending = [
    "numpy",
    "...core.surface",
    "...scene.cameras.camera",
    "...scene.snapshot.prototypes",
    "...scene.cache.scene_cache",
    "...results.hit",
    "...picker",
    ".highlight",
    "..draw.screen",
    "..draw.picked",
]


def import_a_step() -> bool:
    """Says whether all is imported, with time left to use it."""
    deadline = time.perf_counter() + STEP
    while _pending:
        import_module(_pending.pop(0), __package__)
        if time.perf_counter() > deadline:
            return False
    return True
