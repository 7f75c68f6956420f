from pathlib import Path

import bpy
import pytest

import scenes


@pytest.mark.parametrize("disabled", [False, True])
@pytest.mark.parametrize("kind", ["cloth", "rigid body"])
def test_a_simulation_is_the_same_however_frames_are_shared_out(run, save, kind, disabled):
    falling = scenes.grid()
    if kind == "cloth":
        scenes.modify(falling, "CLOTH")
    else:
        scenes.enter("OBJECT", falling)
        bpy.ops.rigidbody.object_add()
    falling.hide_viewport = disabled
    save()
    falling.hide_viewport = False
    scenes.play(12)
    evaluated = falling.evaluated_get(bpy.context.evaluated_depsgraph_get())
    height = (evaluated.matrix_world @ evaluated.data.vertices[0].co).z
    assert height < -0.3

    Path("rays.csv").write_text("0.1,0.2,10,0,0,-1\n")
    for frames in ("12", "3-12x3"):
        last = run(f"cast scene.blend --rays rays.csv --frames {frames}").rows[-1]
        assert float(last["world_z"]) == pytest.approx(height, abs=1e-3)


def sinking(**values):
    """A tenth in each frame."""
    target = scenes.grid(**values)
    nodes = scenes.Nodes(target)
    sink = {"Translation": (0, 0, -0.1)}
    nodes.output(nodes.simulation(nodes.input, lambda mesh: nodes("Transform", mesh, **sink)))
    return target


@pytest.fixture
def height(run, save):
    def height(options):
        save()
        Path("rays.csv").write_text("0.1,0.2,10,0,0,-1\n")
        return float(run(f"cast scene.blend --rays rays.csv {options}").rows[-1]["world_z"])

    return height


@pytest.mark.parametrize("owner", ["scene", "zone"])
def test_a_simulation_starts_with_its_own_range(height, owner):
    """Case 43."""
    [bake] = sinking().modifiers[0].bakes
    scene = scenes.configure(bpy.context.scene, frame_start=20)
    if owner == "scene":
        scenes.configure(scene, use_custom_simulation_range=True, simulation_frame_start=1)
    else:
        scenes.configure(bake, use_custom_simulation_frame_range=True, frame_start=1, frame_end=99)
    assert height("--frames 25") == pytest.approx(-2.5, abs=1e-5)


@pytest.mark.parametrize(
    ("disabled", "options"),
    [
        *((each, "") for each in ("object", "modifier", "collection")),
        ("layer", "--objects Grid"),
        ("object", "--objects Grid --viewport-geometry"),
    ],
)
def test_a_simulation_that_the_viewport_does_not_play(height, disabled, options):
    """Case 44."""
    holder = scenes.collection()
    target = sinking(into=holder, hide_viewport=disabled == "object")
    target.modifiers[0].show_viewport = disabled != "modifier"
    holder.hide_viewport = disabled == "collection"
    scenes.layer_collection(holder).exclude = disabled == "layer"
    assert height(f"--frames 10 {options}") == pytest.approx(-1, abs=1e-5)


def test_a_simulation_that_only_a_disabled_instancer_shows(height):
    """Case 44."""
    source = scenes.collection(linked=False)
    sinking(into=source)
    scenes.instance(source, location=(0, 0, 3), hide_viewport=True)
    assert height("--frames 10") == pytest.approx(2, abs=1e-5)


def test_cloth_below_a_subdivision_is_played_at_the_renders_level(height):
    """Case 44."""
    target = scenes.grid()
    subdivision = scenes.modify(target, "SUBSURF", levels=2, render_levels=2)
    scenes.modify(target, "CLOTH")
    scenes.play(10)
    played = target.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices[0].co.z
    assert played < -0.3
    subdivision.levels = 1
    bpy.context.scene.frame_set(1)
    assert height("--frames 10") == pytest.approx(played, abs=1e-3)


def test_a_simulation_that_cannot_be_played_asks_to_be_baked(run):
    scenes.camera()
    scenes.keyframe(sinking(), "hide_viewport", {1: True})
    assert "bake it" in run("visible --size 4x4 --frames 3").error


def test_a_saved_copy_keeps_the_viewports_settings(run):
    scenes.camera()
    holder = scenes.configure(scenes.collection(), hide_viewport=True)
    sinking(into=holder, hide_viewport=True).modifiers[0].show_viewport = False
    assert run("visible --size 4x4 --frames 3 --save copy.blend").status == 0
    bpy.ops.wm.open_mainfile(filepath=str(Path("copy.blend").absolute()))
    target = bpy.data.objects["Grid"]
    assert (target.hide_viewport, target.modifiers[0].show_viewport) == (True, False)
    assert len(bpy.data.collections) == 1


def test_linked_objects_are_played_and_subdivided_as_in_a_render(height, save):
    subdivision = scenes.modify(scenes.cube(), "SUBSURF", levels=2, render_levels=2)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    top = bpy.context.scene.ray_cast(depsgraph, (0.1, 0.2, 10), (0, 0, -1))[1].z
    subdivision.levels = 0
    sinking(hide_viewport=True)
    library = save("library.blend")
    for name, options in {"Grid": "--frames 10", "Cube": ""}.items():
        scenes.empty_scene()
        with bpy.data.libraries.load(str(library), link=True) as (_, linked):
            linked.objects = [name]
        bpy.context.scene.collection.objects.link(linked.objects[0])
        assert height(options) == pytest.approx(-1 if name == "Grid" else top, abs=1e-5)
