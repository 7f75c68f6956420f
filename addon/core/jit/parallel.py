"""Sharing a kernel's work among threads, in slices short enough for Ctrl-C to be felt."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernel_cache import Kernel
from .span import CACHE_LINE

SLICE_SECONDS = 0.004
SCRATCH_BYTES = 1 << 19
HUGE_PAGE = 1 << 21


def aligned_empty(length: int, dtype: Any) -> NDArray[Any]:
    size = length * np.dtype(dtype).itemsize
    # NumPy asks for huge pages for an array this large, but gets only those that it holds whole.
    alignment = HUGE_PAGE if size >= 2 * HUGE_PAGE else CACHE_LINE
    memory = np.empty(size + alignment - size % -alignment, np.uint8)
    start = -memory.ctypes.data % alignment
    return memory[start : start + size].view(dtype)


def new_scratch() -> NDArray[np.uint8]:
    """Working memory for one thread's kernel."""
    return aligned_empty(SCRATCH_BYTES, np.uint8)


def share(
    work: Callable[[NDArray[np.uint8], int, int], None], length: int, grain: int, threads: int
) -> None:
    """Call `work(scratch, start, end)` until `range(length)` is covered. No thread outlives this.

    `grain` is the least that is worth a call. Slices grow from there while they stay quick.
    """
    threads = max(1, min(threads, length // grain))
    lock = threading.Lock()
    claimed = 0

    def work_through() -> None:
        nonlocal claimed
        scratch, size = new_scratch(), grain
        try:
            while True:
                with lock:
                    size = max(grain, min(size, (length - claimed) // (2 * threads)))
                    start, end = claimed, min(claimed + size, length)
                    claimed = end
                if start == end:
                    return
                began = time.perf_counter()
                work(scratch, start, end)
                size = size * 2 if time.perf_counter() - began < SLICE_SECONDS / 2 else size // 2
        finally:
            with lock:
                claimed = length  # after an error or an interrupt, this stops the others

    if threads == 1:
        work_through()
        return
    with ThreadPoolExecutor(threads - 1, "raypick") as pool:
        others = [pool.submit(work_through) for _ in range(threads - 1)]
        work_through()
        for other in others:
            other.result()


def run_shared(kernel: Kernel, arguments: Any, length: int, grain: int, threads: int) -> None:
    """Share out a kernel that needs no scratch, and whose last arguments are its range."""
    share(lambda _, start, end: kernel.run(*arguments, start, end), length, grain, threads)
