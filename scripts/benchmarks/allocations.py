"""Counting memory. Ray Pick keeps everything in Python objects and NumPy arrays, which
`tracemalloc` sees to the byte.
"""

import gc
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from raypick import Picker


class Allocated(NamedTuple):
    kept: int  # after the result is dropped
    peak: int


def allocated_by(work: Callable[[], Any]) -> Allocated:
    tracemalloc.start()
    work()
    gc.collect()
    allocated = Allocated(*tracemalloc.get_traced_memory())
    tracemalloc.stop()
    return allocated


def load_everything() -> None:
    """So that modules and kernels do not count as a scene's memory or time."""
    bpy.ops.wm.read_factory_settings()
    picker = Picker.from_camera()
    picker.pick((960, 540))
    picker.pick_image().face.max()
    picker.cast_many((0, 0, 0), [(1, 0, 0)] * 100_000).face.max()
