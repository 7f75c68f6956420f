"""One pick, from a click or a script."""

from typing import TYPE_CHECKING

from bpy.props import FloatVectorProperty, IntProperty
from bpy.types import Context, Event, Operator

from .. import tool
from ..draw.readout import sentence_of
from ..state.hover import aim_of
from ..state.last_pick import LastPick
from .shared import mode_property

if TYPE_CHECKING:
    from ...results.hit import Hit


def _why_no_face_is_selected(hit: "Hit") -> str | None:
    from ...selection.targets import is_read_only

    if hit.instancer_name is not None:
        return f"This is an instance, so its instancer {hit.instancer_name} stands for it"
    if hit.face is None:
        return hit.no_face_reason
    if is_read_only(hit.object.data):
        return "The mesh is linked from a library, so its faces cannot be selected"
    return None


class VIEW3D_OT_raypick_select(tool.Selecting, Operator):
    """Select the face under the cursor"""

    bl_idname = "view3d.raypick_select"
    bl_label = "Pick Face"
    bl_options = {"UNDO"}

    location: FloatVectorProperty(
        name="Location",
        description="Pixel in the viewport, from its bottom left corner",
        size=2,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    mode: mode_property()
    skip: IntProperty(
        name="Skip",
        description="How many nearer faces to pick through",
        min=0,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        if not self.properties.is_property_set("location"):
            self.location, self.skip = aim_of(context, event)
        return self.execute(context)

    def execute(self, context: Context) -> set[str]:
        from ...selection import select

        last = LastPick.make(self, context, tuple(self.location), self.skip)
        if last is None:
            return {"CANCELLED"}
        if hit := last.explanation.hit:
            reason = _why_no_face_is_selected(hit)
            self.report({"INFO"}, f"{sentence_of(hit)}. {reason}" if reason else sentence_of(hit))
        # Blender pushes an undo step for FINISHED alone.
        return {"FINISHED"} if select(hit, self.mode) else {"CANCELLED"}
