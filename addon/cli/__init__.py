"""The command line. Registering it as `blender -c raypick` imports none of it."""

from typing import Any

_handles: list[Any] = []  # Blender takes a command back only by its handle


def register() -> None:
    import bpy

    _handles.append(bpy.utils.register_cli_command("raypick", _run))


def unregister() -> None:
    import bpy

    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())


def _run(argv: list[str]) -> int:
    from .main import main

    return main(argv)
