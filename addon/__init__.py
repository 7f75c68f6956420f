"""Ray Pick: which face is under this pixel?"""

import atexit
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .camera_files import read_cameras
    from .core.cameras.view import View
    from .picker import Picker
    from .results.explanation import Explanation
    from .results.hit import Hit
    from .results.hits import Hits
    from .selection import select

__version__ = "1.2.1"
__all__ = [
    "Explanation",
    "Hit",
    "Hits",
    "Picker",
    "View",
    "read_cameras",
    "register",
    "select",
    "unregister",
]

# Imported on first use, so that enabling the add-on does not wait for NumPy.
_HOMES = {
    "Explanation": ".results.explanation",
    "Hit": ".results.hit",
    "Hits": ".results.hits",
    "Picker": ".picker",
    "View": ".core.cameras.view",
    "read_cameras": ".camera_files",
    "select": ".selection",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def register() -> None:
    import bpy

    from . import cli, ui

    ui.register()
    cli.register()
    if not bpy.app.binary_path:  # the bpy module crashes at exit while classes are registered
        atexit.register(unregister)


def unregister() -> None:
    from . import cli, ui

    atexit.unregister(unregister)
    cli.unregister()
    ui.unregister()
    if cache := sys.modules.get(f"{__name__}.scene.cache.scene_cache"):
        cache.SCENE_CACHE.close()
