"""The last step of a click or a drag."""

from bpy.types import Context

from ...selection import select_targets
from ...selection.request import Request
from ...selection.targets import Targets
from .. import tool
from ..state.pending import PendingPicks
from ..state.tint import Tint


def finish(
    context: Context, targets: Targets, mode: str, element: str, is_click: bool, by_mouse: bool
) -> set[str]:
    """A script reads the selection from the mesh at once. An artist needs it there only at Tab."""
    request = Request(mode, element, is_click, ignores_select_all=True, is_deferred=by_mouse)
    changed = select_targets(targets, request)
    if context.mode == "OBJECT":
        if by_mouse:
            PendingPicks.watch()
        if tool.is_active(context):
            Tint.watch().refresh_soon()
    # Blender pushes an undo step for FINISHED alone.
    return {"FINISHED"} if changed else {"CANCELLED"}
