"""What follows a moving parent without being read again is what a fresh read gives."""

import bpy
import numpy as np
import pytest

import scenes
from raypick import Picker
from raypick.scene.cache.scene_cache import SCENE_CACHE
from raypick.scene.snapshot import instance_arrays, objects, snapshot
from scenes import configure

TURNED = {"location": (0.3, 1.1, 2), "rotation_euler": (0.1, 0.2, 0.3), "scale": (1.1, -0.9, 1.3)}
MOVED = {"location": (3, -2, 1), "rotation_euler": (1, 2, 3), "scale": (0.7, 2, 1)}


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(objects, "FEWEST_CHECKED_FOR_CHAINS", 1)
    monkeypatch.setattr(objects, "FEWEST_READ_IN_BULK", 1)
    monkeypatch.setattr(snapshot, "MOST_EDITED_PROTOTYPES", 1)


def seen():
    filtered = Picker()._resolve(needs_view=False).filtered
    described = [
        each._replace(mesh=each.mesh.geometry.bounds.tolist(), ordinal=0, address=0)
        for each in map(filtered.prototype_of, range(len(filtered.world)))
    ]
    ids = filtered.snapshot.instance_ids[filtered.rows].tolist()
    return list(zip(described, ids, strict=True)), filtered.world.matrices


def assert_fresh(found, tolerance=0):
    SCENE_CACHE.close()
    rows, matrices = seen()
    assert found[0] == rows
    np.testing.assert_allclose(found[1], matrices, rtol=0, atol=tolerance)


def instancer_and_child(kind, **values):
    parent = scenes.sphere(instance_type=kind, **TURNED, **values)
    configure(parent, use_instance_faces_scale=True, use_instance_vertices_rotation=True)
    child = scenes.cube(parent=parent, **TURNED)
    child.matrix_parent_inverse = parent.matrix_basis.inverted()
    child.data.materials.append(scenes.material())
    return parent, child


@pytest.mark.parametrize("shows_itself", [False, True])
@pytest.mark.parametrize("kind", ["FACES", "VERTS"])
def test_instanced_children_follow_unlisted(kind, shows_itself, monkeypatch):
    parent, _ = instancer_and_child(kind, show_instancer_for_viewport=shows_itself)
    scenes.monkey(parent=parent)
    seen()
    with monkeypatch.context() as patch:
        patch.setattr(instance_arrays, "list_instances", None)
        configure(parent, **MOVED)
        found = seen()
    assert_fresh(found, 1e-5)


@pytest.mark.parametrize("kind", ["FACES", "VERTS"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda _, child: configure(child, location=(0, 0, 1)),
        lambda _, child: configure(child, delta_scale=(1, 2, 1)),
        lambda _, child: configure(child, track_axis="POS_X"),
        lambda _, child: configure(child, display_type="WIRE"),
        lambda _, child: configure(child, hide_viewport=True),
        lambda _, child: configure(child, name="Renamed"),
        lambda _, child: configure(child, parent=None),
        lambda _, child: configure(child, data=bpy.data.meshes["Sphere"]),
        lambda _, child: configure(child.data.vertices[0], co=(-3, -3, -3)),
        lambda _, child: configure(child.active_material, use_backface_culling=True),
        lambda _, child: configure(child.constraints.new("LIMIT_LOCATION"), use_max_x=True),
        lambda parent, _: configure(bpy.data.objects["Suzanne"], parent=parent),
        lambda parent, _: configure(parent, scale=(1, 1, 0), rotation_euler=(0, 0, 0)),
        lambda parent, _: configure(parent, instance_faces_scale=2),
        lambda parent, _: configure(parent, use_instance_vertices_rotation=False),
        lambda parent, _: configure(parent, instance_type="NONE"),
        lambda parent, _: configure(parent.data.vertices[0], co=(0, 0, -3)),
    ],
)
def test_instanced_children_follow_more_than_a_move(kind, edit):
    parent, child = instancer_and_child(kind)
    scenes.monkey()
    seen()
    edit(configure(parent, **MOVED), child)
    assert_fresh(seen(), 1e-5)


@pytest.mark.parametrize("moves", [{}, MOVED])
@pytest.mark.parametrize(
    "edit",
    [
        lambda grandchild: configure(grandchild, location=(0, 0, 3)),
        lambda grandchild: configure(grandchild, parent=grandchild.parent.parent),
        lambda grandchild: configure(grandchild.data.vertices[0], co=(0, 0, 9)),
    ],
)
def test_grandchildren_are_instanced_too(edit, moves):
    parent, child = instancer_and_child("VERTS")
    grandchild = scenes.monkey(parent=child)
    seen()
    configure(parent, **moves)
    edit(grandchild)
    assert_fresh(seen(), 1e-5)


@pytest.mark.parametrize(
    "values", [{"location": (1e5, 0, 0)}, {"scale": (1, 1, 0)}, {"scale": (1, 1e-4, 1)}]
)
def test_no_rounding_is_carried_back_from_far_or_flat(values):
    parent, _ = instancer_and_child("FACES")
    configure(parent, **values)
    seen()
    configure(parent, **MOVED)
    assert_fresh(seen())


@pytest.mark.parametrize("also", [{}, {"display_type": "WIRE"}, {"name": "Renamed"}])
@pytest.mark.parametrize("edited", ["Empty", "Twin"])
def test_a_crowd_follows_its_parent(edited, also):
    root, inner = scenes.add("Root"), scenes.collection(linked=False)
    cube, outer = scenes.cube(into=inner, **TURNED), scenes.collection(linked=False)
    scenes.sphere(into=inner)
    scenes.add("Nothing", into=outer)
    for x in range(3):
        scenes.instance(inner, "Inner", into=outer, location=(x, 0, 0))
        scenes.instance(outer, parent=root, rotation_euler=(x, 1, 0))
        scenes.add("Twin", cube.data, parent=root, location=(0, x, 0))
    for values in TURNED, MOVED:
        seen()
        configure(root, **values)
    configure(bpy.data.objects[edited], **also)
    assert_fresh(seen())
