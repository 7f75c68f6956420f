"""The last click. It survives undo, and is not saved in the user's file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from bpy.types import Context

from ..operators.shared import Pixel
from .activity import redraw_viewports

if TYPE_CHECKING:
    from ...results.explanation import Explanation
    from ..targeting.click import Aim


@dataclass(frozen=True)
class LastPick:
    current: ClassVar["LastPick | None"] = None

    explanation: "Explanation"
    scene_uid: int
    # These are read while the hit's scene is current.
    fields: dict[str, Any] | None = None
    identity: Sequence[tuple[str, str]] = ()
    source_uid: int | None = None  # of the object that an instance shows

    @classmethod
    def keep(cls, context: Context, aim: "Aim", pixel: Pixel, element: str) -> None:
        from ..targeting.source import source_of

        explanation, scene = aim.picker.explain(pixel, skip=aim.skip), context.scene.session_uid
        if hit := aim.hit:
            source_uid = (source := source_of(hit)) and source.session_uid
            cls.current = cls(explanation, scene, hit.as_dict(), aim.identity(element), source_uid)
        else:
            cls.current = cls(replace(explanation, hit=None, local=None), scene)
        redraw_viewports()

    @classmethod
    def in_scene(cls, context: Context) -> "LastPick | None":
        last = cls.current
        return last if last and last.scene_uid == context.scene.session_uid else None
