"""What test_real_blender.py runs inside a Blender that has a zip installed."""

import importlib.util
import sys

import addon_utils
import bmesh
import bpy
from bl_ext.user_default import raypick


def heavy_modules_after_startup():
    return sorted({"numpy", "numba"} & sys.modules.keys())


def pick_and_select():
    cube = bpy.data.objects["Cube"]
    bpy.ops.object.select_all(action="DESELECT")
    hit = raypick.Picker.from_camera().pick((960, 540))
    raypick.select(hit)
    selected = [ob.name for ob in bpy.context.selected_objects]
    bpy.ops.object.mode_set(mode="EDIT")
    faces = bmesh.from_edit_mesh(cube.data).faces
    return {
        "objects": selected,
        "faces": [face.index for face in faces if face.select],
        "active": faces.active.index,
        "has_numba": importlib.util.find_spec("numba") is not None,
    }


def pick_image(size=None):
    hits = raypick.Picker.from_camera(size=size).pick_image()
    numba = sys.modules.get("numba")
    return {
        "faces": sorted(set(hits.face[hits.hit].tolist())),
        "numba": numba and numba.__file__,
    }


def policy_warnings():
    pick_image((192, 108))
    return addon_utils._extensions_warnings_get()


def type_into_the_console(lines):
    window = bpy.context.window_manager.windows[0]
    area = window.screen.areas[0]
    area.type = "CONSOLE"
    yield
    with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
        for line in lines:
            bpy.ops.console.insert(text=line)
            bpy.ops.console.execute()
    return [line.body for line in area.spaces.active.scrollback if line.body][-1]
