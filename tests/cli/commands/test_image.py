import json
import os
import sys
import time
import tracemalloc
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

import scenes
from raypick import Hits, Picker
from raypick.cli import image_sequence
from raypick.cli.outputs import npz
from raypick.cli.outputs.exr import write_exr
from raypick.cli.outputs.metadata import Image as Picture
from raypick.cli.outputs.metadata import Metadata
from raypick.core.numpy_search import raster
from raypick.scene.depsgraph import private_depsgraph


@pytest.fixture
def hits(monkeypatch):
    """Searched in three parts, read in more bands, and mostly kept on the disk."""
    monkeypatch.setattr(image_sequence, "SEARCHED_PIXELS", 60 * 15)
    monkeypatch.setattr(image_sequence, "BAND_BYTES", 20_000)
    monkeypatch.setattr(npz, "HELD_BYTES", 100_000)
    scenes.camera()
    scenes.monkey()
    scenes.cube(location=(-2, 1, 0))
    return Picker.from_camera(size=(60, 40)).pick_image()


def assert_names_match(hits, names, ids):
    np.testing.assert_array_equal(
        np.append(names, "")[ids], np.append(hits.object_names, "")[hits.object_index]
    )


def read_exr(name):
    bpy.utils.expose_bundled_modules()
    from OpenImageIO import ImageBuf

    image = ImageBuf(name)
    planes = image.get_pixels().transpose(2, 0, 1)
    return image.spec(), dict(zip(image.spec().channelnames, planes, strict=True))


def test_npz(run, hits):
    assert run("image --size 60x40 -o image.npz").status == 0
    image = np.load("image.npz")
    for name in set(Hits.ARRAYS) - {"object_index", "instance_index"}:
        np.testing.assert_array_equal(image[name], getattr(hits, name), name)
    assert_names_match(hits, image["object_names"], image["object_index"])
    assert (image["frame"], image["format_version"]) == (1, 1)
    assert "smooth_normal" not in image


@pytest.mark.parametrize("options", ["", "--compress"])
def test_exr(run, hits, options):
    assert run(f"image --size 60x40 --fields all -o image.exr {options}").status == 0
    spec, channels = read_exr("image.exr")
    for channel, expected in {
        "Hit.X": hits.hit,
        "Face.X": hits.face,
        "Depth.Z": hits.depth,
        "Position.Y": hits.location[..., 1],
        "SmoothNormal.X": hits.smooth_normal[..., 0],
        "UV.V": hits.uv[..., 1],
    }.items():
        np.testing.assert_array_equal(channels[f"RayPick.{channel}"], expected.astype(np.float32))
    names = json.loads(spec["raypick:object_names"])
    assert_names_match(hits, names, channels["RayPick.Object.X"].astype(int))
    assert spec["raypick:format_version"] == 1


@pytest.mark.parametrize("options", ["", "--compress"])
def test_blender_finds_the_passes_of_an_exr(run, hits, options):
    assert run(f"image --size 60x40 -o image.exr {options}").status == 0
    image = bpy.data.images.load(str(Path("image.exr").absolute()))
    tree = bpy.data.node_groups.new("Passes", "CompositorNodeTree")
    node = scenes.configure(tree.nodes.new("CompositorNodeImage"), image=image)
    assert image.type == "MULTILAYER"
    assert {"Face", "Object", "Depth", "Position", "Normal", "UV"} <= set(node.outputs.keys())


def test_exr_refuses_ids_that_it_would_round(hits):
    about = Metadata([], [], {}, False, Picture(Picker.from_camera(size=(1, 1)).view, 1))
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


def test_instances_have_one_number_in_all_bands(run, hits):
    source = scenes.collection(linked=False)
    scenes.cube("Chair", into=source, scale=(0.4, 0.4, 0.4))
    for name, z in (("Low", -1.3), ("High", 1.2)):
        scenes.instance(source, name, location=(1.5, 0, z))
    hits = Picker.from_camera(size=(60, 40)).pick_image()
    expected = [hit and (hit.object_name, hit.instancer_name, hit.instance_id) for hit in hits]
    assert len(set(expected)) == 5
    for suffix in ("npz", "exr"):
        assert run(f"image --size 60x40 --fields instance_index -o image.{suffix}").status == 0

    spec, channels = read_exr("image.exr")
    names, listed = [*json.loads(spec["raypick:object_names"]), None], spec["raypick:instances"]
    table = [(names[a], names[b], ids and tuple(ids)) for a, b, ids in json.loads(listed)]
    index = channels["RayPick.Instance.X"].astype(int)
    assert [[*table, None][at] for at in index.ravel()] == expected
    with np.load("image.npz") as image:
        np.testing.assert_array_equal(image["instance_index"], index)
        for key, field in (("object", "object_index"), ("instancer", "instancer_index")):
            found = image[f"instances_{key}"][index[hits.hit]]
            np.testing.assert_array_equal(found, image[field][hits.hit])
        found = image["instances_id"][index[hits.hit]]
        np.testing.assert_array_equal(found, hits.instance_id[hits.hit])


def test_exr_keeps_the_precision_of_far_positions(run):
    scenes.plane(size=50, location=(431207, 5412345, 0))
    scenes.camera((431207, 5412345, 9), (431207, 5412346, 0))
    assert run("image --size 6x4 -o image.exr").status == 0
    _, channels = read_exr("image.exr")
    y = channels["RayPick.Position.Y"].astype(float) + channels["RayPick.PositionRest.Y"]
    expected = Picker.from_camera(size=(6, 4)).pick_image().location[..., 1]
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-6)


def test_memory_does_not_grow_with_the_image(run, hits, monkeypatch):
    monkeypatch.setattr(image_sequence, "SEARCHED_PIXELS", 20_000)
    monkeypatch.setattr(image_sequence, "BAND_BYTES", 400_000)
    for name in ("SPANS_AT_ONCE", "FRAGMENTS_AT_ONCE"):  # the working sizes without Numba
        monkeypatch.setattr(raster, name, 1 << 12)
    assert run("image --size 600x400 --fields face -o image.npz").status == 0  # loads the kernels
    tracemalloc.start()
    try:
        assert run("image --size 600x400 -o image.npz").status == 0
        assert tracemalloc.get_traced_memory()[1] < 20e6  # its arrays are 50 MB
    finally:
        tracemalloc.stop()


def test_each_eye(run, hits):
    bpy.context.scene.render.use_multiview = True
    for eye in ("left", "right"):
        assert run(f"image --size 60x40 --eye {eye} -o {eye}.npz").status == 0
        expected = Picker.from_camera(size=(60, 40), eye=eye).pick_image().location
        np.testing.assert_array_equal(np.load(f"{eye}.npz")["location"], expected)
    assert (np.load("left.npz")["face"] != np.load("right.npz")["face"]).any()


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later Blenders know who holds the GIL")
def test_no_file_is_written_while_an_operator_evaluates_render_geometry(run, monkeypatch):
    scenes.camera((0, -5, 1))
    wave = scenes.modify(scenes.cube(), "WAVE", show_viewport=False)
    wave.keyframe_insert("show_viewport", frame=1)  # so that the command cannot switch it on
    finished, evaluate = set(), private_depsgraph.with_render_depsgraph

    def counting(*arguments):
        finished.add((bpy.context.scene.frame_current, len(list(Path().glob("?.npz")))))
        return evaluate(*arguments)

    monkeypatch.setattr(private_depsgraph, "with_render_depsgraph", counting)
    monkeypatch.setattr(os, "fsync", lambda _: time.sleep(0.2))
    assert run("image --size 8x6 --frames 1-3 -o #.npz").status == 0
    assert finished == {(1, 0), (2, 1), (3, 2)}
