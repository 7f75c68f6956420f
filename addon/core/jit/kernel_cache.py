"""Compiling the kernels, and keeping their machine code between runs.

Numba's own cache writes beside the source, misses changes to functions in other files and trusts
what it reads. Here each kernel is one file with a checksum, in a folder named for all that went
into it.
"""

import hashlib
import inspect
import pickle
import shutil
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from .. import elementwise, pipeline, query, rays, triangle
from . import second_process
from .inlining import compile_kernel, inline
from .signatures import types_of

SOURCES = Path(__file__).parents[1]  # all of core: a kernel may inline any part of it
KEPT_FOLDERS = 4  # several Blenders, or the machines of a farm, may share one cache
CHECKSUM_SIZE = hashlib.sha256().digest_size


def _share_with_kernels() -> None:
    """The kernels run the very functions that the NumPy searches do."""
    for module in (elementwise, triangle, pipeline, query):
        for _, function in inspect.getmembers(module, inspect.isfunction):
            has_lanes_version = function.__name__ in ("any_of", "collapsed", "select", "sqrt")
            if function.__module__ == module.__name__ and not has_lanes_version:
                inline(function)
    inline(rays.cast_ray)


_share_with_kernels()


class Kernel:
    """A function that releases the GIL, and that Python can `run` once it is loaded or compiled.

    `run` takes its arguments on trust: they must be exactly as its annotations say, or as
    a signature that is given in their place.
    """

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...] = ()) -> None:
        self.module, self.name = function.__module__, function.__name__
        self._function = function
        self._signature = signature
        self.ready = False

    def _accept(self, compiled: CompileResult) -> None:
        self._compiled, self.run, self.ready = compiled, compiled.entry_point, True

    def load(self, folder: Path) -> None:
        """Stay unready if the file is missing or damaged."""
        with suppress(OSError), global_compiler_lock:
            content = (folder / self.name).read_bytes()
            checksum, code = content[:CHECKSUM_SIZE], content[CHECKSUM_SIZE:]
            if checksum == hashlib.sha256(code).digest():
                context = cpu_target.target_context
                self._accept(CompileResult._rebuild(context, *pickle.loads(code)))

    def compile(self, folder: Path) -> None:
        """A folder that cannot be written only means compiling again next time."""
        # Machine code is linked by name, and an older version may be loaded in the same process.
        self._function.__qualname__ = f"{self.name}_{folder.name}"
        self._accept(compile_kernel(self._function, self._signature or types_of(self._function)))
        code = serialize.dumps(self._compiled._reduce())
        draft = folder / f"{self.name}.{uuid.uuid4().hex}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(folder / self.name)
            finally:
                draft.unlink(missing_ok=True)


def prepare(
    kernels: Sequence[Kernel], cache_folder: Path, report: Callable[[str], None],
    optional: Sequence[Kernel] = (),
) -> None:  # fmt: skip
    """Load each kernel from the cache, or else compile and save it. Optional ones only load."""
    if all(each.ready for each in kernels or optional):
        return
    folder = cache_folder / f"kernels-{_fingerprint()}"
    rtsys.initialize(cpu_target.target_context)  # all of Numba that loaded code may call
    for each in (*kernels, *optional):
        if not each.ready:
            each.load(folder)
    if missing := [each for each in kernels if not each.ready]:
        report("Compiling the search for large batches. This takes some seconds, and only once.")
        # The two processes work towards each other, and the last kernel is the largest.
        others = [(each.module, each.name) for each in missing[:-1]]
        with second_process.compiling(others, cache_folder) if others else nullcontext():
            for each in reversed(missing):
                each.load(folder)
                if not each.ready:
                    each.compile(folder)
        _prune(cache_folder)


def _prune(cache_folder: Path) -> None:
    with suppress(OSError):
        folders = sorted(cache_folder.glob("kernels-*"), key=lambda each: each.stat().st_mtime)
        for folder in folders[:-KEPT_FOLDERS]:
            shutil.rmtree(folder)


def _fingerprint() -> str:
    sources = sorted(SOURCES.rglob("*.py"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = (__package__, numba.__version__, sys.version, processor, config.BOUNDSCHECK)
    content = b"".join(path.read_bytes() for path in sources) + repr(settings).encode()
    return hashlib.sha256(content).hexdigest()[:20]
