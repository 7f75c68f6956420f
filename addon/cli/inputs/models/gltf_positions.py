"""Survey coordinates in glTF, where a far node's translation has more digits than Blender keeps."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from .meshes import FAR

Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
ROUNDING = 1e-6  # of a position that went through a few float32 matrices


def restore_positions(path: Path) -> None:
    """An object's matrix is float32, so what it rounds off goes into the vertices."""
    far = [
        each
        for each in bpy.data.objects
        if each.type == "MESH" and each.matrix_world.translation.length > FAR
    ]
    if not far:
        return
    nodes = list(_mesh_nodes(_read_json(path)))
    names = np.array([name for name, _ in nodes])
    places = np.array([place for _, place in nodes]) @ Y_UP_TO_Z_UP.T
    for each in far:
        matrix = np.array(each.matrix_world)
        offsets = places - matrix[:3, 3]
        near = np.linalg.norm(offsets, axis=1) < ROUNDING * np.linalg.norm(matrix[:3, 3])
        named = near & (names == each.name)
        offsets = offsets[named if named.any() else near]
        # The importer does not say which node an object came from, so all that fit must agree.
        if len(offsets) and (offsets == offsets[0]).all() and offsets.any():
            if each.data.users > 1:
                each.data = each.data.copy()
            shift = np.linalg.pinv(matrix[:3, :3]) @ offsets[0]
            each.data.transform(Matrix.Translation(shift), shape_keys=True)


def _read_json(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(20)
        if start.startswith(b"glTF"):
            return json.loads(file.read(int.from_bytes(start[12:16], "little")))
        return json.loads(start + file.read())


def _mesh_nodes(gltf: Any) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Each one's name and place in the world."""
    nodes = gltf["nodes"]
    children = {child for node in nodes for child in node.get("children", ())}
    pending = [(node, np.eye(4)) for index, node in enumerate(nodes) if index not in children]
    while pending:
        node, parent = pending.pop()
        matrix = parent @ _local_matrix(node)
        pending += [(nodes[child], matrix) for child in node.get("children", ())]
        if "mesh" in node:
            yield node.get("name", ""), matrix[:3, 3]


def _local_matrix(node: Any) -> NDArray[np.float64]:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    *axis, w = (turn := np.array(node.get("rotation", (0, 0, 0, 1)))) / np.linalg.norm(turn)
    cross, matrix = np.cross(np.eye(3), axis), np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
