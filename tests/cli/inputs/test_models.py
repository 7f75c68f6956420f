import base64
import json
import struct
from pathlib import Path

import bpy
import numpy as np
import pytest
from PIL import Image

SURVEY = np.array([431207.13, 5412345.67, 312.4])
KINDS = ["obj", "ply", "binary.ply", "stl"]


def write_model(kind, points, faces):
    rows = [" ".join(map(repr, each)) for each in np.array(points, float).tolist()]
    if kind == "obj":
        lines = [f"v {row}" for row in rows]
        lines += ["f " + " ".join(str(at + 1) for at in face) for face in faces]
    elif kind == "stl":
        loops = ("".join(f"vertex {rows[at]}\n" for at in face) for face in faces)
        facets = [f"facet normal 0 0 1\nouter loop\n{each}endloop\nendfacet" for each in loops]
        lines = ["solid model", *facets, "endsolid model"]
    else:
        lines = ["ply", f"format {'ascii' if kind == 'ply' else 'binary_little_endian'} 1.0"]
        lines += ["comment Tür", f"element vertex {len(rows)}"]
        lines += [f"property double {axis}" for axis in "xyz"]
        lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        lines += ["end_header"]
        if kind == "ply":
            lines += [*rows, *(" ".join(map(str, [len(face), *face])) for face in faces)]
    data = "\n".join([*lines, ""]).encode()
    if kind == "binary.ply":
        data += np.array(points, "<f8").tobytes()
        data += b"".join(struct.pack(f"<B{len(face)}i", len(face), *face) for face in faces)
    elif kind == "binary.stl":
        facets = (struct.pack("<12x9f2x", *np.ravel([points[at] for at in f])) for f in faces)
        data = struct.pack("<80sI", b"solid", len(faces)) + b"".join(facets)
    Path(f"model.{kind}").write_bytes(data)
    return f"model.{kind}"


def terrain(side=6):
    """Cells of 20 cm."""
    x, y = np.indices((side, side)).reshape(2, -1) * 0.2
    corners = [at for at in range(side * (side - 1)) if at % side < side - 1]
    faces = [[at, at + side, at + side + 1] for at in corners]
    faces += [[at, at + side + 1, at + 1] for at in corners]
    return np.stack([x, y, 0.1 * np.sin(9 * x + 5 * y)], axis=1), faces


def cast_at(run, model, targets, options="--up Z", down=(0, 0, -1)):
    np.savetxt("rays.csv", [[*(at - np.multiply(down, 5)), *down] for at in targets], "%.17g")
    outcome = run(f"cast {model} --rays rays.csv -o hits.npz {options}")
    assert outcome.status == 0, outcome.stderr
    with np.load("hits.npz") as hits:
        return dict(hits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("up", ["Y", "Z"])
def test_survey_coordinates_keep_their_precision(run, kind, up):
    """Case 46."""
    points, faces = terrain()
    model = write_model(kind, points + SURVEY, faces)
    turn = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) if up == "Y" else np.eye(3)
    centroids = (points + SURVEY)[faces].mean(axis=1) @ turn.T
    hits = cast_at(run, model, centroids, f"--up {up}", turn @ (0, 0, -1))
    assert hits["face"].tolist() == list(range(len(faces)))
    np.testing.assert_allclose(hits["location"], centroids, rtol=0, atol=1e-5)


def test_a_camera_in_survey_coordinates_sees_what_is_on_top(run):
    """Case 49: a slab 1.25 m above half of the ground."""
    points, faces = terrain()
    slab = [(-9, -9, 1.25), (0.4, -9, 1.25), (0.4, 19, 1.25)]
    model = write_model("ply", np.vstack([points, slab]) + SURVEY, [*faces, [36, 37, 38]])
    x, y, z = np.add(SURVEY, (0.4, 0.5, 20))
    pose = [[1, 0, 0, -x], [0, -1, 0, y], [0, 0, -1, z]]
    K = [[900, 0, 49.5], [0, 900, 49.5], [0, 0, 1]]
    Path("a.json").write_text(json.dumps({"K": K, "world_to_camera": pose, "size": [100, 100]}))
    open_air = np.flatnonzero(points[faces].mean(axis=1)[:, 0] > 0.4).tolist()
    seen = [int(row["face"]) for row in run(f"visible {model} --camera a.json").rows]
    assert seen == [*open_air, len(faces)]


@pytest.mark.parametrize("kind", [*KINDS, "binary.stl"])
@pytest.mark.parametrize("fault", ["collapsed", "twice"])
def test_faces_have_the_files_own_numbers(run, kind, fault):
    """Case 47."""
    points, faces = terrain(3)
    if fault == "collapsed":
        stored = [faces[0], [1, 1, 2], *faces[1:]]
    else:
        stored = [each for each in faces for _ in range(2)]
    hits = cast_at(run, write_model(kind, points, stored), points[faces].mean(axis=1))
    assert hits["face"].tolist() == list(map(stored.index, faces))


@pytest.mark.parametrize("kind", KINDS[:3])
def test_polygons_with_a_repeated_vertex_or_too_few(run, kind):
    points, faces = terrain(3)
    stored = [[0, 1], [*faces[0], faces[0][-1]], *faces[1:]]
    hits = cast_at(run, write_model(kind, points, stored), points[faces].mean(axis=1))
    assert hits["face"].tolist() == list(range(1, len(stored)))
    assert not bpy.data.meshes[0].validate()


def test_an_obj_that_is_read_again_keeps_its_objects_and_materials(run):
    Image.new("RGB", (1, 1)).save("soil.png")
    Path("model.mtl").write_text("newmtl Soil\nmap_Kd soil.png\n")
    part = "v {0} 0 0\nv {1} 0 0\nv {0} 1 0\nvt 0.5 0.25\nusemtl Soil\nf -3/-1 -2/-1 \\\n-1/-1\n"
    parts = f"o A\n{part.format(500000.1, 500001.1)}o B\n{part.format(500002.1, 500003.1)}"
    Path("model.obj").write_text(f"mtllib model.mtl\n{parts}")
    hits = cast_at(run, "model.obj", [(500000.101, 0.1, 0), (500002.101, 0.1, 0)])
    assert hits["object_names"][hits["object_index"]].tolist() == ["A", "B"]
    assert hits["uv"].tolist() == [[0.5, 0.25]] * 2
    [material] = bpy.data.objects["B"].data.materials
    assert (material.name, "Image Texture" in material.node_tree.nodes) == ("Soil", True)


def test_a_ply_that_is_read_again_has_the_attributes_of_blenders_importer(run):
    def attributes(x):
        names = [f"double {each}" for each in ("x", "y", "z", "nx", "ny", "nz", "s", "t", "heat")]
        names += [f"uchar {each}" for each in ("red", "green", "blue")]
        rows = [f"{x + a} {b} 0 0 0.6 0.8 {a} {b} {a + 7} 200 {90 * b} 3" for a, b in UNIT]
        header = ["ply", "format ascii 1.0", "element vertex 3", *map("property {}".format, names)]
        header += ["element face 1", "property list uchar int vertex_indices", "end_header"]
        Path("model.ply").write_text("\n".join([*header, *rows, "3 0 1 2", ""]))
        uv = cast_at(run, "model.ply", [(x + 0.2, 0.3, 0)])["uv"][0]
        mesh = bpy.data.meshes[0]
        colour, heat = mesh.attributes["Col"].data[2].color, mesh.attributes["heat"].data[1].value
        return [*uv, *colour, heat, *mesh.corner_normals[0].vector]

    np.testing.assert_allclose(attributes(500000), attributes(0), atol=1e-3)


UNIT = [(0, 0), (1, 0), (0, 1)]


def write_gltf(*animations, parent=None, **node):
    """A triangle at y = 0, with a morph target at y = 1. An animation is (path, times, values)."""
    gltf = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "buffers": []}

    def accessor(values):
        array, number = np.array(values, "<f4").reshape(len(values), -1), len(gltf["accessors"])
        uri = f"data:application/octet-stream;base64,{base64.b64encode(array).decode()}"
        gltf["buffers"].append({"byteLength": array.nbytes, "uri": uri})
        gltf["bufferViews"].append({"buffer": number, "byteLength": array.nbytes})
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[array.shape[1]]
        described = {"componentType": 5126, "count": len(array), "type": kind}
        gltf["accessors"].append({"bufferView": number, **described})
        return number

    primitive = {"attributes": {"POSITION": accessor([(-9, 0, -9), (0, 0, 9), (9, 0, -9)])}}
    if animations:
        primitive["targets"] = [{"POSITION": accessor([(0, 1, 0)] * 3)}]
        gltf["animations"] = [
            {
                "samplers": [{"input": accessor(times), "output": accessor(values)}],
                "channels": [{"sampler": 0, "target": {"node": 0, "path": path}}],
            }
            for path, times, values in animations
        ]
    gltf |= {"meshes": [{"primitives": [primitive]}], "nodes": [{"mesh": 0, **node}]}
    gltf["nodes"] += [{"children": [0], **parent}] if parent else []
    gltf |= {"scenes": [{"nodes": [len(gltf["nodes"]) - 1]}], "scene": 0}
    Path("model.gltf").write_text(json.dumps(gltf))
    return "model.gltf"


RISE = ("translation", [0, 1], [(0, 0, 0), (0, 3, 0)])


@pytest.mark.parametrize(("options", "height"), [("", 2.5), ("--fps 30", 2), ("--fps 62.5", 0.96)])
def test_gltf_seconds_become_frames(run, options, height):
    """Case 48."""
    hits = cast_at(run, write_gltf(RISE), [(0, 0, 0)], f"--frames 20 {options}")
    assert hits["location"][0, 2] == pytest.approx(height, abs=1e-5)


def test_gltf_animations_play_together_unless_they_are_alternatives(run):
    """Case 48."""
    morph = ("weights", [0.25, 0.75], [0, 0.5])
    fall = ("translation", [0, 1], [(0, 0, 0), (0, -3, 0)])
    grow = ("scale", [0.25, 0.75], [(1, 1, 1), (1, 3, 1)])
    hits = cast_at(run, write_gltf(RISE, morph, fall, grow), [(0, 0, 0)], "--frames 12")
    assert hits["location"][0, 2] == pytest.approx(1.5 + 2 * 0.25, abs=1e-5)


def test_gltf_turns_at_an_even_rate(run):
    turn = ("rotation", [0, 1], [(0, 0, 0, 1), (0, 0, np.sin(np.pi / 3), 0.5)])
    hits = cast_at(run, write_gltf(turn), [(1, 0, 0)], "--frames 6")
    assert hits["location"][0, 2] == pytest.approx(np.tan(np.radians(120 / 4)), abs=1e-5)


def test_gltf_in_its_own_coordinates(run):
    hits = cast_at(run, write_gltf(RISE), [(1, 0, 2)], "--up z --frames 12", down=(0, -1, 0))
    np.testing.assert_allclose(hits["location"], [(1, 1.5, 2)], atol=1e-6)


@pytest.mark.parametrize("is_turned", [False, True])
def test_gltf_in_survey_coordinates(run, is_turned):
    """Case 46. A parent often turns a survey's Z up to glTF's Y."""
    parent = {"rotation": [-(0.5**0.5), 0, 0, 0.5**0.5]} if is_turned else None
    model = write_gltf(translation=SURVEY.tolist(), parent=parent)
    hits = cast_at(run, model, [SURVEY], "" if is_turned else "--up Z", down=(0, -1, 0))
    np.testing.assert_allclose(hits["location"], [SURVEY], rtol=0, atol=1e-5)


def test_when_every_ray_misses_the_up_axis_is_suspected(run):
    model = write_model("obj", *terrain())
    Path("rays.csv").write_text("0.5,0.6,9,0,0,-1\n")
    assert "--up Z" in run(f"cast {model} --rays rays.csv").stderr
    assert run(f"cast {model} --rays rays.csv --up Z").stderr == ""
