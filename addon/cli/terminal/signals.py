"""Ending the process at once, without waiting for Blender."""

import os
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import NoReturn

from .console import STDERR, STDOUT

SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGBREAK")]


@contextmanager
def stopping_on_signals(clean_up: Callable[[], None]) -> Iterator[None]:
    """A thread does it, since a KeyboardInterrupt would wait for Blender to finish loading or
    evaluating, and is swallowed in drivers and callbacks.
    """
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    terminal = os.dup(STDERR)

    def watch() -> None:
        while heard := listener.recv(1):
            if heard[0] in SIGNALS:
                try:
                    clean_up()
                    new_line = b"\n" * os.isatty(terminal)
                    os.write(terminal, new_line + b"raypick: stopped; finished files are kept\n")
                finally:
                    end_process(128 + heard[0])

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    previous_bell = signal.set_wakeup_fd(bell.fileno())
    # The handler only holds the main thread still, so that it starts nothing new.
    previous = {each: signal.signal(each, lambda *_: watcher.join()) for each in SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
        signal.set_wakeup_fd(previous_bell)
        bell.close()
        watcher.join()
        listener.close()
        os.close(terminal)


def end_process(status: int) -> NoReturn:
    try:
        # On Windows even this exit unloads Blender, which then reports its memory.
        os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT)
        scratch = Path(sys.modules["bpy"].app.tempdir)
        if scratch.name.startswith("blender_"):  # or Blender could not make a folder of its own
            shutil.rmtree(scratch)
    finally:
        os._exit(status)
