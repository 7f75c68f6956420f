"""A frozen ray, to orbit around."""

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Event, Operator
from mathutils import Vector

from ..state.activity import Activity, redraw_viewports
from ..state.hover import aim_of
from ..state.last_pick import LastPick
from .shared import PICK_ERRORS, refuse


class FrozenRay(Activity):
    def __init__(self, pick: LastPick) -> None:
        super().__init__()
        self.pick = pick
        self.add_drawing("POST_VIEW", self._draw)
        redraw_viewports()

    def _draw(self) -> None:
        from ..draw import world

        is_shown = bpy.context.space_data.overlay.show_overlays
        if not is_shown or bpy.context.scene.session_uid != self.pick.scene_uid:
            return
        ray, hit = self.pick.explanation.world, self.pick.explanation.hit
        origin, direction = Vector(ray.origin), Vector(ray.direction)
        color = bpy.context.preferences.themes[0].user_interface.gizmo_primary
        # An orthographic ray starts behind its origin.
        start = origin + min(ray.near, 0.0) * direction
        end = hit.location if hit else origin + ray.far * direction
        world.draw_ray(start, end, color)
        if hit and hit.triangle_corners:
            a, b, c = hit.triangle_corners
            world.draw_element([(a, b, c)], [(a, b), (b, c), (c, a)], color)
        if hit:
            world.draw_hit_point(end, hit.normal)


class VIEW3D_OT_raypick_freeze(Operator):
    """Keep the ray in the scene, to orbit around it and read its numbers"""

    bl_idname = "view3d.raypick_freeze"
    bl_label = "Freeze Ray"

    under_cursor: BoolProperty(
        name="Under Cursor",
        description="Freeze the ray under the cursor, not the last click's",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        from ..targeting.click import aim_at

        if self.under_cursor:
            pixel, skip = aim_of(context, event)
            try:
                LastPick.keep(context, aim_at(context, pixel, "FACE", skip or None), pixel, "FACE")
            except PICK_ERRORS as error:
                return refuse(self, error)
        return self.execute(context)

    def execute(self, context: Context) -> set[str]:
        if not (last := LastPick.in_scene(context)):
            return refuse(self, "There is no ray to freeze: click with Ray Pick first")
        FrozenRay(last)
        self.report({"INFO"}, "Froze the ray: orbit to see it")
        return {"FINISHED"}


class VIEW3D_OT_raypick_release(Operator):
    """Take the frozen ray out of the scene"""

    bl_idname = "view3d.raypick_release"
    bl_label = "Release Ray"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return FrozenRay.current is not None

    def execute(self, _context: Context) -> set[str]:
        FrozenRay.stop()
        return {"FINISHED"}
