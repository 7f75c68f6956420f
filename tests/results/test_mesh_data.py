"""Attributes, shading normals, vertices and edges at a hit."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.geometry import intersect_point_line

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import down, modify

PIXELS = [(x, y) for y in range(8, 56, 5) for x in range(20, 76, 5)]


def paint(target, name, kind, domain, width):
    items = target.data.attributes.new(name, kind, domain).data
    values = np.random.default_rng(width).random(len(items) * width)
    prop = {2: "vector", 3: "vector", 4: "color"}.get(width, "value")
    items.foreach_set(prop, (values * 9).astype(int) if kind == "INT" else values)


@pytest.fixture
def monkey():
    scenes.camera((1, -4.5, 1))
    monkey = scenes.monkey(scale=(-1.2, 0.8, 1), rotation_euler=(0.1, 0.2, 0.3))
    modify(monkey, "SUBSURF", levels=0, render_levels=1)
    return monkey


def render_with(monkeypatch, node, output, **settings):
    """Cycles' `normal` pass holds this node's output instead."""
    plain = cycles._reporting_material

    def material():
        made = plain()
        nodes = made.node_tree.nodes
        (aov,) = (each for each in nodes if getattr(each, "aov_name", "") == "flat")
        source = scenes.configure(nodes.new(node), **settings).outputs[output]
        made.node_tree.links.new(source, aov.inputs["Color"])
        return made

    monkeypatch.setattr(cycles, "_reporting_material", material)
    return cycles.render()


def assert_clicks_agree(picker, image, read):
    hits = [(hit, read(image)[y, x]) for x, y in PIXELS if (hit := picker.pick((x, y)))]
    assert len(hits) > 20
    for hit, expected in hits:
        np.testing.assert_allclose(read(hit), expected, atol=1e-6)


@pytest.mark.usefixtures("each_search")
@pytest.mark.parametrize(
    ("kind", "domain", "width"),
    [
        ("FLOAT", "POINT", 1),
        ("INT", "FACE", 1),
        ("FLOAT2", "CORNER", 2),
        ("FLOAT_VECTOR", "FACE", 3),
        ("FLOAT_COLOR", "POINT", 4),
        ("FLOAT_COLOR", "CORNER", 4),
    ],
)
def test_attributes_are_those_of_cycles(monkey, monkeypatch, kind, domain, width):
    paint(monkey, "data", kind, domain, width)
    picker = Picker.from_camera()
    image = picker.pick_image()
    values = image.attribute("data")
    assert values.shape == (64, 96, width)[: 2 + (width > 1)]
    assert np.isnan(values[~image.hit]).all()
    assert_clicks_agree(picker, image, lambda each: each.attribute("data"))
    reference = render_with(monkeypatch, "ShaderNodeAttribute", "Vector", attribute_name="data")
    error = abs(np.atleast_3d(values)[..., :3] - reference.normal[..., :width])[image.hit]
    assert (error.max(axis=1) > 2e-3).sum() <= 2


@pytest.mark.usefixtures("each_search")
@pytest.mark.parametrize("shading", ["flat", "smooth", "sharp edges", "custom"])
def test_smooth_normals_are_those_of_cycles(monkey, monkeypatch, shading):
    mesh, monkey.scale = monkey.data, (-1.1, 1.1, 1.1)
    if shading != "flat":
        mesh.shade_smooth()
    if shading == "sharp edges":
        mesh.set_sharp_from_angle(angle=0.5)
    if shading == "custom":
        monkey.modifiers.clear()
        mesh.normals_split_custom_set_from_vertices([v.co.normalized() for v in mesh.vertices])
    picker = Picker.from_camera()
    image = picker.pick_image()
    normals = image.smooth_normal
    assert_clicks_agree(picker, image, lambda each: each.smooth_normal)
    reference = render_with(monkeypatch, "ShaderNodeNewGeometry", "Normal")
    towards_camera = np.where(image.front_facing[..., None], normals, -normals)
    assert (abs(towards_camera - reference.normal)[image.hit].max(axis=1) > 5e-3).sum() <= 2
    assert np.allclose(normals[image.hit], image.normal[image.hit], atol=1e-3) == (
        shading == "flat"
    )


def test_smooth_normals_of_a_stretched_ball_are_those_of_its_ellipsoid():
    scenes.camera(), scenes.sphere(subdivisions=4, scale=(2, 1, 0.5)).data.shade_smooth()
    image = Picker.from_camera().pick_image()
    expected = (image.location / np.square([2, 1, 0.5]))[image.hit]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert abs(image.smooth_normal[image.hit] - expected).max() < 0.03


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_vertex_groups_uv_maps_edges_and_bytes(mode):
    plane = scenes.plane()
    mesh, right = plane.data, [each.index for each in plane.data.vertices if each.co.x > 0]
    (
        plane.vertex_groups.new(name="Other"),
        plane.vertex_groups.new(name="Right").add(right, 1, "ADD"),
    )
    mesh.attributes.new("label", "INT", "FACE").data[0].value = 2**30 + 1
    mesh.attributes.new("flag", "BOOLEAN", "FACE").data[0].value = True
    mesh.attributes.new("tint", "BYTE_COLOR", "CORNER").data.foreach_set(
        "color", [1, 0, 0.5, 1] * 4
    )
    on_right = [set(edge.vertices) == set(right) for edge in mesh.edges]
    mesh.attributes.new("rim", "FLOAT", "EDGE").data.foreach_set("value", on_right)
    modify(plane, "TRIANGULATE"), scenes.enter(mode, plane)
    expected = {"Right": 0.75, "Other": 0, "label": 2**30 + 1, "flag": 1, "UVMap": (0.75, 0.6)}
    expected |= {"tint": (1, 0, 0.5, 1), "position": (0.5, 0.2, 0)}
    hit, hits = down(Picker(), 0.5), Picker().cast_many([(0.5, 0.2, 9)] * 20, (0, 0, -1))
    for name, value in expected.items():
        for found in hit.attribute(name), hits.attribute(name)[0]:
            np.testing.assert_allclose(found, value, rtol=0, atol=4e-3, err_msg=name)
    plane.modifiers.clear()
    assert down(Picker(), 0.5).attribute("rim") == pytest.approx(0.375)


def test_a_mesh_that_lacks_an_attribute_gives_nan_and_an_unknown_name_an_error():
    paint(scenes.cube(), "colour", "FLOAT_COLOR", "POINT", 4), scenes.plane(location=(5, 0, 0))
    picker = Picker()
    both = picker.cast_many([(0, 0, 9), (5, 0, 9), (9, 9, 9)], (0, 0, -1))
    assert np.isnan(both.attribute("colour")).all(axis=1).tolist() == [False, True, True]
    for lacking in both[1:], both[2:]:
        assert np.isnan(lacking.attribute("colour")).sum() == 4 * len(lacking)
    assert all(map(math.isnan, down(picker, 5).attribute("colour")))
    for asked in both, both[0]:
        with pytest.raises(ValueError, match=r"'color'.*UVMap, colour, position"):
            asked.attribute("color")
    paint(bpy.data.objects["Plane"], "colour", "FLOAT", "POINT", 1)
    with pytest.raises(ValueError, match=r"'colour'.*'Cube'.*'Plane'"):
        picker.cast_many([(0, 0, 9), (5, 0, 9)], (0, 0, -1)).attribute("colour")


@pytest.mark.parametrize("picked_again", [False, True])
@pytest.mark.parametrize("render", [False, True])
def test_an_attribute_never_gives_a_later_value(render, picked_again):
    cube = scenes.cube()
    modify(cube, "SUBSURF")
    items = cube.data.attributes.new("heat", "FLOAT", "FACE").data
    items.foreach_set("value", [1] * 6)
    picker = Picker(render=render)
    results = down(picker), picker.cast_many([(0, 0, 9)], (0, 0, -1))
    cube.data.attributes["heat"].data.foreach_set("value", [2] * 6)
    cube.data.update()
    if picked_again:
        assert down(picker).attribute("heat") == 2
    for result in results:
        try:
            assert result.attribute("heat") == 1
        except ReferenceError as error:
            assert "changed" in str(error)  # noqa: PT017
    assert down(picker).attribute("heat") == 2


def nearest_by_brute_force(target, hit, displayed):
    """`displayed` takes a base vertex to where it is shown beside the hit."""
    mesh, face = target.data, target.data.polygons[hit.face]
    places = {index: target.matrix_world @ displayed(index, hit) for index in face.vertices}

    def from_edge(index):
        start, end = (places[each] for each in mesh.edges[index].vertices)
        share = min(max(intersect_point_line(hit.location, start, end)[1], 0), 1)
        return (start.lerp(end, share) - hit.location).length

    vertex = min(places, key=lambda index: (places[index] - hit.location).length)
    edge = min((mesh.loops[index].edge_index for index in face.loop_indices), key=from_edge)
    return vertex, edge, places[vertex]


@pytest.mark.parametrize("state", ["viewport", "render", "EDIT"])
@pytest.mark.parametrize("kind", ["", "SUBSURF", "TRIANGULATE", "ARRAY", "MIRROR"])
def test_vertex_and_edge_are_the_nearest_as_displayed(kind, state):
    scenes.camera((5.1, -9.3, 6.7))
    cube = scenes.cube(scale=(0.6, 1.7, 1.1), rotation_euler=(0.1, 0.1, 0.2))
    base = [vertex.co.copy() for vertex in cube.data.vertices]
    if kind == "MIRROR":
        base = [each + Vector((1.2, 0, 0)) for each in base]
        cube.data.vertices.foreach_set("co", np.ravel(base))
    if kind:
        modify(cube, kind, **({"subdivision_type": "SIMPLE"} if kind == "SUBSURF" else {}))

    def displayed(index, hit):
        x, y, z = base[index]
        beyond = hit.local_location.x > 1 + 1e-5 if kind == "ARRAY" else hit.local_location.x < 0
        return Vector(({"ARRAY": x + 2, "MIRROR": -x}.get(kind, x) if beyond else x, y, z))

    if state == "EDIT":
        scenes.enter("EDIT", cube)
    picker = Picker.from_camera(render=state == "render")
    many = picker.pick_many(PIXELS)
    found = [
        (hit, hit.vertex, hit.edge, hit.vertex_location, row)
        for row, pixel in enumerate(PIXELS)
        if (hit := picker.pick(pixel))
    ]
    assert len({each[2] for each in found}) > 5
    assert (many.vertex[~many.hit] == -1).all()
    for _, vertex, edge, place, row in found:
        assert (many.vertex[row], many.edge[row]) == (vertex, edge)
        np.testing.assert_allclose(many.vertex_location[row], place, atol=1e-6)
    if state == "EDIT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for hit, vertex, edge, place, _ in found:
        expected = nearest_by_brute_force(cube, hit, displayed)
        assert (vertex, edge) == expected[:2]
        assert (place - expected[2]).length < 1e-5


def test_a_subdivided_vertex_is_where_the_surface_shows_it():
    cube = scenes.cube()
    modify(cube, "SUBSURF", levels=2)
    hit = down(Picker(), 0.3, 0.35)
    shown = cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert cube.data.vertices[hit.vertex].co[:] == (1, 1, 1)
    assert hit.vertex_location == shown.vertices[hit.vertex].co
    assert {cube.data.vertices[each].co[1:] for each in cube.data.edges[hit.edge].vertices} == {
        (1, 1)
    }


@pytest.mark.parametrize(
    "kind", ["BEVEL", "SOLIDIFY", "WIREFRAME", "DECIMATE", "BOOLEAN", "REMESH"]
)
def test_vertex_and_edge_belong_to_the_face_and_are_none_where_it_is(kind):
    scenes.camera((1, -4.5, 1))
    monkey, cutter = scenes.monkey(), scenes.cube(location=(1.2, -1, 0), hide_viewport=True)
    settings = {"DECIMATE": {"ratio": 0.4}, "BOOLEAN": {"object": cutter}}.get(kind, {})
    modify(monkey, kind, **settings), scenes.text(location=(0, 1, 0), rotation_euler=(1.5, 0, 0))
    image = Picker.from_camera(render=False).pick_image()
    assert (image.hit & ~image.has_face).any()
    for each in image.vertex >= 0, image.edge >= 0, np.isfinite(image.vertex_location[..., 0]):
        np.testing.assert_array_equal(each, image.has_face)
    mesh = monkey.data
    for face, vertex, edge in np.stack([image.face, image.vertex, image.edge], 2)[image.has_face]:
        assert vertex in mesh.polygons[face].vertices
        assert mesh.edges[edge].key in mesh.polygons[face].edge_keys
    faceless = next(iter(image[image.hit & ~image.has_face]))
    assert (faceless.vertex, faceless.edge, faceless.vertex_location) == (None, None, None)


def test_a_change_elsewhere_leaves_the_mesh_readable():
    cube, other = scenes.cube(), scenes.plane(location=(5, 0, 0))
    modify(cube, "SUBSURF", subdivision_type="SIMPLE")
    for name in "vertex", "edge", "vertex_location", "smooth_normal":
        hit, hits = down(Picker()), Picker().cast_many([(0.1, 0.2, 10)], (0, 0, -1))
        other.location.z += 1
        np.testing.assert_allclose(getattr(hit, name), getattr(hits, name)[0])
    cube.data.update()
    assert down(Picker()).face == hit.face
    with pytest.raises(ReferenceError, match="changed"):
        hit.attribute("UVMap")
