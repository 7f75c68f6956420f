"""Result files: which frames go in which, each written whole or not at all, none over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..inputs.frames import frame_path, is_per_frame


class OutputFile(NamedTuple):
    path: Path | None  # None for standard output
    frames: Sequence[int]


class Outputs:
    def __init__(self, standard_output: BinaryIO) -> None:
        self._standard_output = standard_output
        self._inputs: set[tuple[int, int]] = set()
        self._unfinished: Path | None = None

    def protect(self, inputs: Iterable[Path | int]) -> None:
        """From paths or file descriptors."""
        for each in inputs:
            with suppress(OSError):  # a library can be missing
                self._inputs.add(_identity(each))

    def check(self, path: Path) -> None:
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if path.exists() and _identity(path) in self._inputs:
            raise ValueError(f"{path} is an input, and is never written over; choose another name")

    def plan(
        self, pattern: Path | None, frames: Sequence[int], skip_existing: bool
    ) -> list[OutputFile]:
        """Everything is checked before any work starts."""
        if pattern is None:
            return [OutputFile(None, frames)]
        paths = [(pattern, frames)]
        if is_per_frame(pattern):
            paths = [(frame_path(pattern, frame), [frame]) for frame in frames]
        for path, _ in paths:
            self.check(path)
        return [OutputFile(*each) for each in paths if not (skip_existing and each[0].exists())]

    @contextmanager
    def path(self, destination: Path) -> Iterator[Path]:
        """A hidden name beside the destination, which it takes once all of it is on the disk."""
        self.check(destination)
        target = destination.resolve()
        self._unfinished = target.with_name(f".unfinished-{secrets.token_hex(6)}{target.suffix}")
        try:
            with _writing(destination):
                target.parent.mkdir(parents=True, exist_ok=True)
                self._unfinished.touch()
                yield self._unfinished
                with self._unfinished.open("r+b") as file:
                    os.fsync(file.fileno())
                if target.exists():
                    self._unfinished.chmod(target.stat().st_mode & 0o777)
                self._unfinished.replace(target)
        finally:
            self.discard_unfinished()

    @contextmanager
    def file(self, destination: Path | None) -> Iterator[BinaryIO]:
        if destination is None:
            with _writing("standard output"):
                yield self._standard_output
                self._standard_output.flush()
        else:
            with self.path(destination) as path, path.open("wb") as file:
                yield file

    def discard_unfinished(self) -> None:
        if unfinished := self._unfinished:
            # Blender saves under a name that ends in @ first.
            for path in (unfinished, Path(f"{unfinished}@")):
                with suppress(OSError):
                    path.unlink()


def _identity(file: Path | int) -> tuple[int, int]:
    status = os.fstat(file) if isinstance(file, int) else file.stat()
    return status.st_dev, status.st_ino


@contextmanager
def _writing(name: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"cannot write {name}: {error.strerror or error}") from error
