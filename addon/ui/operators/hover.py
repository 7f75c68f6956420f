"""The operators behind a mouse move and behind picking through."""

from bpy.props import BoolProperty
from bpy.types import Context, Event, Operator

from .. import tool
from ..state.hover import Hover


class InViewport:
    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.region_data is not None and tool.is_active(context)


class VIEW3D_OT_raypick_hover(InViewport, Operator):
    """Highlight the face under the cursor"""

    bl_idname = "view3d.raypick_hover"
    bl_label = "Highlight Face"
    bl_options = {"INTERNAL"}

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
