"""The operators behind a mouse move and behind picking through."""

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Operator

from .. import tool
from ..state.hover import Hover


class InViewport:
    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.region_data is not None and tool.is_active(context)


class VIEW3D_OT_raypick_hover(InViewport, Operator):
    """Highlight what a click would select"""

    bl_idname = "view3d.raypick_hover"
    bl_label = "Highlight"
    bl_options = {"INTERNAL"}

    show_readout: BoolProperty(
        name="Readout", description="Show the hit's numbers beside the cursor", default=True
    )
    select_mode: StringProperty(description="As the tool last saw it", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        Hover.at_cursor(context, event).update(context)
        return {"PASS_THROUGH"}


class VIEW3D_OT_raypick_step(InViewport, Operator):
    """Highlight the next face behind the one under the cursor"""

    bl_idname = "view3d.raypick_step"
    bl_label = "Pick Through"
    bl_options = {"INTERNAL"}

    backwards: BoolProperty(
        name="Backwards", description="Step towards the viewer", options={"SKIP_SAVE"}
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        hover = Hover.at_cursor(context, event)
        hover.skip = (hover.skip or 0) + (-1 if self.backwards else 1)
        hover.update(context)
        return {"FINISHED"}
