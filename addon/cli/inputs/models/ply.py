"""Every face of a PLY file, at the precision that it has there."""

import re
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh
from numpy.typing import NDArray

from .meshes import local_origin, replace_mesh

INDEX_LISTS = ("vertex_indices", "vertex_index")
COLOUR, UV, NORMAL = ("red", "green", "blue", "alpha"), ("s", "t"), ("nx", "ny", "nz")


def count_faces(data: bytes) -> int:
    match = re.search(rb"\nelement\s+face\s+(\d+)", data[: data.find(b"end_header")])
    return int(match[1]) if match else 0


def import_exactly(data: bytes, name: str) -> NDArray[np.float64]:
    vertices, faces = _read(data)
    if faces.dtype == object:  # a face with too few corners keeps its number, and has no area
        faces = [each if len(each) > 2 else np.resize(each, 3) for each in faces]
        corners, sizes = np.concatenate(faces), np.array(list(map(len, faces)))
    else:
        corners, sizes = faces.ravel(), np.full(len(faces), 3)
    if corners.min() < 0 or corners.max() >= len(vertices):
        raise ValueError(f"a face has a vertex beyond the file's {len(vertices):,}")
    positions = _stack(vertices, "xyz")
    origin = local_origin(positions)
    mesh, sources = replace_mesh(positions - origin, corners, sizes)
    _add_attributes(mesh, vertices[sources], vertices[corners])
    return origin


def _read(data: bytes) -> tuple[NDArray[Any], Any]:
    try:
        from plyfile import PlyData, PlyParseError
    except ImportError:
        raise RuntimeError(
            "Blender's importer loses its precision or some faces, and plyfile, which the "
            "released zips have, is not installed"
        ) from None

    # plyfile is quick only on a file, and refuses a comment that is not ASCII.
    end, copy = data.find(b"end_header"), Path(bpy.app.tempdir, "model.ply")
    with copy.open("wb") as file:
        file.write(re.sub(rb"(?m)^(comment|obj_info).*\n", b"", data[:end]))
        file.write(memoryview(data)[end:])
    try:
        try:
            ply = PlyData.read(str(copy), known_list_len={"face": dict.fromkeys(INDEX_LISTS, 3)})
        except PlyParseError:  # not triangles alone
            ply = PlyData.read(str(copy))
    except PlyParseError as error:
        raise ValueError(str(error)) from None
    faces = ply["face"].data
    return ply["vertex"].data, faces[INDEX_LISTS[INDEX_LISTS[0] not in faces.dtype.names]]


def _add_attributes(mesh: Mesh, vertices: NDArray[Any], corners: NDArray[Any]) -> None:
    """Under the names that Blender's importer gives them."""
    names = vertices.dtype.names or ()
    if set(COLOUR[:3]) <= set(names):
        colours, kind = np.ones((len(vertices), 4), np.float32), vertices.dtype["red"]
        given = _stack(vertices, COLOUR[: 3 + ("alpha" in names)])
        colours[:, : given.shape[1]] = given / (1 if kind.kind == "f" else np.iinfo(kind).max)
        layer = mesh.attributes.new("Col", "FLOAT_COLOR", "POINT")
        layer.data.foreach_set("color_srgb", colours.ravel())
    if set(UV) <= set(names):
        mesh.uv_layers.new().uv.foreach_set("vector", _stack(corners, UV).astype("f4").ravel())
    if set(NORMAL) <= set(names):
        mesh.shade_smooth()
        mesh.normals_split_custom_set_from_vertices(_stack(vertices, NORMAL).astype(np.float32))
    for name in names:
        if name not in (*"xyz", *COLOUR, *UV, *NORMAL) and vertices.dtype[name].kind != "O":
            layer = mesh.attributes.new(name, "FLOAT", "POINT")
            layer.data.foreach_set("value", vertices[name].astype(np.float32))


def _stack(records: NDArray[Any], names: Any) -> NDArray[np.float64]:
    return np.stack([records[name] for name in names], axis=1, dtype=np.float64)
