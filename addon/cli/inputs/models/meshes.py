"""Meshes that keep a file's precision and every one of its faces."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

FAR = 1000  # nearer the origin, float32 is within 0.03 mm of a coordinate in metres


def local_origin(positions: NDArray[np.floating]) -> NDArray[np.float64]:
    """The middle of points that lie far away for their spread, and otherwise zero.

    It becomes an object's location, so float32 must hold it exactly. Rays are float64, so they
    then meet the mesh where the file has it.
    """
    sample = positions[:: len(positions) // 10_000 + 1]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample):
        middle = np.median(sample, axis=0)
        if abs(middle).max() > max(FAR, 4 * np.median(abs(sample - middle).max(axis=1))):
            return middle.round().astype(np.float32).astype(np.float64)
    return np.zeros(3)


def replace_mesh(
    positions: NDArray[Any], corners: NDArray[np.integer], sizes: NDArray[np.integer]
) -> tuple[Mesh, NDArray[np.integer]]:
    """Give the one imported object these faces. Also tells where each vertex came from.

    No face of a valid mesh has a vertex twice, so such a corner gets a copy of it.
    """
    corners, faces = corners.astype(np.int32), np.arange(len(sizes), dtype=np.int64).repeat(sizes)
    keys = faces * len(positions) + corners
    order = keys.argsort(kind="stable")
    repeated = order[1:][np.diff(keys[order]) == 0]
    sources = np.concatenate([np.arange(len(positions)), corners[repeated]])
    corners[repeated] = np.arange(len(positions), len(sources))

    [owner] = bpy.context.scene.objects
    mesh = owner.data
    mesh.clear_geometry()
    mesh.vertices.add(len(sources))
    mesh.loops.add(len(corners))
    mesh.polygons.add(len(sizes))
    mesh.attributes["position"].data.foreach_set("vector", positions[sources].astype("f4").ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", corners)
    mesh.polygons.foreach_set("loop_start", (sizes.cumsum() - sizes).astype(np.int32))
    mesh.update(calc_edges=True)
    mesh.shade_flat()
    return mesh, sources
