"""A program that prints how long its first calls of Ray Pick take."""

import time
from itertools import pairwise

import bpy

if __name__ == "__main__":
    bpy.context.evaluated_depsgraph_get()
    moments = [time.perf_counter()]
    import raypick

    raypick.register()
    moments.append(time.perf_counter())
    face = raypick.Picker.from_camera().pick((960, 540)).face
    moments.append(time.perf_counter())
    faces = raypick.Picker.from_camera().pick_image().face
    moments.append(time.perf_counter())
    raypick.unregister()
    if faces[540, 960] != face:
        raise SystemExit("The image and the pick differ.")
    print("seconds", *(end - start for start, end in pairwise(moments)))
