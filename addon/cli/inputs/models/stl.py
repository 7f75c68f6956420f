"""Every triangle of an STL file, at the precision that it has there."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .meshes import local_origin, replace_mesh

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def count_faces(data: bytes) -> int:
    return _binary_count(data) or data.count(b"vertex") // 3


def import_exactly(data: bytes, name: str) -> NDArray[np.float64]:
    if count := _binary_count(data):
        facets: NDArray[Any] = np.frombuffer(data, FACET, count, HEADER_BYTES)
        points = facets["corners"].reshape(-1, 3)
    else:
        points = np.loadtxt(re.findall(rb"\n\s*vertex\s([^\n]*)", data), ndmin=2)
    as_bytes = (points + 0.0).view(f"V{3 * points.itemsize}").ravel()  # -0.0 becomes 0.0
    _, first, corners = np.unique(as_bytes, return_index=True, return_inverse=True)
    origin, count = local_origin(points), len(points) // 3
    replace_mesh(points[first] - origin, corners[: 3 * count], np.full(count, 3))
    return origin


def _binary_count(data: bytes) -> int:
    """0 for text. A binary file may begin with "solid" too, so its size tells."""
    count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    return count if len(data) == HEADER_BYTES + count * FACET.itemsize else 0
