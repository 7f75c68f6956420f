"""What a picker promises, where only a window can show it."""

import itertools
import tempfile
from pathlib import Path

import bpy
import numpy as np
from artist import addon

import scenes


def each_view(artist):
    """Set up one kind of view after another, and name each."""
    scenes.monkey(scale=(2, 2, 2))
    camera = scenes.camera(shift_x=0.1, shift_y=-0.05)
    artist.space.lens = 35
    for shape in ("landscape", "portrait"):
        for projection in ("PERSP", "ORTHO"):
            yield from artist.look((1.1, 0.1, 0.6), 9, (0.3, -0.2, 0.1), projection)
            yield f"{shape} {projection}"
        for kind, fit in itertools.product(("PERSP", "ORTHO"), ("AUTO", "VERTICAL")):
            scenes.configure(camera.data, type=kind, sensor_fit=fit)
            scenes.configure(
                artist.region.data, view_camera_zoom=12, view_camera_offset=(0.05, -0.1)
            )
            yield from artist.look(projection="CAMERA")
            yield f"{shape} camera {kind} {fit}"
        if shape == "landscape":
            yield from artist.run(bpy.ops.screen.area_split, direction="VERTICAL", factor=0.45)
            artist.area = max(artist.viewports(), key=lambda each: each.width)
            artist.region = artist.area.regions[-1]
            assert artist.region.width < artist.region.height
    yield from artist.look((1.1, 0.1, 0.6))
    yield from artist.run(bpy.ops.screen.region_quadview)
    for number, region in enumerate(each for each in artist.area.regions if each.type == "WINDOW"):
        artist.region = region
        yield f"quad view {number}"


def check_a_pickers_view_is_the_regions_own(artist):
    for name in each_view(artist):
        if name is None:
            yield
            continue
        with artist.context():
            view = addon().Picker.from_viewport().view
        own = artist.region.data
        assert tuple(view.size) == (artist.region.width, artist.region.height), name
        np.testing.assert_allclose(view.view_matrix, own.view_matrix, 1e-5, 1e-5, err_msg=name)
        np.testing.assert_allclose(
            view.projection_matrix, own.window_matrix, 1e-5, 1e-6, err_msg=name
        )


def _follows_a_stroke(artist, target, prepare=None):
    scenes.camera_above()
    scenes.enter("OBJECT", target)
    yield from artist.run(bpy.ops.object.mode_set, mode="SCULPT")
    if prepare:
        yield from artist.run(prepare)
    with artist.context():
        picker = addon().Picker.from_viewport()
    x, y = artist.middle
    heights = [picker.pick((x, y)).location.z]
    for _ in range(2):
        yield from artist.drag([(x + step, y) for step in range(-30, 31, 10)])
        heights.append(picker.pick((x, y)).location.z)
        with artist.context():  # which must leave the sculpt session able to go on
            assert addon().Picker.from_camera().pick(scenes.CENTRE).object == target
    assert heights[0] + 1e-3 < heights[1] < heights[2] - 1e-3, heights
    yield from artist.run(bpy.ops.object.mode_set, mode="OBJECT")
    assert abs(picker.pick((x, y)).location.z - heights[2]) < 1e-4


def check_a_kept_picker_follows_sculpting(artist):
    yield from _follows_a_stroke(artist, scenes.grid(cuts=32))


def check_a_kept_picker_follows_sculpting_on_multires(artist):
    target = scenes.grid(cuts=8)
    scenes.enter("OBJECT", target)
    modifier = scenes.modify(target, "MULTIRES")
    for _ in range(2):
        yield from artist.run(bpy.ops.object.multires_subdivide, modifier=modifier.name)
    yield from _follows_a_stroke(artist, target)


def check_a_kept_picker_follows_sculpting_with_dyntopo(artist):
    yield from _follows_a_stroke(
        artist, scenes.grid(cuts=32), bpy.ops.sculpt.dynamic_topology_toggle
    )


def check_a_camera_picker_leaves_the_users_render_alone(artist):
    def render_result():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "result.bmp"
            bpy.data.images["Render Result"].save_render(str(path))
            return path.read_bytes()

    scenes.modify(scenes.cube(), "SUBSURF", levels=0, render_levels=2)
    scenes.camera_above()
    render = scenes.configure(bpy.context.scene.render, engine="BLENDER_WORKBENCH")
    render.image_settings.file_format = "BMP"
    yield from artist.run(bpy.ops.render.render)
    before, images = render_result(), bpy.data.images.keys()

    fired = []
    for name in dir(bpy.app.handlers):
        if name.startswith(("render_", "frame_change_", "depsgraph_update_")):
            getattr(bpy.app.handlers, name).append(lambda *_, name=name: fired.append(name))
    with artist.context():
        hit = addon().Picker.from_camera().pick(scenes.CENTRE)
    yield from artist.settle()
    assert hit.face == scenes.TOP
    assert hit.location.z < 0.9
    assert not fired
    assert len(bpy.context.window_manager.windows) == 1
    assert bpy.data.images.keys() == images
    assert render_result() == before
