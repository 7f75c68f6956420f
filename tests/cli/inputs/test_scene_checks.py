from pathlib import Path

import bpy
import pytest

import scenes

PICK = "pick scene.blend --at 48,32"
NEEDS_SCRIPTS = "len(bpy.data.scenes[:1]) + 1"


def drive(owner, path, expression, index=-1):
    owner.driver_add(path, index).driver.expression = expression


def link(library, kind):
    with bpy.data.libraries.load(str(library), link=True, relative=True) as (source, target):
        setattr(target, kind, sorted(getattr(source, kind))[:1])
    return getattr(target, kind)[0]


@pytest.fixture
def cube():
    scenes.camera_above()
    return scenes.cube()


@pytest.fixture
def library(save):
    scenes.cube(into=scenes.collection("Props")).data.materials.append(
        bpy.data.materials.new("Red")
    )
    scenes.add("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    path = save("library.blend")
    scenes.empty_scene()
    scenes.camera_above()
    save()
    return path


def test_scripts_run_only_when_asked(run_apart, save, cube):
    script = bpy.data.texts.new("script.py")
    script.write("open('ran', 'w').close(); print('hello')")
    script.use_module = True
    drive(cube, "location", NEEDS_SCRIPTS, 2)
    save()
    assert "driver of location on 'Cube'" in run_apart(PICK).error
    allowed = run_apart(f"{PICK} --allow-incomplete")
    assert allowed.rows[0]["hit"] == "1"
    assert "warning" in allowed.stderr
    assert not Path("ran").exists()
    assert run_apart(f"{PICK} --run-scripts").rows[0]["world_z"] == "3"
    assert Path("ran").exists()


@pytest.mark.parametrize("where", ["parent", "shape key", "camera", "render only"])
def test_blocked_drivers_that_shape_the_scene(run_apart, save, cube, where):
    if where == "parent":
        cube.parent = scenes.add("Empty")
        drive(cube.parent, "location", NEEDS_SCRIPTS, 2)
    elif where == "shape key":
        cube.shape_key_add()
        drive(cube.shape_key_add(), "value", NEEDS_SCRIPTS)
    elif where == "camera":
        drive(bpy.context.scene.camera.data, "lens", NEEDS_SCRIPTS)
    else:
        cube.hide_viewport = True
        drive(cube, "location", NEEDS_SCRIPTS, 2)
    save()
    assert "--run-scripts" in run_apart(PICK).error


def test_harmless_drivers(run_apart, save, cube):
    drive(cube, "location", "frame ** 2 + [1][0]", 2)  # Python, but of a kind that Blender allows
    drive(cube, "color", NEEDS_SCRIPTS, 0)
    cube.data.materials.append(bpy.data.materials.new("Red"))
    drive(cube.data.materials[0], "roughness", NEEDS_SCRIPTS)
    drive(scenes.add("Lamp", bpy.data.lights.new("Lamp", "POINT")), "location", NEEDS_SCRIPTS, 0)
    save()
    outcome = run_apart(PICK)
    assert outcome.rows[0]["world_z"] == "3"
    assert outcome.stderr == ""


@pytest.mark.parametrize("kind", ["meshes", "objects", "collections"])
def test_missing_geometry(run, save, library, kind):
    linked = link(library, kind)
    if kind == "objects":
        bpy.context.scene.collection.objects.link(linked)
    else:
        scenes.add("Local", linked) if kind == "meshes" else scenes.instance(linked)
    save()
    assert run(PICK).rows[0]["hit"] == "1"
    assert "is an input" in run("visible scene.blend --save library.blend").error
    library.unlink()
    assert "is missing from the library //library.blend" in run(PICK).error


def test_a_missing_geometry_cache(run, save, cube):
    cache = str(Path("cube.abc").absolute())
    bpy.ops.wm.alembic_export(filepath=cache, end=1, as_background_job=False)
    bpy.ops.wm.alembic_import(filepath=cache, always_add_cache_reader=True, as_background_job=False)
    save()
    assert run(PICK).rows[0]["hit"] == "1"
    scenes.empty_scene()  # Windows will not remove a file that Blender has open
    Path(cache).unlink()
    assert "cube.abc is missing" in run(PICK).error


def test_missing_appearance_is_no_reason(run, save, library):
    scenes.cube().data.materials.append(link(library, "materials"))
    scenes.add("Lamp", link(library, "lights"))
    link(library, "meshes").use_fake_user = True
    save()
    library.unlink()
    assert run(PICK).rows[0]["object"] == "Cube"


def test_a_linked_object_with_a_local_name(run, save, library):
    bpy.context.scene.collection.objects.link(link(library, "objects"))
    scenes.cube(location=(0, 0, -9), scale=(5, 5, 1))
    save()
    assert [row["object"] for row in run("visible scene.blend").rows] == [
        "Cube",
        "Cube [library.blend]",
    ]
