"""The last click, kept as plain numbers."""

import json
from typing import TYPE_CHECKING, Any, TypeAlias

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Operator

from ..draw.readout import rows_of
from ..operators.shared import REFUSALS, Pixel, viewport_picker
from .session import redraw_viewports

if TYPE_CHECKING:
    from ...results.explanation import Explanation

Record: TypeAlias = dict[str, Any]


def record_of(explanation: "Explanation") -> Record:
    rays = {"view": explanation.view, "world": explanation.world, "local": explanation.local}
    record: Record = {
        "pixel": tuple(explanation.pixel),
        "ndc": tuple(explanation.ndc),
        "rays": {space: ray._asdict() for space, ray in rays.items() if ray is not None},
        "hit": None,
    }
    if hit := explanation.hit:
        record |= {
            "hit": hit.as_dict(),
            "rows": rows_of(hit),
            "no_face_reason": hit.no_face_reason,
            "corners": [tuple(corner) for corner in hit.triangle_corners],
        }
    return record


def pick(operator: Operator, context: Context, pixel: Pixel, skip: int) -> "Explanation | None":
    """Make this the last pick. None means that the operator has reported why it cannot."""
    try:
        explanation = viewport_picker(context).explain(pixel, skip=skip)
    except REFUSALS as error:
        operator.report({"ERROR"}, str(error))
        return None
    # On the window manager it survives undo, and is not saved in the user's file.
    record = record_of(explanation) | {"scene": context.scene.session_uid}
    context.window_manager.raypick_last_pick = json.dumps(record)
    redraw_viewports()
    return explanation


def recall(context: Context) -> Record:
    """Empty before the first click in this scene."""
    record: Record = json.loads(context.window_manager.raypick_last_pick or "{}")
    return record if record.get("scene") == context.scene.session_uid else {}


def register() -> None:
    bpy.types.WindowManager.raypick_last_pick = StringProperty(options={"HIDDEN"})


def unregister() -> None:
    bpy.context.window_manager.property_unset("raypick_last_pick")
    del bpy.types.WindowManager.raypick_last_pick
