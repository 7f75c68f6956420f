"""Compiling some kernels in a second process, since one process compiles on only one core.

The two share nothing but the cache, so whatever this one fails to finish is compiled as usual.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from types import ModuleType

LIBRARIES = ("numba", "llvmlite", "numpy")  # which Blender may keep where only it looks


@contextmanager
def compiling(names: Sequence[tuple[str, str]], cache_folder: Path) -> Iterator[None]:
    """Have these kernels, each a module and a name in it, compiled until the block ends."""
    job = json.dumps([__package__, names, str(cache_folder)])
    folders = (str(Path(*import_module(name).__path__).parent) for name in LIBRARIES)
    with ExitStack() as stack:
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable or "", "-P", __file__, job],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
        yield


def _main(package: str, names: list[tuple[str, str]], cache_folder: str) -> None:
    # Kernels must be saved under the name that Blender gave the add-on, which it alone can import.
    for name in accumulate(package.split(".")[:-2], "{}.{}".format):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(Path(__file__).parents[2])]
    prepare = import_module(f"{package}.kernel_cache").prepare
    for module, name in names:
        prepare([getattr(import_module(module), name)], Path(cache_folder), print)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
