import json
import tracemalloc
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

import scenes
from raypick import Hits, Picker
from raypick.cli.outputs.exr import import_openimageio, write_exr
from raypick.cli.outputs.metadata import ImageMetadata


@pytest.fixture
def hits():
    scenes.camera()
    scenes.monkey()
    scenes.cube(location=(-2, 1, 0))
    return Picker.from_camera(size=(60, 40)).pick_image()


def assert_names_match(hits, names, ids):
    np.testing.assert_array_equal(
        np.append(names, "")[ids], np.append(hits.object_names, "")[hits.object_index]
    )


def test_npz(run, hits):
    assert run("image --size 60x40 -o image.npz").status == 0
    image = np.load("image.npz")
    for name in set(Hits.ARRAYS) - {"object_index"}:
        np.testing.assert_array_equal(image[name], getattr(hits, name), name)
    assert_names_match(hits, image["object_names"], image["object_index"])
    assert (image["frame"], image["format_version"]) == (1, 1)


def test_exr(run, hits):
    assert run("image --size 60x40 --fields all -o image.exr").status == 0
    image = import_openimageio().ImageBuf("image.exr")
    spec = image.spec()
    channels = dict(zip(spec.channelnames, image.get_pixels().transpose(2, 0, 1), strict=True))
    for channel, expected in {
        "Hit.X": hits.hit,
        "Face.X": hits.face,
        "Depth.Z": hits.depth,
        "Position.Y": hits.location[..., 1],
        "UV.V": hits.uv[..., 1],
    }.items():
        np.testing.assert_array_equal(channels[f"RayPick.{channel}"], expected.astype(np.float32))
    names = json.loads(spec["raypick:object_names"])
    assert_names_match(hits, names, channels["RayPick.Object.X"].astype(int))
    assert spec["raypick:format_version"] == 1


def test_blender_finds_the_passes_of_an_exr(run, hits):
    assert run("image --size 60x40 -o image.exr").status == 0
    image = bpy.data.images.load(str(Path("image.exr").absolute()))
    tree = bpy.data.node_groups.new("Passes", "CompositorNodeTree")
    node = scenes.configure(tree.nodes.new("CompositorNodeImage"), image=image)
    assert image.type == "MULTILAYER"
    assert {"Face", "Object", "Depth", "Position", "Normal", "UV"} <= set(node.outputs.keys())


def test_exr_refuses_ids_that_it_would_round(hits):
    import_openimageio()
    about = ImageMetadata([], view=Picker.from_camera(size=(1, 1)).view, frame=1)
    arrays = {"hit": np.ones((1, 1), bool), "face": np.full((1, 1), 2**24 + 1)}
    with pytest.raises(ValueError, match="exactly only up to"):
        write_exr(Path("image.exr"), iter([arrays]), about)


def test_png(run, hits):
    assert run("image --size 60x40 -o image.png").status == 0
    with Image.open("image.png") as image:
        pixels, legend = np.array(image), json.loads(image.text["raypick:objects"])
    np.testing.assert_array_equal(pixels[..., 3], hits.hit * 255)
    assert sorted(legend) == ["Cube", "Suzanne"]
    for index, name in enumerate(hits.object_names):
        colours, key = pixels[hits.object_index == index, :3], list(bytes.fromhex(legend[name][1:]))
        assert abs(colours / colours.max(axis=1, keepdims=True) * 255 - key).max() < 6


def test_ids_are_the_same_in_every_frame(run):
    scenes.camera_above()
    scenes.keyframe(scenes.cube("A"), "location", {1: (0, 0, 0), 2: (99, 0, 0)})
    scenes.plane("B", size=50, location=(0, 0, -3))
    assert run("image --size 3x3 --frames 1-2 -o #.npz").status == 0
    first, second = np.load("1.npz"), np.load("2.npz")
    assert (first["object_index"][1, 1], second["object_index"][1, 1]) == (0, 1)
    assert first["object_index"][0, 0] == 1
    assert first["object_names"].tolist() == second["object_names"].tolist() == ["A", "B", "Camera"]


def test_memory_is_flat_over_a_thousand_frames(run):
    scenes.camera()
    wave = scenes.modify(scenes.grid(cuts=30), "WAVE", height=0.2)
    held = {}

    def measure(scene, _):
        if scene.frame_current in (200, 600, 1000):
            held[scene.frame_current] = tracemalloc.get_traced_memory()[0], len(bpy.data.scenes)

    assert wave.speed
    bpy.app.handlers.frame_change_post.append(measure)
    tracemalloc.start()
    try:
        assert run("image --size 2x2 --fields depth --frames 1-1000 -o ids/#.npz").status == 0
    finally:
        tracemalloc.stop()
        bpy.app.handlers.frame_change_post.remove(measure)
    assert len(list(Path("ids").iterdir())) == 1000
    # A leak shows in both halves; Python regrowing its table of interned strings, only in one.
    growth = np.diff([held[frame][0] for frame in (200, 600, 1000)])
    assert growth.min() < 0.5e6  # keeping each frame's mesh would be 15 MB
    assert held[1000][1] == held[200][1]
