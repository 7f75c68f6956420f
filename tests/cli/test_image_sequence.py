"""An image that was patched from the last must equal one that was picked whole."""

import bpy
import numpy as np
import pytest

import scenes
import shaders
from raypick import Picker
from raypick.cli import image_sequence
from raypick.queries.context import QueryContext
from raypick.results.fields import FIELDS

FRAMES = range(1, 7)
SIZE = 96, 64
SMALL = 0.3, 0.3, 0.3


@pytest.fixture
def picked(monkeypatch):
    """The share of the image in each rectangle that is searched."""
    monkeypatch.setattr(image_sequence, "BAND_BYTES", 200_000)
    shares, image = [], QueryContext.image

    def counted(context, corner, size):
        shares.append(np.prod(size) / np.prod(SIZE))
        return image(context, corner, size)

    monkeypatch.setattr(QueryContext, "image", counted)
    scenes.camera((0.2, -9, 2))
    scenes.plane("Floor", size=30, location=(0, 0, -1))
    scenes.monkey(location=(0, 1, 0))
    return shares


def assert_each_frame_is_as_alone(run, *options):
    command = "image --size {}x{} --fields {}".format(*SIZE, ",".join(FIELDS.keys() - {"face"}))
    assert run(f"{command} --frames 1-{FRAMES[-1]} -o all/#.npz", *options).status == 0
    for frame in FRAMES:
        assert run(f"{command} --frames {frame} -o alone.npz", *options).status == 0
        with np.load("alone.npz") as alone, np.load(f"all/{frame}.npz") as patched:
            for name in alone:
                np.testing.assert_array_equal(patched[name], alone[name], f"{name} at {frame}")


def moves(actor):
    scenes.keyframe(actor, "location", {1: (-4.5, 0, 0), 3: (0.5, 1, 0), 6: (1, -1, 1.9)})


def deforms(actor):
    scenes.keyframe(scenes.rig(actor), "rotation_euler", {1: (0, 0, 0), 6: (0.3, 1, 0)})
    scenes.modify(actor, "SUBSURF")


def changes_only_its_uvs(actor):
    actor.data.uv_layers.new()
    scenes.keyframe(scenes.modify(actor, "UV_WARP"), "offset", {1: (0, 0), 6: (0.5, 0.2)})


def hides_from_the_camera(actor):
    scenes.keyframe(actor, "visible_camera", {1: True, 3: False, 5: True})


def hides(actor):
    scenes.keyframe(actor, "hide_render", {1: False, 3: True, 5: False})


def fades(actor):
    shader = shaders.Shader(actor).alpha(1.0)
    alpha = shader.tree.nodes["Principled BSDF"].inputs["Alpha"]
    scenes.keyframe(alpha, "default_value", {1: 1.0, 3: 0.0, 5: 1.0})


def meets_a_rising_threshold(actor):
    shaders.Shader(actor).alpha(0.5)
    scenes.keyframe(bpy.context.view_layer, "pass_alpha_threshold", {1: 0.1, 6: 0.9})


def emits(actor):
    source = scenes.sphere(location=(0, 0, -5))
    scenes.particles(actor, source, count=5, frame_end=5, lifetime=2, particle_size=0.1)


def is_instanced(actor):
    source = scenes.collection(linked=False)
    scenes.sphere(into=source, scale=SMALL)
    moves(scenes.instance(source))


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize(
    "act",
    [
        *(moves, deforms, changes_only_its_uvs, hides_from_the_camera, hides, fades),
        *(meets_a_rising_threshold, emits, is_instanced),
    ],
)
def test_only_what_changed_is_picked_again(run, picked, act, kind):
    bpy.context.scene.camera.data.type = kind
    act(scenes.cube(location=(0.5, -0.5, 0), scale=SMALL))
    assert_each_frame_is_as_alone(run)
    assert sum(picked) - len(FRAMES) < len(FRAMES) - 1
    locations = [np.load(f"all/{frame}.npz") for frame in (1, 4, 6)]
    assert len({each["location"].tobytes() + each["uv"].tobytes() for each in locations}) > 1


@pytest.mark.parametrize("seed", range(4))
def test_objects_that_fly_past_the_camera(run, picked, seed):
    random = np.random.default_rng(seed)
    for _ in range(2):
        path = {frame: random.uniform((-2, -11, 0), (2, -3, 3)) for frame in FRAMES}
        scenes.keyframe(scenes.cube(scale=random.uniform(0.01, 0.6, 3)), "location", path)
    assert_each_frame_is_as_alone(run)


@pytest.mark.parametrize("path", ["location", "lens"])
def test_a_camera_that_moves_and_then_rests(run, picked, path):
    camera = bpy.context.scene.camera
    if path == "lens":
        scenes.keyframe(camera.data, path, {1: 50, 3: 50.5})
    else:
        scenes.keyframe(camera, path, {1: (0.2, -9, 2), 3: (0.21, -9, 2)})
    assert_each_frame_is_as_alone(run)
    assert sum(picked) - len(FRAMES) == 3


def test_each_camera_keeps_its_own_image(run, picked):
    scenes.camera((5, -7, 3), name="Side")
    moves(scenes.cube(scale=SMALL))
    command = "image --size {}x{} --fields distance --all-cameras --frames 1-4".format(*SIZE)
    assert run(f"{command} -o {{camera}}/#.npz").status == 0
    assert sum(picked) < 5
    for name in ("Camera", "Side"):
        whole = Picker.from_camera(bpy.data.objects[name], size=SIZE).pick_image()
        np.testing.assert_array_equal(np.load(f"{name}/4.npz")["distance"], whole.distance)
