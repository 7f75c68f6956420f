"""A viewport picker sees what that viewport draws."""

import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import scenes
from raypick import Picker
from scenes import configure, layer_collection, modify


@pytest.fixture
def stage():
    """A plane over a floor. Gives the plane, the viewport's settings and what is in its middle."""
    scenes.plane("Floor", size=3)
    inner = scenes.collection("Inner", parent=scenes.collection("Outer"))
    plane = scenes.plane(location=(0, 0, 2), into=inner)
    space, middle = scenes.viewport_above()
    picker = Picker.from_viewport()

    def seen():
        """The kept picker's answer, which every way of asking must agree on."""
        listed = picker.pick_all(middle)
        hits = [picker.pick(middle), picker.pick_many([middle] * 3000)[7], *listed[:1]]
        (name,) = {hit and hit.object_name for hit in hits}
        return name

    assert seen() == "Plane"
    return plane, space, seen


def operate(operator, **arguments):
    with bpy.context.temp_override(**scenes.viewport()):
        operator(**arguments)


def isolate(*objects):
    scenes.enter("OBJECT", *objects)
    operate(bpy.ops.view3d.localview, frame_selected=False)


def instead_an_instance(plane):
    layer_collection(bpy.data.collections["Outer"]).exclude = True
    return scenes.instance(bpy.data.collections["Inner"])


@pytest.mark.parametrize(
    ("owner", "setting", "value", "undone"),
    [
        ("object", "hide_viewport", True, False),
        ("object", "display_type", "WIRE", "SOLID"),
        ("collection", "hide_viewport", True, False),
        ("layer collection", "hide_viewport", True, False),
        ("layer collection", "exclude", True, False),
        ("space", "clip_start", 9, 0.01),
    ],
)
def test_hiding_and_showing_again(stage, owner, setting, value, undone):
    plane, space, seen = stage
    outer = bpy.data.collections["Outer"]
    owners = {"object": plane, "collection": outer, "layer collection": layer_collection(outer)}
    for state, expected in (value, "Floor"), (undone, "Plane"):
        setattr(owners.get(owner, space), setting, state)
        assert seen() == expected


def test_eye(stage):
    plane, _, seen = stage
    for hidden, expected in (True, "Floor"), (False, "Plane"):
        plane.hide_set(hidden)
        assert seen() == expected


def test_render_settings_change_nothing(stage):
    plane, _, seen = stage
    configure(plane, hide_render=True, visible_camera=False, is_holdout=True)
    layer_collection(bpy.data.collections["Inner"]).indirect_only = True
    assert seen() == "Plane"


def test_clip_end(stage):
    _, space, seen = stage
    space.clip_end = 7
    assert seen() is None


def test_local_view(stage):
    plane, space, seen = stage
    isolate(bpy.data.objects["Floor"])
    assert seen() == "Floor"
    for member, expected in (True, "Plane"), (False, "Floor"):
        plane.local_view_set(space, member)
        assert seen() == expected
    assert scenes.down(Picker()).object == plane
    operate(bpy.ops.view3d.localview, frame_selected=False)
    assert seen() == "Plane"


def test_local_view_goes_by_the_instancer(stage):
    plane, space, seen = stage
    empty = instead_an_instance(plane)
    isolate(bpy.data.objects["Floor"], empty)
    assert seen() == "Plane"
    empty.local_view_set(space, False)
    assert seen() == "Floor"


def test_local_collections(stage):
    plane, space, seen = stage
    scenes.collection("Other")
    space.use_local_collections = True
    assert seen() == "Plane"
    for index in range(1, 4):
        operate(bpy.ops.object.hide_collection, collection_index=index)
        if not plane.visible_get(viewport=space):
            break
    assert seen() == "Floor"
    assert plane.visible_get()
    space.use_local_collections = False
    assert seen() == "Plane"


def test_object_type_filters(stage):
    _, space, seen = stage
    scenes.text(location=(0.1, 0.2, 3)).data.body = "I"
    assert seen() == "Text"
    space.show_object_viewport_font = False
    assert seen() == "Plane"
    space.show_object_viewport_mesh = False
    assert seen() is None
    space.show_object_viewport_font = True
    assert seen() == "Text"


def test_type_filter_hides_instanced_meshes(stage):
    plane, space, seen = stage
    instead_an_instance(plane)
    space.show_object_viewport_mesh = False
    assert seen() is None


def test_instance_follows_its_instancer(stage):
    plane, _, seen = stage
    empty = scenes.instance(bpy.data.collections["Inner"])
    plane.hide_set(True)
    assert seen() == "Plane"
    empty.display_type = "BOUNDS"
    assert seen() == "Floor"
    empty.display_type = "TEXTURED"
    empty.hide_set(True)
    assert seen() == "Floor"


@pytest.mark.parametrize("setting", [{"display_type": "WIRE"}, {"hide_viewport": True}], ids=str)
def test_instance_of_a_source_that_is_not_drawn(stage, setting):
    plane, _, seen = stage
    instead_an_instance(plane)
    assert seen() == "Plane"
    configure(plane, **setting)
    assert seen() == "Floor"


def test_instancer_that_hides_itself(stage):
    plane, _, seen = stage
    scenes.particles(plane, scenes.cube(location=(9, 9, 9)), count=1, particle_size=0.001)
    assert seen() == "Plane"
    plane.show_instancer_for_viewport = False
    assert seen() == "Floor"


def test_in_front(stage):
    _, _, seen = stage
    floor = bpy.data.objects["Floor"]
    floor.show_in_front = True
    assert seen() == "Floor"
    assert list(Picker.from_viewport().visible_faces()) == [floor]
    assert scenes.down(Picker()).object_name == "Plane"
    floor.location.x = 3.5
    assert seen() == "Plane"


@pytest.mark.parametrize(
    ("flipped", "scale", "expected"),
    [
        (False, (1, 1, 1), "Plane"),
        (False, (-1, 1, 1), "Plane"),
        (True, (-1, 1, 1), "Floor"),
        (True, (1, 1, 1), "Floor"),
        (False, (1, 1, -1), "Floor"),
        (True, (1, 1, -1), "Plane"),
    ],
)
def test_backface_culling(stage, flipped, scale, expected):
    plane, space, seen = stage
    plane.scale = scale
    if flipped:
        plane.data.flip_normals()
    space.shading.show_backface_culling = True
    assert seen() == expected


def test_material_preview_culls_by_material(stage):
    plane, space, seen = stage
    plane.data.flip_normals()
    plane.data.materials.append(material := scenes.material(use_backface_culling=True))
    assert seen() == "Plane"
    space.shading.type = "MATERIAL"
    assert seen() == "Floor"
    material.use_backface_culling = False
    assert seen() == "Plane"


def test_background_scene_is_drawn(stage):
    _, _, seen = stage
    backdrop = bpy.context.scene.background_set = bpy.data.scenes.new("Backdrop")
    scenes.plane("Set", into=backdrop.collection, location=(0, 0, 4))
    assert seen() == "Set"


def test_animated_visibility(stage):
    plane, _, seen = stage
    scenes.keyframe(plane, "hide_viewport", {1: False, 5: True})
    for frame, expected in (1, "Plane"), (5, "Floor"), (2, "Plane"):
        bpy.context.scene.frame_set(frame)
        assert seen() == expected


def test_clipping_region(stage):
    _, space, seen = stage
    for low, high, expected in (-1, 1, "Floor"), (1, 3, "Plane"), (0.5, 1, None):
        scenes.clip_viewport((-5, -5, low), (5, 5, high))
        assert seen() == expected
    space.region_3d.use_clip_planes = False
    assert seen() == "Plane"


def test_hidden_faces_count_only_in_edit_mode(stage):
    plane, _, seen = stage
    scenes.enter("EDIT", plane)
    assert seen() == "Plane"
    scenes.edit_faces(plane)[0].hide_set(True)
    bmesh.update_edit_mesh(plane.data)
    assert seen() == "Floor"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert seen() == "Plane"
    bpy.ops.object.mode_set(mode="EDIT")
    assert seen() == "Floor"
    bpy.ops.mesh.reveal()
    assert seen() == "Plane"


def test_modifier_that_is_off_in_edit_mode(stage):
    plane, _, seen = stage
    modify(plane, "DISPLACE", strength=-8, show_in_editmode=False)
    assert seen() == "Floor"
    scenes.enter("EDIT", plane)
    assert seen() == "Plane"


def test_row_zero_is_the_bottom(stage):
    picker, region = Picker.from_viewport(), scenes.viewport()["region"]
    assert tuple(picker.view.size) == (region.width, region.height)
    low, high = (picker.pick((region.width // 2, region.height // 2 + y)) for y in (-20, 20))
    assert low.location.y < 0.2 < high.location.y


def test_eye_far_from_the_origin():
    scenes.grid(cuts=30, location=(1e5, 1e5, 0))
    space, middle = scenes.viewport_above()
    space.region_3d.view_location = (1e5 + 0.5, 1e5 + 0.5, 0)
    hit = Picker.from_viewport().pick(middle)
    assert tuple(hit.local_location) == pytest.approx((0.5, 0.5, 0), abs=1e-5)


def test_screen_without_a_viewport():
    area = scenes.viewport()["area"]
    area.type = "CONSOLE"
    try:
        with pytest.raises(RuntimeError, match=r"(?i)viewport"):
            Picker.from_viewport().pick((1, 1))
    finally:
        area.type = "VIEW_3D"


def test_saved_viewport_answers_as_its_window_did(blender, tmp_path):
    script = Path(__file__).with_name("in_a_window.py")
    drawn = blender.call(script, "save_views", window=(1000, 700), folder=str(tmp_path))
    reopened = blender.call(script, "pick_saved_views", folder=str(tmp_path))
    for name, (picked, blender_s_own) in drawn.items():
        assert np.count_nonzero(blender_s_own) > 9, name
        assert picked == pytest.approx(blender_s_own, abs=2e-3), name
        assert reopened[name] == pytest.approx(picked, abs=1e-4), name


TURNED_VIEWS = """
import gpu, itertools, numpy as np, scenes
from raypick import Picker

gpu.init()  # with which Blender works out a region's matrices even without a window
viewport, camera = scenes.viewport(), bpy.context.scene.camera.data
navigation = viewport["area"].spaces.active.region_3d
scenes.configure(navigation, view_perspective="CAMERA", view_camera_offset=(0.02, 0.04))
scenes.configure(camera, shift_x=0.03, shift_y=-0.05)
for kind, roll, flip in itertools.product(["PERSP", "ORTHO"], [0, 0.5], [False, True]):
    camera.type, navigation.view_camera_roll, navigation.use_view_flip_x = kind, roll, flip
    picker = Picker.from_viewport()
    hits = picker.pick_many(np.random.default_rng(0).uniform(0, picker.view.size, (300, 2)) - 0.5)
    with bpy.context.temp_override(**viewport):
        navigation.update()
    assert np.allclose(picker.view.view_matrix, navigation.view_matrix, atol=1e-4)
    assert np.allclose(picker.view.projection_matrix, navigation.window_matrix, atol=1e-4)
    assert hits.hit.any() and (hits.depth[hits.hit] > 0).all()
print("compared", flush=True)
"""


@pytest.mark.skipif(bpy.app.version < (5, 3), reason="Blender 5.3 added these")
@pytest.mark.skipif(not find_library("EGL_mesa"), reason="it needs Mesa's EGL")
def test_a_rolled_and_flipped_camera_view_has_blenders_matrices():
    command = [sys.executable, "-c", f"import bpy\n{TURNED_VIEWS}"]
    folder = Path(scenes.__file__).parent
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=120, check=False
    )
    assert "compared" in done.stdout, done.stderr
