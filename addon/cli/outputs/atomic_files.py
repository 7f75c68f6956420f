"""Result files, each written whole or not at all, and none over an input."""

import errno
import hashlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

_UNFINISHED = ".unfinished-"


class Outputs:
    def __init__(self, standard_output: BinaryIO) -> None:
        self._standard_output = standard_output
        self._inputs: set[object] = set()
        self._leftovers: dict[Path, list[Path]] = {}  # by folder, which is listed only once
        self.unfinished: set[Path] = set()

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

    @contextmanager
    def path(self, destination: Path) -> Iterator[Path]:
        """A name to write under. The destination gets the file once all of it is on the disk."""
        self.check(destination)
        with _writing(destination):
            if _is_stream(destination):
                with TemporaryDirectory() as folder:
                    yield (whole := Path(folder, destination.name))
                    with whole.open("rb") as source, destination.open("wb") as stream:
                        shutil.copyfileobj(source, stream)
            else:
                with self._replacing(destination.resolve()) as unfinished:
                    yield unfinished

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
        for unfinished in list(self.unfinished):
            _discard(unfinished)

    def clear_leftovers(self, finished: Path) -> None:
        """Remove what runs that were killed left of this file. Other files may be in work."""
        target = finished.resolve()
        if target.parent not in self._leftovers:
            self._leftovers[target.parent] = list(target.parent.glob(f"{_UNFINISHED}*-*"))
        start = f"{_UNFINISHED}{_tag(target)}-"
        for each in self._leftovers[target.parent]:
            if each.name.startswith(start):
                _discard(each)

    @contextmanager
    def _replacing(self, target: Path) -> Iterator[Path]:
        name = f"{_UNFINISHED}{_tag(target)}-{secrets.token_hex(4)}{target.suffix}"
        before, unfinished = _version(target), target.with_name(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        self.unfinished.add(unfinished)
        try:
            unfinished.touch()
            yield unfinished
            with unfinished.open("r+b") as file:
                os.fsync(file.fileno())
                if sys.platform == "linux":
                    # The next file reuses this one's page cache, which is far quicker than taking
                    # new memory, and a long job does not push everything else out.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if target.exists():
                unfinished.chmod(target.stat().st_mode & 0o777)
            unfinished.replace(target)
            self.clear_leftovers(target)
        except OSError:
            # Another process that finished the same file first has taken ours for a leftover.
            if unfinished.exists() or _version(target) == before:
                raise
        finally:
            _discard(unfinished)
            self.unfinished.remove(unfinished)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _tag(target: Path) -> str:
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _discard(unfinished: Path) -> None:
    for path in (unfinished, Path(f"{unfinished}@")):  # Blender saves under that name first
        with suppress(OSError):
            path.unlink()


def _identity(file: Path | int) -> object:
    status = os.fstat(file) if isinstance(file, int) else file.stat()
    if status.st_ino:
        return status.st_dev, status.st_ino
    # WebDAV and some other drives do not number their files.
    return file if isinstance(file, int) else file.resolve()


@contextmanager
def _writing(name: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and isinstance(name, str):
            raise BrokenPipeError from error  # as Windows reports it
        raise OSError(f"cannot write {name}: {error.strerror or error}") from error
