"""Going back to a picked mesh gives that mesh, or an error once it has changed."""

import bpy
import numpy as np
import pytest

import scenes
from raypick import Picker
from raypick.scene.snapshot.revisit import MOST_MAPPED_IN_USERS_DEPSGRAPH
from scenes import modify


def picked(render=False, objects=None):
    snapshot = Picker(render=render, objects=objects)._resolve(needs_view=False).filtered.snapshot
    return snapshot, snapshot.prototypes


def base_elements(snapshot, prototypes):
    snapshot.map_base_indices(prototypes, ["POINT", "EDGE"])
    return [(each.base_indices("POINT"), each.base_indices("EDGE")) for each in prototypes]


def count_faces(prototype, evaluated, mesh):
    return len(mesh.polygons)


@pytest.mark.parametrize("state", ["shown", "edited", "hidden"])
@pytest.mark.parametrize(("render", "faces"), [(False, 24), (True, 96)])
def test_mesh_is_read_as_picked_and_mapped_to_base_elements(state, render, faces):
    cube = scenes.cube()
    modify(cube, "SUBSURF", subdivision_type="SIMPLE")
    corners = np.array([each.co for each in cube.data.vertices])
    ends = np.array([each.vertices for each in cube.data.edges])
    scenes.enter("EDIT" if state == "edited" else "OBJECT", cube)
    cube.hide_render = cube.hide_viewport = state == "hidden"
    snapshot, prototypes = picked(render, [cube])
    assert snapshot.read_meshes(prototypes, count_faces) == [faces]

    [(vertices, edges)] = base_elements(snapshot, prototypes)
    positions = prototypes[0].mesh.geometry.positions
    assert sorted(vertices[vertices >= 0]) == list(range(8))
    np.testing.assert_allclose(
        positions[vertices >= 0], corners[vertices[vertices >= 0]], atol=1e-5
    )
    (pairs,) = snapshot.read_meshes(prototypes, lambda _, __, m: [e.vertices[:] for e in m.edges])
    middles = positions[pairs].mean(axis=1)
    np.testing.assert_array_equal(edges >= 0, (abs(middles) > 0.999).sum(axis=1) == 2)
    gaps = middles[edges >= 0] - corners[ends[edges[edges >= 0]]].mean(axis=1)
    assert ((abs(gaps) > 1e-5).sum(axis=1) == 1).all()


@pytest.mark.parametrize("render", [False, True])
def test_geometry_of_nodes_and_text_is_found_again(render):
    nodes = scenes.Nodes(scenes.plane())
    kinds = [
        nodes("InstanceOnPoints", nodes.input, Instance=nodes(k)) for k in ("MeshCube", "MeshCone")
    ]
    nodes.output(nodes("JoinGeometry", *kinds))
    scenes.text(hide_viewport=render)
    snapshot, prototypes = picked(render)
    assert len(prototypes) == 3
    expected = [each.mesh.faces[-1] + 1 for each in prototypes]
    assert snapshot.read_meshes(prototypes, count_faces) == expected
    assert all((vertices == -1).all() for vertices, _ in base_elements(snapshot, prototypes))


@pytest.mark.parametrize("render", [False, True])
def test_only_a_change_to_that_mesh_is_an_error(render):
    cube, other = scenes.cube(), scenes.sphere(location=(5, 0, 0))
    modify(cube, "SUBSURF")
    weights = cube.data.attributes.new("weight", "FLOAT", "POINT")
    snapshot, prototypes = picked(render)
    cube.location.x, other.data.vertices[0].co.x = 1, 2
    assert snapshot.read_meshes(prototypes[:1], count_faces) == [96 if render else 24]
    weights.data[0].value = 1
    for later in base_elements, lambda _, each: snapshot.read_meshes(each, count_faces):
        with pytest.raises(ReferenceError, match="'Cube' has changed"):
            later(snapshot, prototypes[:1])
    bpy.data.objects.remove(other)
    with pytest.raises(ReferenceError, match="'Sphere' has changed"):
        snapshot.read_meshes(prototypes[1:], count_faces)


def test_base_faces_that_were_not_mapped_are_an_error():
    modify(scenes.cube(), "SUBSURF")
    snapshot, (prototype,) = picked()
    with pytest.raises(KeyError):
        _ = prototype.base_faces
    snapshot.map_base_faces([prototype])
    assert set(prototype.base_faces) == set(range(6))


def test_base_faces_of_many_objects_at_once():
    first = scenes.grid(cuts=2)
    modify(first, "TRIANGULATE")
    for _ in range(MOST_MAPPED_IN_USERS_DEPSGRAPH):
        bpy.context.scene.collection.objects.link(first.copy())
    snapshot, prototypes = picked()
    snapshot.map_base_faces(prototypes)
    assert {tuple(sorted(each.base_faces)) for each in prototypes} == {(0, 0, 1, 1, 2, 2, 3, 3)}
