"""The last click. It survives undo, and is not saved in the user's file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from bpy.types import Context, Operator

from ..operators.shared import PICK_ERRORS, Pixel, viewport_picker
from .activity import redraw_viewports

if TYPE_CHECKING:
    from ...results.explanation import Explanation


@dataclass(frozen=True)
class LastPick:
    current: ClassVar["LastPick | None"] = None

    explanation: "Explanation"
    fields: dict[str, Any] | None  # of the hit, read while its scene was current
    scene_uid: int

    @classmethod
    def make(
        cls, operator: Operator, context: Context, pixel: Pixel, skip: int
    ) -> "LastPick | None":
        """None means that the operator has reported why it cannot pick."""
        try:
            explanation = viewport_picker(context).explain(pixel, skip=skip)
        except PICK_ERRORS as error:
            operator.report({"ERROR"}, str(error))
            return None
        fields = explanation.hit.as_dict() if explanation.hit else None
        cls.current = cls(explanation, fields, context.scene.session_uid)
        redraw_viewports()
        return cls.current

    @classmethod
    def in_scene(cls, context: Context) -> "LastPick | None":
        last = cls.current
        return last if last and last.scene_uid == context.scene.session_uid else None
