"""Opening a .blend file, or importing a model into an empty scene."""

from pathlib import Path

import bpy

from ...scene.snapshot.prototypes import NO_SURFACE

IMPORTERS = {
    ".obj": ("wm", "obj_import"),
    ".ply": ("wm", "ply_import"),
    ".stl": ("wm", "stl_import"),
    ".fbx": ("wm", "fbx_import"),
    **dict.fromkeys((".gltf", ".glb"), ("import_scene", "gltf")),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), ("wm", "usd_import")),
}


def open_scene(path: Path, run_scripts: bool) -> None:
    suffix = path.suffix.lower()
    is_blend = suffix.rstrip("0123456789") == ".blend"  # backups too
    if not is_blend and suffix not in IMPORTERS:
        raise ValueError(f"{path}: a scene is one of .blend, {', '.join(IMPORTERS)}")
    path.open("rb").close()  # the system's reason for a failure is clearer than Blender's
    try:
        if is_blend:
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=run_scripts)
        else:
            _import(path, *IMPORTERS[suffix])
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1].removeprefix("Error: ")
        raise ValueError(f"cannot read {path}: {reason}") from error


def linked_files() -> list[Path]:
    paths = [bpy.data.filepath, *(bpy.path.abspath(each.filepath) for each in bpy.data.libraries)]
    return [Path(each) for each in paths]


def _import(path: Path, group: str, operator: str) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    operators = getattr(bpy.ops, group)
    if operator not in dir(operators):  # Debian builds without USD, and glTF can be switched off
        raise RuntimeError(f"this Blender has no importer for {path.suffix}")
    outcome = getattr(operators, operator)(filepath=str(path.absolute()))
    scene = bpy.context.scene
    if "FINISHED" not in outcome or not any(map(_has_content, scene.objects)):
        raise RuntimeError("Blender's importer found no surface in it")
    cameras = [each for each in scene.objects if each.type == "CAMERA"]
    if len(cameras) == 1:
        scene.camera = cameras[0]


def _has_content(imported: bpy.types.Object) -> bool:
    if imported.type == "MESH":
        return bool(imported.data.polygons or imported.modifiers)
    return imported.type not in NO_SURFACE or imported.is_instancer
