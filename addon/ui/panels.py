"""The sidebar's Ray Pick tab."""

import textwrap
from collections.abc import Iterable

from bpy.types import Context, Panel, UILayout

from .draw.readout import numbers
from .operators.inspector import FrozenRay
from .state import last_pick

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
        layout, record = self.layout, last_pick.recall(context)
        if not record.get("hit"):
            layout.label(text="The last click hit nothing" if record else "Nothing picked yet")
            layout.operator("view3d.raypick", text="Pick Faces", icon="EYEDROPPER")
            return
        column = layout.column(align=True)
        for label, value in record["rows"]:
            _draw_row(column, label, value)
        _draw_numbers(column, "Normal", record["hit"]["normal"])
        if record["no_face_reason"]:
            _draw_paragraph(context, layout.box(), record["no_face_reason"])
        buttons = layout.row(align=True)
        buttons.operator("view3d.raypick_copy", icon="COPYDOWN")
        buttons.operator("view3d.raypick_place_cursor", icon="CURSOR")


class VIEW3D_PT_raypick_inspector(InSidebar, Panel):
    bl_label = "Ray Inspector"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if FrozenRay.current:
            record = FrozenRay.current.record
            layout.operator("view3d.raypick_release", icon="FREEZE", depress=True)
        else:
            record = last_pick.recall(context)
            button = layout.row()
            button.enabled = bool(record)
            button.operator("view3d.raypick_freeze", text="Freeze Last Ray", icon="FREEZE")
        if not record:
            return

        column = layout.box().column(align=True)
        _draw_row(column, "Pixel", ",  ".join(f"{each:g}" for each in record["pixel"]))
        _draw_numbers(column, "NDC", record["ndc"], 4)
        for space, ray in record["rays"].items():
            column = layout.box().column(align=True)
            column.label(text=f"{space.title()} Space")
            _draw_numbers(column, "Origin", ray["origin"])
            _draw_numbers(column, "Direction", ray["direction"])
        column = layout.box().column(align=True)
        if hit := record["hit"]:
            column.label(text=f"Triangle {hit['triangle']}")
            _draw_numbers(column, "u, v", hit["barycentric"], 4)
            _draw_numbers(column, "t", [hit["distance"]], 4)
        else:
            column.label(text="No triangle hit")
