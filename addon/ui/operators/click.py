"""One pick, from a click or a script."""

from typing import TYPE_CHECKING

from bpy.props import BoolProperty, FloatVectorProperty, IntProperty
from bpy.types import Context, Event, Operator

from ..draw.readout import sentence_of
from ..state.hover import aim_of
from ..state.last_pick import LastPick
from .selecting import Selecting, finish
from .shared import PICK_ERRORS, refuse

if TYPE_CHECKING:
    from ...results.hit import Hit


def _why_only_the_object(hit: "Hit") -> str | None:
    from ...selection.targets import is_read_only

    if hit.instancer_name is not None:
        return f"This is an instance, so its instancer {hit.instancer_name} stands for it"
    if hit.face is None:
        return hit.no_face_reason
    if is_read_only(hit.object.data):
        return "The mesh is linked from a library, so its faces cannot be selected"
    return None


class VIEW3D_OT_raypick_select(Selecting, Operator):
    """Select what is under the cursor"""

    bl_idname = "view3d.raypick_select"
    bl_label = "Pick"

    location: FloatVectorProperty(
        name="Location",
        description="Pixel in the viewport, from its bottom left corner",
        size=2,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    skip: IntProperty(
        name="Skip",
        description="How many nearer faces to pick through",
        min=0,
        options={"HIDDEN", "SKIP_SAVE"},
    )
    deselect_all: BoolProperty(
        name="Deselect on Nothing",
        description="Deselect all when nothing is under the cursor",
        default=True,
        options={"SKIP_SAVE"},
    )
    select_passthrough: BoolProperty(
        name="Only Select Unselected",
        description="Leave the selection alone if this is part of it, so that a drag can move it",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.properties.is_property_set("location"):
            return self.execute(context)
        self.location, self.skip = aim_of(context, event)
        self._outcome = self._select(context, by_mouse=True)
        if event.value != "PRESS":
            return self._outcome
        # Only this keeps a press from Blender's own select, yet lets it become a drag that moves.
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL", "PASS_THROUGH"}

    def modal(self, _context: Context, _event: Event) -> set[str]:
        return self._outcome | {"PASS_THROUGH"}

    def execute(self, context: Context) -> set[str]:
        return self._select(context, by_mouse=False)

    def _select(self, context: Context, by_mouse: bool) -> set[str]:
        from ...selection import is_selected
        from ..targeting.click import Aim, aim_at, surfaceless_at

        pixel = tuple(self.location)
        try:
            self.check_element(context)
            aim = aim_at(context, pixel, self.element, self.skip or None)
            if aim.skip < self.skip:  # there are not that many faces
                aim = Aim(aim.picker, None, self.skip)
            LastPick.keep(context, aim, pixel, self.element)
            if surfaceless := surfaceless_at(context, aim, pixel):
                aim = Aim(aim.picker, None, object=surfaceless)
                LastPick.keep(context, aim, pixel, self.element)
        except PICK_ERRORS as error:
            return refuse(self, error)
        if hit := aim.hit:
            sentence, reason = sentence_of(hit), _why_only_the_object(hit)
            self.report({"INFO"}, f"{sentence}. {reason}" if reason else sentence)
        targets = aim.targets()
        if not (targets or self.deselect_all or self.mode != "SET"):
            return {"CANCELLED"}
        if self.select_passthrough and is_selected(targets, self.element):
            return {"CANCELLED"}
        return finish(context, targets, self.mode, self.element, True, by_mouse)
