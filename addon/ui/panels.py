"""The sidebar's Ray Pick tab."""

import textwrap

import blf
import bpy
from bpy.types import Context, Panel, UILayout

from .draw.readout import SEPARATOR, lengths, measures_of, numbers
from .operators.inspector import FrozenRay
from .state.last_pick import LastPick

LABEL_SHARE = 0.3
MARGINS = 64  # of the tabs, the panel and a box, in pixels at UI scale 1


def _overflow(text: str, share: float = 1.0) -> float:
    """The text's width, over this share of a panel's."""
    preferences = bpy.context.preferences
    scale = preferences.system.ui_scale
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    room = max(bpy.context.region.width - MARGINS * scale, 1) * share
    return float(blf.dimensions(0, text)[0] / room)


def _draw_row(layout: UILayout, label: str, value: str) -> None:
    """Numbers that do not fit on a line get one each."""
    split = layout.split(factor=LABEL_SHARE, align=True)
    name = split.row()
    name.alignment, name.active = "RIGHT", False
    name.label(text=label)
    lines = split.column(align=True)
    for line in value.split(SEPARATOR) if _overflow(value, 1 - LABEL_SHARE) > 1 else [value]:
        lines.label(text=line, translate=False)


def _draw_paragraph(layout: UILayout, text: str) -> None:
    column = layout.column(align=True)
    for line in textwrap.wrap(text, max(int(len(text) / _overflow(text, 0.9)), 10)):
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
            layout.label(text="The last click hit no surface" if last else "Nothing picked yet")
            layout.operator("view3d.raypick", text="Pick Faces", icon="EYEDROPPER")
            return
        column = layout.column(align=True)
        for label, value in (*last.identity, *measures_of(hit)):
            _draw_row(column, label, value)
        _draw_row(column, "Normal", numbers(hit.normal))
        if hit.no_face_reason:
            _draw_paragraph(layout.box(), hit.no_face_reason)
        buttons = layout.column(align=True)
        buttons.operator("view3d.raypick_copy", icon="COPYDOWN")
        buttons.operator("view3d.raypick_place_cursor", icon="CURSOR")
        if last.source_uid is not None:
            buttons.operator("view3d.raypick_select_source", icon="RESTRICT_SELECT_OFF")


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
        _draw_row(column, "Pixel", SEPARATOR.join(f"{each:g}" for each in steps.pixel))
        _draw_row(column, "NDC", numbers(steps.ndc, 4))
        for space, ray in (("View", steps.view), ("World", steps.world), ("Local", steps.local)):
            if ray is None:
                continue
            column = layout.box().column(align=True)
            column.label(text=f"{space} Space")
            _draw_row(column, "Origin", lengths(ray.origin))
            _draw_row(column, "Direction", numbers(ray.direction))
        column = layout.box().column(align=True)
        if hit := steps.hit:
            if hit.barycentric is None:
                column.label(text=f"{hit.kind.title()} {hit.element}")
            else:
                column.label(text=f"Triangle {hit.triangle}")
                u, v = hit.barycentric
                _draw_row(column, "Weights", numbers((1 - u - v, u, v)))
            _draw_row(column, "Distance", lengths([hit.distance]))
        else:
            column.label(text="No triangle hit")
