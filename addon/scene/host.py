"""What a batch takes from Blender: threads, a place for compiled code, and a voice."""

import sys
from pathlib import Path

import bpy

from ..core.dispatch import Host
from . import ADDON


def blender_host() -> Host:
    if ADDON.startswith("bl_ext."):
        folder = bpy.utils.extension_path_user(ADDON)
    else:
        folder = bpy.utils.user_resource("DATAFILES", path=ADDON)
    return Host(thread_count(), Path(folder, "kernels"), _notify)


def thread_count() -> int:
    """The number of cores, unless the scene or `--threads` says otherwise."""
    return int(bpy.context.scene.render.threads)


def _notify(message: str) -> None:
    print(f"Ray Pick: {message}", file=sys.stderr, flush=True)
