"""The program: reads the options, runs a command, and turns whatever stops it into one line."""

import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..scene.depsgraph.other_threads import other_threads
from .grammar import parse_options
from .options import Options
from .outputs.atomic_files import Outputs
from .outputs.writer_thread import WriterThread
from .terminal.console import STDOUT, diverted, say
from .terminal.progress import Progress
from .terminal.signals import end_process, stopping_on_signals

if TYPE_CHECKING:
    from .table.read import Table

FAILED, MISUSED, READER_LEFT = 1, 2, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run `raypick` with these arguments and give its exit status.

    With none, it is the whole process: it takes the process's arguments, and may end it.
    """
    status = _status_of(sys.argv[1:] if argv is None else argv)
    if argv is None and "bpy" in sys.modules:
        # Left to shut down, the 4.5 module hangs after a Python driver and prints to stdout.
        end_process(status)
    return status


def _status_of(argv: Sequence[str]) -> int:
    try:
        options = parse_options(argv)
    except ValueError as error:
        say(f"error: {error}")
        return MISUSED
    except SystemExit:  # after --help or --version
        sys.stdout.flush()
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"warning: {message}")
            _run(options)
    except BrokenPipeError:
        return READER_LEFT
    except (ValueError, TypeError, RuntimeError, ReferenceError, OSError, MemoryError) as error:
        if options.verbose:
            traceback.print_exc()
        say(f"error: {_describe(error)}")
        return FAILED
    return 0


def _run(options: Options) -> None:
    progress = Progress(None if options.quiet else sys.stderr)
    with diverted(STDOUT, options.verbose) as standard_output:
        outputs, writer = Outputs(standard_output), WriterThread()

        def clean_up() -> None:
            # Windows removes no file that is open, so its writer must give it up first.
            writer.cancel(seconds=5 if outputs.unfinished else 0)
            outputs.discard_unfinished()

        writing = other_threads(writer.wait_until_idle)
        with stopping_on_signals(clean_up), closing(progress), writing, writer:
            # The table comes first, so that a mistake in it does not wait for a scene to load.
            table = _read_table(options, outputs) if options.at or options.table else None

            from .commands import image, points, visible
            from .job import Job

            job = Job(options, outputs, writer, progress)
            if table is not None:
                points.run(job, table)
            else:
                (image if options.command == "image" else visible).run(job)
        job.explain_misses()


def _read_table(options: Options, outputs: Outputs) -> "Table":
    from ..camera_files.errors import located
    from .table.read import PIXELS, RAYS, read_table

    if options.at:
        return read_table(io.BytesIO("\n".join(["x,y", *options.at]).encode()), PIXELS)
    kind = PIXELS if options.command == "pick" else RAYS
    decimal = {"point": ".", "comma": ","}.get(options.decimal)
    is_piped = options.table == "-"
    with os.fdopen(os.dup(0), "rb") if is_piped else Path(options.table).open("rb") as file:
        outputs.protect([0 if is_piped else Path(options.table)])
        with located("standard input" if is_piped else options.table):
            return read_table(file, kind, encoding=options.encoding, decimal=decimal)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; ask for fewer rows, pixels or --fields"
    if isinstance(error, OSError) and error.filename:
        return f"cannot read {error.filename}: {error.strerror}"
    return str(error)
