"""The sidebar's Ray Pick tab."""

import textwrap
from collections.abc import Iterable

from bpy.types import Context, Panel, UILayout

from .draw.readout import numbers, rows_of
from .operators.inspector import FrozenRay
from .state.last_pick import LastPick

CHARACTER_WIDTH = 7  # pixels at UI scale 1, on average


def _draw_row(layout: UILayout, label: str, value: str) -> None:
    split = layout.split(factor=0.27, align=True)
    name = split.row()
    name.alignment, name.active = "RIGHT", False
    name.label(text=label)
    split.label(text=value, translate=False)


def _draw_numbers(layout: UILayout, label: str, values: Iterable[float], decimals: int = 3) -> None:
    _draw_row(layout, label, numbers(values, decimals))


def _draw_paragraph(context: Context, layout: UILayout, text: str) -> None:
    width = context.region.width / context.preferences.system.ui_scale - 40
    column = layout.column(align=True)
    for line in textwrap.wrap(text, max(int(width / CHARACTER_WIDTH), 10)):
        column.label(text=line)


class InSidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Ray Pick"


class VIEW3D_PT_raypick_hit(InSidebar, Panel):
    bl_label = "Last Hit"

    def draw(self, context: Context) -> None:
        layout, last = self.layout, LastPick.in_scene(context)
        if not (last and (hit := last.explanation.hit)):
            layout.label(text="The last click hit nothing" if last else "Nothing picked yet")
            layout.operator("view3d.raypick", text="Pick Faces", icon="EYEDROPPER")
            return
        column = layout.column(align=True)
        for label, value in rows_of(hit):
            _draw_row(column, label, value)
        _draw_numbers(column, "Normal", hit.normal)
        if hit.no_face_reason:
            _draw_paragraph(context, layout.box(), hit.no_face_reason)
        buttons = layout.row(align=True)
        buttons.operator("view3d.raypick_copy", icon="COPYDOWN")
        buttons.operator("view3d.raypick_place_cursor", icon="CURSOR")


class VIEW3D_PT_raypick_inspector(InSidebar, Panel):
    bl_label = "Ray Inspector"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if FrozenRay.current:
            pick: LastPick | None = FrozenRay.current.pick
            layout.operator("view3d.raypick_release", icon="FREEZE", depress=True)
        else:
            pick = LastPick.in_scene(context)
            button = layout.row()
            button.enabled = bool(pick)
            button.operator("view3d.raypick_freeze", text="Freeze Last Ray", icon="FREEZE")
        if not pick:
            return

        steps = pick.explanation
        column = layout.box().column(align=True)
        _draw_row(column, "Pixel", ",  ".join(f"{each:g}" for each in steps.pixel))
        _draw_numbers(column, "NDC", steps.ndc, 4)
        for space, ray in (("View", steps.view), ("World", steps.world), ("Local", steps.local)):
            if ray is None:
                continue
            column = layout.box().column(align=True)
            column.label(text=f"{space} Space")
            _draw_numbers(column, "Origin", ray.origin)
            _draw_numbers(column, "Direction", ray.direction)
        column = layout.box().column(align=True)
        if hit := steps.hit:
            column.label(text=f"Triangle {hit.triangle}")
            _draw_numbers(column, "u, v", hit.barycentric, 4)
            _draw_numbers(column, "t", [hit.distance], 4)
        else:
            column.label(text="No triangle hit")
