"""An add-on author's test of a click, as run by `blender --background`."""

import bpy
from bl_ext.user_default import raypick


def main():
    picker = raypick.Picker.from_viewport()
    pixel = picker.project([(0.2, 0.1, 1)])[0][0]
    result = bpy.ops.view3d.raypick_select(location=pixel)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.object.mode_set(mode="OBJECT")
    selected = [face.index for face in bpy.data.objects["Cube"].data.polygons if face.select]
    return {"face": picker.pick(pixel).face, "selected": selected, "result": list(result)}
