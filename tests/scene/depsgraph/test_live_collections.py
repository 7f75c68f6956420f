"""Picks inside loops over Blender's own lists, which freed memory would cut short or crash.

They run in a process of their own, by this file's last line, which poisons what it frees.
"""

import os
import subprocess
import sys
from pathlib import Path

import bpy

import scenes
from raypick import Picker
from scenes import CENTRE, modify


def ways_to_pick(hidden):
    _, middle = scenes.viewport_above()
    return {
        "camera": lambda: Picker.from_camera().pick(CENTRE),
        "viewport": lambda: Picker.from_viewport().pick(middle),
        "hidden, render": lambda: Picker.from_camera(objects=[hidden]).pick(CENTRE),
        "hidden, viewport": lambda: Picker.from_viewport(objects=[hidden]).pick(middle),
    }


def live_lists(props, subdivided):
    scene, layer = bpy.context.scene, bpy.context.view_layer
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return {
        "all_objects": lambda: (each.name for each in props.all_objects),
        "the scene's all_objects": lambda: (each.name for each in scene.collection.all_objects),
        "scene.objects": lambda: (each.name for each in scene.objects),
        "layer.objects": lambda: (each.name for each in layer.objects),
        "data.objects": lambda: (each.name for each in bpy.data.objects),
        "depsgraph.objects": lambda: (each.name for each in depsgraph.objects),
        "object_instances": lambda: (each.object.name for each in depsgraph.object_instances),
        "vertices": lambda: (v.co[:] for v in subdivided.evaluated_get(depsgraph).data.vertices),
    }


def run():
    scenes.empty_scene(), scenes.camera_above()
    props = scenes.collection("Props")
    cubes = [scenes.cube(into=props, location=(3 * x, 0, 0)) for x in range(5)]
    subdivided, hidden = cubes[0], scenes.cube(hide_viewport=True, hide_render=True)
    modify(subdivided, "SUBSURF"), modify(hidden, "SUBSURF")
    for mode in "OBJECT", "EDIT":
        scenes.enter(mode, subdivided)
        for way, pick in ways_to_pick(hidden).items():
            for name, items in live_lists(props, subdivided).items():
                subdivided.data.update_tag()  # so that the first pick in the loop does all its work
                bpy.context.view_layer.update()
                expected, found = list(items()), []
                for item in items():
                    found.append(item)
                    assert pick().face == scenes.TOP, (mode, way, name)
                assert found == expected, (mode, way, name)
                assert len(found) > 4
    os._exit(0)  # the bpy 4.5 module cannot shut down with its freed memory poisoned


def test_cases_36_and_38_every_item_is_visited():
    start = f"import runpy; runpy.run_path({__file__!r}, run_name='__main__')"
    subprocess.run(
        [sys.executable, "-c", start],
        cwd=Path(scenes.__file__).parent,
        env=os.environ | {"MALLOC_PERTURB_": "165"},
        check=True,
        timeout=120,
    )


if __name__ == "__main__":
    run()
