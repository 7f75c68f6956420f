"""Ruling out what a closed mesh hides by itself changes no answer of `visible_faces`."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import scenes
from raypick import Picker
from raypick.queries import self_occlusion


def flip(builder, faces):
    bmesh.ops.reverse_faces(builder, faces=faces)


def add_ball(builder, radius, x=0):
    made = bmesh.ops.create_icosphere(builder, subdivisions=2, radius=radius)["verts"]
    bmesh.ops.translate(builder, verts=made, vec=(x, 0, 0))
    return list({face for vertex in made for face in vertex.link_faces})


SHAPES = {
    "ball": lambda builder: None,
    "inside out": lambda builder: flip(builder, builder.faces[:]),
    "hollow": lambda builder: flip(builder, add_ball(builder, 0.5)),
    "overlapping": lambda builder: add_ball(builder, 0.7, 0.8),
    "overlapping and flipped": lambda builder: flip(builder, add_ball(builder, 0.7, 0.8)),
    "split edges": lambda builder: bmesh.ops.split_edges(builder, edges=builder.edges[:]),
    "open": lambda builder: bmesh.ops.delete(builder, geom=builder.faces[-90:], context="FACES"),
}
LENSES = {"far": {}, "parallel": {"type": "ORTHO", "ortho_scale": 30}, "cut": {"clip_start": 27}}


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("shape", SHAPES)
def test_same_faces_with_and_without(monkeypatch, shape, lens):
    scenes.camera((3, -26, 19), **LENSES[lens])
    source = scenes.sphere(subdivisions=3, into=scenes.collection(linked=False))
    builder = bmesh.new()
    builder.from_mesh(source.data)
    SHAPES[shape](builder)
    builder.to_mesh(source.data)
    holder = scenes.mesh([(3 * x, 3 * y, 0) for x in range(-3, 3) for y in range(-3, 3)], [])
    nodes = scenes.Nodes(holder)
    balls = nodes.object_info(source, as_instance=True)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=balls, Scale=(-1, 1.2, 0.8)))
    picker, ruled_out = Picker.from_camera(size=(24, 16), render=False), []
    may_show = self_occlusion.SelfOcclusion.may_show

    def watched(*arguments):
        shows = may_show(*arguments)
        ruled_out.append((~shows).sum())
        return shows

    monkeypatch.setattr(self_occlusion.SelfOcclusion, "may_show", watched)
    monkeypatch.setattr(self_occlusion, "FEWEST_TRIANGLES", 0)
    faces = picker.visible_faces()[bpy.data.objects["Sphere"]]
    assert (sum(ruled_out) > 1000) == (shape != "open")
    monkeypatch.setattr(self_occlusion, "FEWEST_INSTANCES", 10**9)
    np.testing.assert_array_equal(faces, picker.visible_faces()[source])
    assert 100 < len(faces) < len(source.data.polygons)
