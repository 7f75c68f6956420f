"""Runs inside a real Blender: what can only be tried with a window."""

from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.raypick import Picker

import scenes
from scenes import configure
from snapshot import changes, record_handlers, snapshot

THROUGH_CAMERA = {"view_perspective": "CAMERA"}
PANNED = THROUGH_CAMERA | {"view_camera_zoom": 12, "view_camera_offset": (0.08, -0.05)}
VIEWS = {
    "perspective": ({"view_perspective": "PERSP", "view_distance": 9}, {}),
    "orthographic": ({"view_perspective": "ORTHO", "view_location": (0.5, 0, 0.3)}, {}),
    "camera": (THROUGH_CAMERA, {}),
    "panned camera": (PANNED, {"shift_x": 0.1, "shift_y": -0.05}),
    "vertical sensor": (PANNED, {"sensor_fit": "VERTICAL"}),
    "orthographic camera": (PANNED, {"type": "ORTHO", "sensor_fit": "AUTO"}),
}


def _in_viewport():
    window = bpy.context.window_manager.windows[0]
    area = next(each for each in window.screen.areas if each.type == "VIEW_3D")
    return bpy.context.temp_override(window=window, area=area, region=area.regions[-1])


def _pixels():
    region, steps = bpy.context.region, np.linspace(0.3, 0.7, 7)
    return [(int(x * region.width), int(y * region.height)) for x in steps for y in steps]


def _picked_points():
    return np.nan_to_num(Picker.from_viewport().pick_many(_pixels()).location).ravel().tolist()


def _ray_cast_points():
    """Blender's own ray cast, through the matrices that it drew with."""
    region, drawn, points = bpy.context.region, bpy.context.region_data, []
    to_world = np.linalg.inv(np.array(drawn.window_matrix, float) @ np.array(drawn.view_matrix))
    for pixel in _pixels():
        ndc = np.add(pixel, 0.5) / (region.width, region.height) * 2 - 1
        near, far = (each[:3] / each[3] for each in [[*ndc, -1, 1], [*ndc, 1, 1]] @ to_world.T)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        points.extend(bpy.context.scene.ray_cast(depsgraph, near, far - near)[1])
    return points


def save_views(folder):
    """Each file is saved before a redraw, so the matrices in it are those of the view before."""
    points = {}
    for layout in "wide", "tall":
        for name, (view, lens) in VIEWS.items():
            with _in_viewport():
                configure(bpy.context.region_data, **view)
                configure(bpy.context.scene.camera.data, **lens)
                bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/{layout} {name}.blend", copy=True)
            yield
            with _in_viewport():
                points[f"{layout} {name}"] = _picked_points(), _ray_cast_points()
        with _in_viewport():
            configure(bpy.context.scene.camera.data, type="PERSP")
            bpy.ops.screen.area_split(direction="VERTICAL", factor=0.45)
        yield
    return points


def pick_saved_views(folder):
    points = {}
    for path in Path(folder).glob("*.blend"):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        with _in_viewport():
            points[path.stem] = _picked_points()
    return points


def sculpt(detail):
    """The distance to the surface by a kept picker, and by Blender once the sculpt has ended."""
    with _in_viewport():
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        sphere = scenes.sphere(subdivisions=3)
        scenes.enter("OBJECT", sphere)
        if detail == "multires":
            bpy.ops.object.multires_subdivide(modifier=scenes.modify(sphere, "MULTIRES").name)
        bpy.ops.object.mode_set(mode="SCULPT")
        if detail == "dynamic":
            bpy.ops.sculpt.dynamic_topology_toggle()
    picker, picked = Picker(), []
    for _ in range(3):
        yield
        with _in_viewport():
            picked.append(scenes.down(picker).distance)
            bpy.ops.sculpt.mesh_filter(type="INFLATE", strength=0.2)
    yield
    with _in_viewport():
        picked.append(scenes.down(picker).distance)
        bpy.ops.object.mode_set(mode="OBJECT")
        depsgraph = bpy.context.evaluated_depsgraph_get()
        return picked, 10 - bpy.context.scene.ray_cast(depsgraph, (0.1, 0.2, 10), (0, 0, -1))[1].z


def pick_after_a_render(folder):
    """What a camera pick hit, changed and fired, and the Render Result before and after it."""

    def render_result():
        bpy.data.images["Render Result"].save_render(f"{folder}/result.bmp")
        return Path(folder, "result.bmp").read_bytes().hex()

    with _in_viewport():
        scene, cube = bpy.context.scene, bpy.data.objects["Cube"]
        configure(scene.render, engine="CYCLES", resolution_x=32, resolution_y=32)
        configure(scene.cycles, samples=1, use_denoising=False)
        scene.render.image_settings.file_format = "BMP"
        bpy.ops.render.render()
        cube.keyframe_insert("location")
        scenes.modify(cube, "SUBSURF")
    yield
    cube.location.z = 0.25
    yield
    with _in_viewport(), record_handlers() as fired:
        image, before = render_result(), snapshot()
        hit = Picker.from_camera().pick((16, 16))
        yield
        return hit.object_name, changes(before), list(fired), render_result() == image


def weight_while_drawing():
    """Of a mesh that is large enough to be read through short-lived data at other times."""
    weights, grid = set(), scenes.grid(cuts=40, location=(0, 0, 3))
    grid.vertex_groups.new(name="Half").add(range(len(grid.data.vertices)), 0.5, "ADD")
    bpy.types.VIEW3D_HT_header.append(
        lambda *_: weights.add(round(scenes.down(Picker()).attribute("Half"), 5))
    )
    for area in bpy.context.window_manager.windows[0].screen.areas:
        area.tag_redraw()
    yield 0.2
    return list(weights)


def pick_inside(caller, mode):
    """Every outcome of picks made while Blender draws, renders or plays: a face, or the error."""
    outcomes, cube = set(), bpy.data.objects["Cube"]

    def pick(*_):
        for render in False, True:
            try:
                outcomes.add(scenes.down(Picker(render=render)).face)
            except Exception as error:
                outcomes.add(f"{type(error).__name__}: {error}")

    with _in_viewport():
        scenes.modify(cube, "SUBSURF")
        scenes.enter(mode, cube)
        scene = configure(bpy.context.scene, frame_end=3)
        if caller == "viewport":
            bpy.types.SpaceView3D.draw_handler_add(pick, (), "WINDOW", "POST_VIEW")
        elif caller == "header":
            bpy.types.VIEW3D_HT_header.append(pick)
        elif caller == "playback":
            bpy.app.handlers.frame_change_post.append(pick)
            bpy.ops.screen.animation_play()
        else:
            configure(scene.render, engine="CYCLES", resolution_x=32, resolution_y=32)
            configure(scene.cycles, samples=1, use_denoising=False)
            bpy.context.preferences.view.render_display_type = "NONE"
            for name in "render_init", "render_pre", "frame_change_post", "render_complete":
                getattr(bpy.app.handlers, name).append(pick)
            bpy.ops.render.render("INVOKE_DEFAULT")
    while bpy.app.is_job_running("RENDER"):
        pick()
        yield
    for _ in range(3):
        cube.data.update_tag()
        for area in bpy.context.window_manager.windows[0].screen.areas:
            area.tag_redraw()
        yield 0.1
    left_behind = len(bpy.data.scenes) - 1, len(bpy.data.objects) - 3, len(bpy.data.node_groups)
    return list(outcomes), left_behind
