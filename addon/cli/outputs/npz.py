"""Arrays of results as NumPy's .npz."""

import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from ..fields import FORMAT_VERSION

NPZ_EXTRAS = ("object_names", "instancer_names", "format_version")


def write_npz(file: BinaryIO, arrays: Mapping[str, Any], names: Sequence[str]) -> None:
    """Only what repeats is compressed. Measured floats hardly shrink, and take long over it."""
    listed = np.array(names, str)
    extras = dict(zip(NPZ_EXTRAS, (listed, listed, FORMAT_VERSION), strict=True))
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for name, values in {**arrays, **extras}.items():
            array = np.asarray(values)
            repeats = array.dtype.kind != "f" or name == "matrix_world"
            archive.compression = zipfile.ZIP_DEFLATED if repeats else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
