"""The highlight, picking through, the inspector and the sidebar's buttons."""

import json

import bpy
import numpy as np
from artist import addon, selected_faces, selected_names, until
from mathutils import Vector

import scenes


def check_hover_reads_out_the_base_face(artist):
    cube = scenes.cube()
    cube.data.materials.append(bpy.data.materials.new("Clay"))
    scenes.modify(cube, "SUBSURF", levels=2)
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, cube)
        yield from artist.take_tool()
        yield from artist.move(artist.middle)
        yield from until(lambda: artist.readout()["Face"] == "5")
        readout = artist.readout()
        assert list(readout) == ["Object", "Face", "Location", "Distance", "UV", "Material"]
        assert (readout["Object"], readout["Face"], readout["Material"]) == ("Cube", "5", "Clay")
        assert len(addon("ui.state.hover").Hover.current.highlight.triangles) == (
            2 if mode == "EDIT" else 2 * 4**2
        )
        yield from artist.move(artist.empty_spot)
        assert artist.readout() is None
    assert not selected_faces(cube)


def check_a_face_with_no_border_lights_up(artist):
    scenes.modify(scenes.plane("Slab"), "SOLIDIFY")
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from until(lambda: artist.readout()["Face"] == "0")
    lit = addon("ui.state.hover").Hover.current.highlight
    assert (len(lit.triangles), len(lit.edges)) == (12, 0)


def check_hover_follows_edits_undo_and_zoom(artist):
    def distance():
        return round(float(artist.readout()["Distance"].split()[0]), 1)

    cube = scenes.cube()
    yield from artist.run(bpy.ops.ed.undo_push)
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    assert distance() == 7
    cube.location.z = 1
    yield from until(lambda: distance() == 6)
    yield from artist.run(bpy.ops.ed.undo_push)
    yield from artist.press("Z", "ctrl")
    yield from until(lambda: distance() == 7)
    yield from artist.press("WHEELUPMOUSE")
    yield from until(lambda: distance() < 7)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from until(lambda: artist.readout() is None)


def check_hover_keeps_up_with_playback(artist):
    cube = scenes.cube()
    scenes.keyframe(cube, "location", {1: (0, 0, 0), 30: (0, 0, 3)})
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    drawn = []

    def note_heights():
        lit = addon("ui.state.hover").Hover.current.highlight
        drawn.append((lit.location.z, cube.matrix_world.translation.z + 1))

    handle = bpy.types.SpaceView3D.draw_handler_add(note_heights, (), "WINDOW", "POST_PIXEL")
    yield from artist.press("SPACE")
    yield from until(lambda: bpy.context.scene.frame_current > 8)
    yield from artist.press("SPACE")
    bpy.types.SpaceView3D.draw_handler_remove(handle, "WINDOW")
    assert len(set(drawn)) > 3
    np.testing.assert_allclose(*zip(*drawn, strict=True), atol=1e-5)


def check_hover_hides_while_an_object_is_grabbed(artist):
    scenes.enter("OBJECT", scenes.cube())
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from artist.press("G")
    yield from artist.move((artist.middle[0] + 9, artist.middle[1]))
    assert artist.readout() is None
    yield from artist.press("ESC")
    yield from until(artist.readout)


def check_a_resting_cursor_causes_no_work(artist):
    scenes.cube()
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from artist.settle()
    hover = addon("ui.state.hover").Hover.current
    lit = hover.highlight
    for _ in range(10):
        artist.area.tag_redraw()
        yield
    assert hover.highlight is lit
    assert not artist.window.modal_operators  # which would put off auto-saving


def check_pick_through_steps_nearest_first(artist):
    for name, height in (("Middle", 0), ("Top", 1), ("Bottom", -1)):
        scenes.plane(name, location=(0, 0, height))
    x, y = artist.middle
    yield from artist.take_tool()
    yield from artist.move((x, y))
    assert artist.readout()["Object"] == "Top"
    for key, name, place in (
        (["D"], "Middle", "2 of 3"),
        (["PAGE_DOWN"], "Bottom", "3 of 3"),
        (["D"], "Top", "1 of 3"),
        (["PAGE_UP"], "Bottom", "3 of 3"),
    ):
        yield from artist.press(*key)
        assert (artist.readout()["Object"], artist.readout()["Pick Through"]) == (name, place)
    yield from artist.click((x + 2, y - 1))
    assert selected_names() == {"Bottom"}
    assert abs(artist.last_pick().local.origin[2] - 9) < 1e-4
    yield from artist.click((x + 30, y))
    assert selected_names() == {"Top"}


def check_a_frozen_ray_outlasts_orbits_and_clicks(artist):
    scenes.cube()
    frozen_ray = addon("ui.operators.inspector").FrozenRay
    artist.space.show_region_ui = True
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from artist.press("F", "shift")
    steps = frozen_ray.current.pick.explanation
    assert steps.pixel == artist.middle
    assert all((steps.view, steps.world, steps.local))
    (a, b, c), (u, v) = np.array(steps.hit.triangle_corners), steps.hit.barycentric
    on_ray = steps.world.origin + steps.hit.distance * np.array(steps.world.direction)
    np.testing.assert_allclose(on_ray, a + u * (b - a) + v * (c - a), atol=1e-5)

    next(
        each for each in artist.area.regions if each.type == "UI"
    ).active_panel_category = "Ray Pick"
    yield from artist.look((1.2, 0, 0))
    yield from artist.click(artist.empty_spot)
    assert frozen_ray.current.pick.explanation is steps
    yield from artist.run(bpy.ops.view3d.raypick_freeze)
    assert frozen_ray.current.pick.explanation.hit is None
    yield from artist.run(bpy.ops.view3d.raypick_release)
    assert frozen_ray.current is None


def check_the_last_hit_is_copied_and_takes_the_cursor(artist):
    cube = scenes.cube("Würfel", rotation_euler=(0.3, 0.2, 0))
    yield from artist.take_tool()
    yield from artist.click(artist.middle)
    with artist.context():
        hit = addon().Picker.from_viewport().pick(artist.middle)
    yield from artist.run(bpy.ops.view3d.raypick_copy)
    assert json.loads(bpy.context.window_manager.clipboard) == json.loads(json.dumps(hit.as_dict()))
    yield from artist.run(bpy.ops.view3d.raypick_place_cursor)
    cursor = bpy.context.scene.cursor.matrix
    assert (cursor.translation - hit.location).length < 1e-6
    assert (cursor.col[2].xyz - cube.matrix_world.to_3x3() @ Vector((0, 0, 1))).length < 1e-5


def check_a_view_that_cannot_be_picked_lights_nothing(artist):
    scenes.cube()
    bpy.context.scene.camera = scenes.add("Not a camera", location=(0, 0, 9))
    yield from artist.take_tool()
    yield from artist.move(artist.middle)
    yield from artist.look(projection="CAMERA")
    yield from artist.click(artist.middle)
    assert artist.readout() is None
    assert not selected_names()
    yield from artist.press("ESC")


def check_hover_goes_on_while_an_animation_renders(artist):
    scenes.keyframe(scenes.cube(), "location", {1: (0, 0, 0), 3: (0, 0, 1)})
    scenes.camera()
    scene, (x, y) = bpy.context.scene, artist.middle
    bpy.context.preferences.view.render_display_type = "NONE"
    scenes.configure(scene.render, engine="CYCLES", filepath=bpy.app.tempdir)
    scenes.configure(scene.cycles, samples=1, use_denoising=False)
    scene.render.use_lock_interface = False
    scene.frame_end, finished = 3, []
    bpy.app.handlers.render_complete.append(lambda *_: finished.append(True))
    yield from artist.take_tool()
    yield from artist.move((x, y))
    yield from artist.run(bpy.ops.render.render, "INVOKE_DEFAULT", animation=True)
    while not finished:
        yield from artist.move((x + 1, y))
        assert artist.readout()["Face"] == "5"
