"""Blender's importers, and a second reading where they lose precision or faces."""

import math
from pathlib import Path

import bpy
import numpy as np

from ....scene.depsgraph.view_layer import NO_SURFACE
from ....scene.snapshot.mesh import read_positions
from . import gltf, obj, ply, stl
from .formats import GLTF, USUAL_UP
from .gltf_positions import restore_positions
from .meshes import local_origin

IMPORTERS = {
    ".obj": ("wm", "obj_import"),
    ".ply": ("wm", "ply_import"),
    ".stl": ("wm", "stl_import"),
    ".fbx": ("wm", "fbx_import"),
    **dict.fromkeys(GLTF, ("import_scene", "gltf")),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), ("wm", "usd_import")),
}
MESH_FORMATS = {".obj": obj, ".ply": ply, ".stl": stl}


def import_model(path: Path, up: str | None, fps: float | None) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, suffix = bpy.context.scene, path.suffix.lower()
    fps = fps or scene.render.fps
    scene.render.fps = math.ceil(fps)  # the glTF importer misreads a rate that is not whole
    group, operator = IMPORTERS[suffix]
    operators = getattr(bpy.ops, group)
    if operator not in dir(operators):  # Debian builds without USD, and glTF can be switched off
        raise RuntimeError(f"this Blender has no importer for {path.suffix}")
    finished = "FINISHED" in getattr(operators, operator)(filepath=str(path.absolute()))
    if finished and suffix in MESH_FORMATS:
        _place_meshes(_restore_meshes(path), up or USUAL_UP[suffix])
    if finished and suffix in GLTF:
        bpy.context.view_layer.update()
        restore_positions(path)
        gltf.set_frame_rate(fps)
        gltf.play_animations()
        if up == "Z":
            gltf.turn_back()
    if not finished or not any(map(_has_content, scene.objects)):
        raise RuntimeError("Blender's importer found no surface in it")
    cameras = [each for each in scene.objects if each.type == "CAMERA"]
    if len(cameras) == 1:
        scene.camera = cameras[0]


def _restore_meshes(path: Path) -> list[float]:
    """Gives the point of the file that the meshes' coordinates are now measured from.

    The importers round to float32, and drop faces that are collapsed or repeated.
    """
    reader, data, meshes = MESH_FORMATS[path.suffix.lower()], path.read_bytes(), bpy.data.meshes
    positions = [read_positions(each) for each in meshes if each.vertices]
    is_far = positions and local_origin(np.concatenate(positions)).any()
    count = reader.count_faces(data)
    if not count or (count == sum(len(each.polygons) for each in meshes) and not is_far):
        return [0.0, 0.0, 0.0]
    return reader.import_exactly(data, path.name).tolist()


def _place_meshes(origin: list[float], up: str) -> None:
    x, y, z = origin
    for each in bpy.context.scene.objects:
        each.location = (x, -z, y) if up == "Y" else origin
        each.rotation_euler = (math.pi / 2 if up == "Y" else 0, 0, 0)


def _has_content(imported: bpy.types.Object) -> bool:
    if imported.type == "MESH":
        return bool(imported.data.polygons or imported.modifiers)
    return imported.type not in NO_SURFACE or imported.is_instancer
