import io
from itertools import count

from raypick.cli.terminal.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(stream, seconds_a_frame, frames):
    progress = Progress(stream, count(0, seconds_a_frame).__next__)
    progress.start(frames)
    for frame in range(1, frames + 1):
        progress.advance(1, frame)
    progress.close()
    return stream.getvalue()


def test_short_work_shows_nothing():
    assert shown(Terminal(), 0.1, 10) == ""


def test_a_terminal_gets_one_line_that_is_cleared():
    _, first, second, third, blank, end = shown(Terminal(), 2, 4).split("\r")
    assert second == "[############------------] 50%  frame 2  0:00:04 left"
    assert first != second != third
    assert (blank, end) == (" " * len(third), "")


def test_a_log_gets_few_whole_lines():
    text = shown(io.StringIO(), 1, 100)
    assert "\r" not in text
    assert len(text.splitlines()) == 10
