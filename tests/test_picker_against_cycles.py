"""Whole images of real files and of random scenes, against Cycles."""

import random

import bpy
import numpy as np
import pytest

import cycles_reference as cycles
import depsgraph_reference as brute_force
import scenes
from raypick import Picker
from scenes import configure, modify


def frame_everything(direction, **lens):
    points = brute_force.world_triangles().reshape(-1, 3)
    centre, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max()
    eye = centre + size * 2.2 * np.divide(direction, np.linalg.norm(direction))
    scenes.camera(eye, centre, clip_start=size / 100, clip_end=size * 9, **lens)
    bpy.context.scene.timeline_markers.clear()


def test_full_hd_image_of_a_scan(samples):
    bpy.ops.wm.ply_import(filepath=str(samples / "igea.ply"))
    cycles.paint_faces(scan := bpy.context.object)
    scenes.camera(np.multiply((0.3, 0.4, 3), max(scan.dimensions)), clip_start=0.001)
    configure(bpy.context.scene.render, resolution_x=1920, resolution_y=1080)
    hits, reference = Picker.from_camera().pick_image(), cycles.render()
    cycles.assert_matches(hits, reference, allowed=20)
    # In float32, a ray within a rounding error of an edge may take either of its faces.
    to_edge = np.minimum(hits.barycentric.min(axis=-1), 1 - hits.barycentric.sum(axis=-1))
    assert ((hits.face != reference.face) & (to_edge > 0.01)).sum() <= 20


def test_sample_files(samples):
    picker, paths = None, sorted(samples.glob("*.blend"))
    assert paths
    for path in paths:
        bpy.ops.wm.open_mainfile(filepath=str(path))
        cycles.paint_faces(*{o.data: o for o in bpy.data.objects if o.type == "MESH"}.values())
        for frame, direction in (1, (1, -2, 1)), (12, (-2, 1, 0.5)):
            bpy.context.scene.frame_set(frame)
            frame_everything(direction)
            picker = picker or Picker.from_camera()
            hits, reference = picker.pick_image(), cycles.render()
            cycles.assert_matches(hits, reference)
            assert (hits.face != reference.face)[hits.has_face].sum() <= 2, path.name
            assert hits.has_face.any() or "gn_" in path.name


def random_scene(seed):
    dice = random.Random(seed)

    def vector(low, high):
        return [dice.uniform(low, high) for _ in range(3)]

    def placed(each):
        scale = [size * dice.choice([1, 1, -1]) for size in vector(0.3, 1)]
        configure(each, location=vector(-2, 2), rotation_euler=vector(-3, 3), scale=scale)
        if dice.random() < 0.3:
            setattr(each, *dice.choice(rare_settings))
        if dice.random() < 0.3:
            scenes.keyframe(each, "location", {1: vector(-2, 2), 9: vector(-2, 2)})
        return each

    rare_settings = [("hide_render", True), ("hide_viewport", True), ("visible_camera", False)]
    rare_settings += [("display_type", "WIRE"), ("show_instancer_for_render", False)]
    collections = [None, None, scenes.collection("A"), scenes.collection("B", linked=False)]
    shapes = [scenes.cube, scenes.sphere, scenes.monkey, scenes.grid, scenes.text, scenes.tube]
    objects = [placed(dice.choice(shapes)(into=dice.choice(collections))) for _ in range(8)]
    meshes = [each for each in objects if each.type == "MESH"]
    cycles.paint_faces(*meshes, scenes.plane("Floor", size=2, location=(0, 0, -2)))
    for each in meshes:
        for kind in dice.sample(["SUBSURF", "ARRAY", "WAVE", "SIMPLE_DEFORM", "SOLIDIFY"], 2):
            modify(each, kind, show_viewport=dice.random() < 0.7, show_render=dice.random() < 0.7)
        if dice.random() < 0.3:
            placed(scenes.add("Twin", each.data, parent=dice.choice(objects)))
    placed(scenes.instance(collections[3], into=collections[2]))
    placed(scenes.instance(collections[2]))
    nodes = scenes.Nodes(placed(scenes.plane("Points", size=3)))
    source = nodes.object_info(dice.choice(objects), as_instance=True)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=source, Scale=(0.5,) * 3))
    cycles.paint_faces(emitter := placed(scenes.plane("Emitter", size=2)))
    scenes.particles(emitter, dice.choice(objects), count=4, physics_type="NO")
    lens = {"type": dice.choice(["PERSP", "ORTHO"]), "shift_x": dice.uniform(-0.1, 0.1)}
    scenes.camera((dice.uniform(-8, 8), -9, dice.uniform(2, 8)), **lens)
    bpy.context.scene.frame_set(dice.randint(1, 9))


@pytest.mark.parametrize("seed", range(25))
def test_random_scene(seed):
    random_scene(seed)
    cycles.assert_matches(Picker.from_camera().pick_image(), faces=True)
