"""Opening a .blend file, or importing a model into an empty scene."""

from pathlib import Path

import bpy

from .models.importing import IMPORTERS, import_model


def open_scene(
    path: Path, run_scripts: bool, up: str | None = None, fps: float | None = None
) -> None:
    suffix = path.suffix.lower()
    is_blend = suffix.rstrip("0123456789") == ".blend"  # backups too
    if not is_blend and suffix not in IMPORTERS:
        raise ValueError(f"{path}: a scene is one of .blend, {', '.join(IMPORTERS)}")
    path.open("rb").close()  # the system's reason for a failure is clearer than Blender's
    try:
        if is_blend:
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=run_scripts)
        else:
            import_model(path, up, fps)
    except (RuntimeError, ValueError) as error:
        reason = str(error).strip().splitlines()[-1].removeprefix("Error: ")
        raise ValueError(f"cannot read {path}: {reason}") from error


def linked_files() -> list[Path]:
    paths = [bpy.data.filepath, *(bpy.path.abspath(each.filepath) for each in bpy.data.libraries)]
    return [Path(each) for each in paths if each]
