"""A progress bar on standard error, which short work never shows."""

import shutil
from collections.abc import Callable
from datetime import timedelta
from time import monotonic
from typing import TextIO

QUIET_SECONDS = 1.5
BAR_WIDTH = 24


class Progress:
    """A terminal gets one line that is drawn again and again; a log gets a new one now and then."""

    def __init__(self, stream: TextIO | None, clock: Callable[[], float] = monotonic) -> None:
        self._stream, self._clock = stream, clock
        self._is_terminal = stream is not None and stream.isatty()
        self._drawn = 0
        self.start(1)

    def start(self, total: float) -> None:
        self._total, self._done = max(total, 1), 0.0
        self._began = self._clock()
        self._due = self._began + QUIET_SECONDS

    def advance(self, amount: float, frame: int) -> None:
        self._done += amount
        now, share = self._clock(), min(self._done / self._total, 1.0)
        if self._stream is None or now < self._due or not 0 < share < 1:
            return
        self._due = now + (0.1 if self._is_terminal else 10.0)
        left = timedelta(seconds=round((now - self._began) * (1 - share) / share))
        bar = "#" * int(share * BAR_WIDTH)
        line = f"[{bar:-<{BAR_WIDTH}}] {int(share * 100):2}%  frame {frame}  {left} left"
        if self._is_terminal:
            line = line[: shutil.get_terminal_size().columns - 1]
            self._stream.write(f"\r{line:{self._drawn}}")
            self._drawn = len(line)
        else:
            self._stream.write(f"{line}\n")
        self._stream.flush()

    def close(self) -> None:
        if self._stream and self._drawn:
            self._stream.write(f"\r{'':{self._drawn}}\r")
            self._stream.flush()
            self._drawn = 0
