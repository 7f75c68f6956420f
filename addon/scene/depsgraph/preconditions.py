"""The moments at which Blender would crash or hang if a pick went ahead."""

import sys
import threading
from types import FrameType

import bpy

MAIN_THREAD = threading.main_thread().ident


def require_main_thread() -> None:
    if threading.get_ident() != MAIN_THREAD:
        raise RuntimeError(
            "picking works only on Blender's main thread, which rules out other threads, "
            "drivers and the handlers of a render started from a window"
        )


def require_no_driver() -> None:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_filename == "<bpy driver>":
            raise RuntimeError("a driver cannot pick, because the scene is only half evaluated")
        frame = frame.f_back


def is_data_writable() -> bool:
    scene = bpy.context.scene
    try:
        scene.tag = scene.tag
    except AttributeError:
        return False
    return True


def require_writable_data() -> None:
    if not is_data_writable():
        raise RuntimeError(
            "this pick needs short-lived objects, which Blender forbids while it draws the "
            "interface; pick from a timer or an operator"
        )


def require_support(works: bool) -> None:
    """For what evaluating apart from the user's scene needs and Blender does not promise."""
    if not works:
        raise RuntimeError(
            f"Ray Pick cannot evaluate render geometry or hidden objects in Blender "
            f"{bpy.app.version_string}; update it, or pass render=False"
        )


def require_free_renderer() -> None:
    if bpy.app.is_job_running("RENDER"):
        raise RuntimeError("render geometry cannot be read during a render; pass render=False")
    if _is_drawing_a_region():
        raise RuntimeError(
            "render geometry cannot be read in a draw callback; use a timer, or pass render=False"
        )


def _is_drawing_a_region() -> bool:
    """Between redraws, the GPU's viewport is the whole window."""
    region, window = bpy.context.region, bpy.context.window
    if bpy.app.background or region is None:
        return False
    import gpu

    size = region.width, region.height
    return bool(gpu.state.viewport_get()[2:] == size != (window.width, window.height))
