"""What is evaluated apart from the user's depsgraph is right, and only what has to be."""

import bpy
import pytest

import scenes
from raypick import Picker
from raypick.scene.snapshot import read
from scenes import CENTRE, TOP, configure, down, modify


@pytest.fixture
def evaluated_apart(monkeypatch):
    """The names of the objects of each private evaluation."""
    calls, evaluate = [], read.evaluate_privately

    def record(depsgraph, objects, *arguments):
        calls.append(sorted(each.name for each in objects))
        return evaluate(depsgraph, objects, *arguments)

    monkeypatch.setattr(read, "evaluate_privately", record)
    return calls


@pytest.fixture
def trusted():
    paths = bpy.context.preferences.filepaths
    before, paths.use_scripts_auto_execute = paths.use_scripts_auto_execute, True
    yield
    paths.use_scripts_auto_execute = before
    scenes.empty_scene()  # the bpy 4.5 module hangs at exit after a Python driver has run


def sinking_grid():
    nodes = scenes.Nodes(grid := scenes.grid())
    sink = {"Translation": (0, 0, -0.1)}
    nodes.output(nodes.simulation(nodes.input, lambda mesh: nodes("Transform", mesh, **sink)))
    return grid


def pinned_cloth():
    grid = scenes.grid()
    grid.vertex_groups.new(name="Pins").add([0, 4], 1, "REPLACE")
    cloth = modify(grid, "CLOTH")
    cloth.settings.vertex_group_mass, cloth.point_cache.frame_end = "Pins", 8
    return grid, cloth.point_cache


def test_case_29_plain_meshes_are_told_apart_and_followed():
    cube, sphere, picker = scenes.cube(), scenes.sphere(location=(3, 0, 0)), Picker()
    assert down(picker).face == TOP
    assert down(picker, 3.1).location.z < 0.99 * max(v.co.z for v in sphere.data.vertices)
    for vertex in cube.data.vertices:
        vertex.co *= 2
    assert down(picker).location.z == 2


@pytest.mark.parametrize("render", [False, True])
def test_cases_39_and_45_hidden_cloth_has_its_baked_shape_and_writes_no_file(render, tmp_path):
    grid, cache = pinned_cloth()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    cache.use_disk_cache = True
    bpy.ops.ptcache.bake_all()
    for frame in 6, 1:
        configure(grid, hide_render=False, hide_viewport=False)
        bpy.context.scene.frame_set(frame)
        baked, files = down(Picker()).location.z, set(tmp_path.rglob("*"))
        assert (baked < -0.05) == (frame == 6)
        configure(grid, hide_render=True, hide_viewport=not render)
        assert down(Picker(render=render, objects=[grid])).location.z == pytest.approx(baked)
        assert set(tmp_path.rglob("*")) == files


@pytest.mark.parametrize("hidden", [False, True])
def test_case_41_driver_sees_the_user_s_scene(hidden, trusted):
    cube, scene = scenes.cube(hide_render=hidden), bpy.context.scene
    scene.render.fps = 48
    fps = "bpy.context.scene.render.fps * ('Cube' in bpy.context.scene.objects)"
    cube.driver_add("location", 2).driver.expression = f"(frame - 1) * {fps} / 24"
    scenes.camera_above(), scene.frame_set(2)
    assert Picker.from_camera(objects=[cube]).pick(CENTRE).location.z == pytest.approx(3)


@pytest.mark.parametrize(
    ("render", "hide"),
    [(True, "hide_render"), (True, "eye"), (False, "eye"), (False, "hide_viewport")],
)
def test_case_45_hidden_simulation_zone_is_as_played(render, hide):
    grid = sinking_grid()
    scenes.play(12)
    grid.hide_set(True) if hide == "eye" else setattr(grid, hide, True)
    assert down(Picker(render=render, objects=[grid])).location.z == pytest.approx(-1.2)


@pytest.mark.parametrize("render", [False, True])
def test_hidden_instancers_show_their_instances(render):
    source = scenes.cube(into=scenes.collection(linked=False))
    hidden = {"hide_viewport": True, "hide_render": True}
    empties = [
        scenes.instance(source.users_collection[0], location=(3 * x, 0, 0), **hidden)
        for x in (0, 1)
    ]
    text = scenes.text(location=(9, 0, 0), **hidden)
    picker = Picker(render=render, objects=[*empties, text])
    hits = [down(picker, x) for x in (0.1, 3.1)]
    assert [(hit.object, hit.instancer, hit.face) for hit in hits] == [
        (source, each, TOP) for each in empties
    ]
    for each in (*empties, text):
        configure(each, hide_viewport=False, hide_render=False)
    assert down(picker, 3.1) == hits[1]


def test_disabled_object_follows_an_unkeyed_pose_and_its_own_animation():
    parent, cube = scenes.add("Parent"), scenes.cube(hide_viewport=True)
    cube.parent = parent
    parent.keyframe_insert("location")
    bpy.context.scene.frame_set(3)
    parent.location.z = 2
    picker = Picker(objects=[cube])
    assert down(picker).location.z == 3
    cube.parent = None
    scenes.keyframe(cube, "location", {1: (0, 0, 0), 5: (0, 0, 4), 9: (0, 0, 0)})
    bpy.context.scene.frame_set(5)
    assert down(picker).location.z == 5
    assert cube.location.z == 0


def test_only_what_differs_and_has_changed_is_evaluated(evaluated_apart):
    camera, picker = scenes.camera_above(), Picker.from_camera()
    cube, other = scenes.cube(), scenes.cube("Other", location=(5, 0, 0))
    alike, plain = (
        scenes.cube("Alike", location=(9, 0, 0)),
        scenes.cube("Plain", location=(7, 0, 0)),
    )
    modify(cube, "SUBSURF"), modify(other, "SUBSURF"), modify(alike, "SUBSURF", render_levels=1)
    camera.constraints.new("TRACK_TO").target = cube
    scenes.keyframe(plain, "location", {1: (7, 0, 0), 9: (7, 5, 0)})
    picker.pick(CENTRE), bpy.context.scene.frame_set(2)
    top = picker.pick(CENTRE).location.z
    for edit, expected in [
        (lambda: configure(camera, location=(0.1, 0.2, 9)), []),
        (lambda: bpy.context.scene.frame_set(3), []),
        (lambda: configure(other, location=(4, 0, 0)), []),
        (lambda: other.select_set(True), []),
        (lambda: configure(alike.data.vertices[0], co=(-2, -2, -2)), []),
        (lambda: configure(other.data.vertices[0], co=(-2, -2, -2)), [["Other"]]),
        (lambda: configure(plain, location=(0, 0, 3)), [["Plain"]]),  # unkeyed
    ]:
        evaluated_apart.clear()
        edit()
        assert picker.pick(CENTRE).location.z == pytest.approx(top, abs=0.01)
        assert evaluated_apart == expected


def test_names_that_are_not_utf8_stop_nothing(tmp_path):
    cube, _ = scenes.cube("St?hl"), scenes.camera_above(name="St?hl camera")
    modify(cube, "SUBSURF").name = "St?hl"
    cube.data.materials.append(scenes.material("St?hl"))
    bpy.context.scene.name = bpy.context.view_layer.name = cube.data.uv_layers[0].name = "St?hl"
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "scene.blend"), compress=False)
    path.write_bytes(path.read_bytes().replace(b"St?hl", b"St\xfchl"))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    cube = next(each for each in bpy.data.objects if each.type == "MESH")
    for state in "shown", "edited", "hidden":
        if state != "shown":
            scenes.enter("EDIT" if state == "edited" else "OBJECT", cube)
        cube.hide_render = cube.hide_viewport = state == "hidden"
        for render in False, True:
            hit = Picker.from_camera(render=render, objects=[cube]).pick(CENTRE)
            assert (hit.object_name, hit.face) == ("St\\xfchl", TOP)


def test_a_blender_that_skips_the_evaluation_is_an_error_not_a_miss(monkeypatch):
    from raypick.scene.depsgraph import private_depsgraph

    cube = scenes.cube(hide_viewport=True)
    monkeypatch.setattr(private_depsgraph, "_update_as_viewports_would", lambda *_: None)
    with pytest.raises(RuntimeError, match="cannot evaluate"):
        scenes.down(Picker(objects=[cube]))
    assert bpy.data.scenes.keys() == ["Scene"]
