"""The points that were hit as a binary PLY point cloud."""

import json
from collections.abc import Iterable
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scene.materials.color import linear_to_srgb
from ..fields import ATTRIBUTE, Arrays, columns_of
from .metadata import FORMAT_VERSION, Metadata

# The names that readers of point clouds know.
PLY_NAMES = {f"world_{at}": at for at in "xyz"} | {f"normal_{at}": f"n{at}" for at in "xyz"}
COLOUR = ("red", "green", "blue")
_TYPES = {"f8": "double", "f4": "float", "i4": "int", "i1": "char", "u1": "uchar", "b1": "uchar"}


def write_ply(path: Path, blocks: Iterable[Arrays], about: Metadata) -> None:
    """The count comes first, so the points wait on the disk. There must be at least one block."""
    count, ids = 0, set()
    with TemporaryFile(dir=path.parent) as body, path.open("wb") as file:
        for block in blocks:
            hit = block.pop("hit")
            points = _records({field: values[hit] for field, values in block.items()})
            body.write(points.view(np.uint8).data)
            count += len(points)
            ids.update(np.union1d(points["object_index"], points["instancer_index"]).tolist())
        header = [
            "ply",
            "format binary_little_endian 1.0",
            f"comment raypick:format_version {FORMAT_VERSION}",
            *(
                f"comment raypick:object {at} {json.dumps(about.names[at])}"
                for at in sorted(ids - {-1})
            ),
            f"element vertex {count}",
            *(f"property {_TYPES[kind[1:]]} {name}" for name, kind, *_ in points.dtype.descr),
            "end_header\n",
        ]
        file.write("\n".join(header).encode())
        body.seek(0)
        copyfileobj(body, file)


def _records(arrays: Arrays) -> NDArray[Any]:
    columns = columns_of({"location": arrays["location"]} | arrays)
    properties = {PLY_NAMES.get(name) or _as_word(name): columns[name] for name in columns}
    attributes = (values for field, values in arrays.items() if field.startswith(ATTRIBUTE))
    if colours := [values for values in attributes if values.shape[1:] == (4,)]:
        properties.update(zip(COLOUR, _srgb_bytes(colours[0][:, :3]).T, strict=True))
    return np.rec.fromarrays(
        list(properties.values()), [(it, properties[it].dtype) for it in properties]
    )


def _as_word(name: str) -> str:
    """A header is ASCII, parted by spaces."""
    return "_".join(name.replace(":", " ").split()).encode("ascii", "backslashreplace").decode()


def _srgb_bytes(linear: NDArray[np.floating]) -> NDArray[np.uint8]:
    encoded = linear_to_srgb(np.nan_to_num(linear).clip(0, 1))
    return np.rint(255 * encoded).astype(np.uint8)
