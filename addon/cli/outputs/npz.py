"""Arrays of results as NumPy's .npz."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..fields import Arrays
from .metadata import FORMAT_VERSION, Metadata

NPZ_EXTRAS: tuple[str, ...] = (
    "object_names",
    "instancer_names",
    "format_version",
    "raypick_settings",
)
NPZ_EXTRAS += ("instances_object", "instances_instancer", "instances_id")
HELD_BYTES = 1 << 27


def write_npz(path: Path, blocks: Iterable[Arrays], about: Metadata) -> None:
    """An archive takes one array after another, so blocks beyond `HELD_BYTES` wait on the disk."""
    with (
        TemporaryFile(dir=path.parent) as spool,
        zipfile.ZipFile(path, "w", compresslevel=1) as zip_,
    ):
        arrays: dict[str, _SpooledArray] = defaultdict(lambda: _SpooledArray(spool))
        size = 0
        for block in blocks:
            for name, values in block.items():
                size += values.nbytes
                arrays[name].append(values, hold=size <= HELD_BYTES)

        def member(name: str, dtype: np.dtype[Any]) -> Any:
            # Measured floats hardly shrink, and take long over it.
            shrinks = about.compress or dtype.kind != "f" or name == "matrix_world"
            zip_.compression = zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
            return zip_.open(f"{name}.npy", "w", force_zip64=True)

        for name in list(arrays):
            with member(name, arrays[name].dtype) as file:
                arrays.pop(name).save(file)
        for name, extra in _extras(about).items():
            with member(name, extra.dtype) as file:
                np.save(file, extra)


def read_npz_settings(path: Path) -> dict[str, Any]:
    with np.load(path) as arrays, arrays.zip.open("hit.npy") as hit:
        npy.read_magic(hit)
        shape = npy.read_array_header_1_0(hit)[0]
        size = {"size": list(shape[::-1])} if len(shape) == 2 else {}
        return json.loads(str(arrays.get("raypick_settings", "{}"))) | size


def _extras(about: Metadata) -> Arrays:
    names = np.array(about.names, str)
    values = [names, names, np.int64(FORMAT_VERSION), json.dumps(about.settings)]
    if "instance_index" in about.settings["fields"]:
        rows = [(*owners, *(ids or ()), *[-1] * 8)[:10] for *owners, ids in about.instances]
        table = np.array(rows, np.int32).reshape(-1, 10)
        values += [table[:, 0], table[:, 1], table[:, 2:]]
    frame = {"frame": np.int64(about.image.frame)} if about.image else {}
    extras = frame | dict(zip(NPZ_EXTRAS, values, strict=False))
    return {name: np.asarray(value) for name, value in extras.items()}


class _SpooledArray:
    def __init__(self, spool: BinaryIO) -> None:
        self._spool, self._count = spool, 0
        self._blocks: list[NDArray[Any] | int] = []  # or where one is in the spool
        self.dtype: np.dtype[Any] = np.dtype(bool)

    def append(self, values: NDArray[Any], hold: bool) -> None:
        self.dtype = np.promote_types(self.dtype, values.dtype) if self._blocks else values.dtype
        self._count += len(values)
        self._shape = (self._count, *values.shape[1:])
        self._blocks.append(values if hold else self._spool.tell())
        if not hold:
            np.save(self._spool, values)

    def save(self, file: BinaryIO) -> None:
        header = {"descr": npy.dtype_to_descr(self.dtype), "fortran_order": False}
        npy.write_array_header_1_0(file, header | {"shape": self._shape})
        for block in self._blocks:
            if isinstance(block, int):
                self._spool.seek(block)
            values = np.load(self._spool) if isinstance(block, int) else block
            file.write(np.ascontiguousarray(values, self.dtype).ravel().view(np.uint8).data)
