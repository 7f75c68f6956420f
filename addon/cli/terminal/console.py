"""Keeps Blender's chatter off the standard streams, where its C code writes as well as Python."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import BinaryIO

STDOUT, STDERR = 1, 2


@contextmanager
def diverted(stream: int, verbose: bool) -> Iterator[BinaryIO]:
    """Drop what is written to a stream, or with `verbose` send it to standard error.

    Gives a file that still leads where the stream did.
    """
    _flush()
    original = os.fdopen(os.dup(stream), "wb")
    sink = os.dup(STDERR) if verbose else os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, stream)
    os.close(sink)
    # Python's own stream may have been replaced by one that leads elsewhere.
    text = os.fdopen(stream, "w", buffering=1, errors="backslashreplace", closefd=False)
    try:
        with (redirect_stdout if stream == STDOUT else redirect_stderr)(text):
            yield original
    finally:
        _flush()
        text.flush()
        os.dup2(original.fileno(), stream)
        with suppress(OSError):  # whoever wrote has flushed, and has heard of any failure
            original.close()


def say(message: str) -> None:
    """One line on standard error. Names from files cannot break it or steer the terminal."""
    line = "".join(each if each.isprintable() else " " for each in message.strip())
    print(f"raypick: {line}", file=sys.stderr, flush=True)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
