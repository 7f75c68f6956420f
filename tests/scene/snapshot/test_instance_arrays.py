"""Instances that are worked out as arrays are those that Blender lists, bit for bit."""

import bpy
import numpy as np
import pytest

import scenes
from raypick import Picker
from raypick.scene.cache.scene_cache import SCENE_CACHE
from raypick.scene.snapshot import instance_arrays, instance_check, objects
from scenes import configure, down, modify
from snapshot import changes, record_handlers, snapshot

TURNED = {"location": (0.3, 1.1, 2), "rotation_euler": (0.1, 0.2, 0.3), "scale": (1.1, -0.9, 1.3)}


@pytest.fixture(autouse=True)
def nothing_checked_yet(monkeypatch):
    monkeypatch.setattr(instance_check, "_agrees", {})


def kit():
    """A collection with all that a prop's may hold."""
    props = configure(scenes.collection(linked=False), instance_offset=(0.3, 0.1, -0.7))
    scenes.cube("Cutter", into=props, hide_viewport=True)
    scenes.add("Lamp", bpy.data.lights.new("Lamp", "POINT"), into=props)
    modify(scenes.cube(into=props, show_in_front=True, **TURNED), "SUBSURF")
    inner = scenes.collection("Inner", parent=props)
    scenes.sphere(into=inner, display_type="WIRE").data.materials.append(scenes.material())
    return props


def nested_kits(levels=2):
    inner = kit()
    for level in range(levels):
        outer = configure(scenes.collection(linked=False), instance_offset=(0.1, level, 0.2))
        scenes.instance(inner, into=outer, **TURNED, show_instancer_for_viewport=False)
        scenes.instance(inner, into=outer, hide_viewport=True)
        scenes.instance(inner, into=outer, rotation_euler=(1, 2, 3))
        if level:
            scenes.plane(into=outer, **TURNED)
        inner = outer
    return inner


def outlined_inner_instancer():
    outer = scenes.collection(linked=False)
    scenes.instance(kit(), into=outer, display_type="BOUNDS", visible_camera=False)
    return scenes.instance(outer)


def source(**values):
    return scenes.cube("Source", into=scenes.collection(linked=False), **TURNED, **values)


def on_points(nodes, instance, points=None, **values):
    points = points or nodes("MeshLine", 3, Offset=(0.3, 0.7, 0.1))
    turn = nodes("InputPosition")
    return nodes("InstanceOnPoints", points, Instance=instance, Rotation=turn, **values)


def scatter(make, points=lambda nodes: nodes.input, **values):
    def build():
        ground = scenes.grid(cuts=2, **TURNED, **values)
        ground.data.materials.append(scenes.material("Soil"))
        nodes = scenes.Nodes(ground)
        instances = on_points(nodes, make(nodes), points(nodes))
        nodes.output(nodes("JoinGeometry", instances, nodes.input))
        return ground

    return build


def painted_cube(nodes):
    return nodes("SetMaterial", nodes("MeshCube"), Material=scenes.material("Paint"))


def an_object(nodes):
    return nodes.object_info(source(), True)


def with_repeated_ids(nodes):
    number = nodes("FunctionNodeRandomValue", data_type="INT", Min=-3, Max=3)
    return nodes("SetID", nodes.input, ID=number)


def picked():
    nodes = scenes.Nodes(ground := scenes.grid(**TURNED))
    parts = [scenes.cube(into=(into := scenes.collection(linked=False))), scenes.sphere(into=into)]
    choice = nodes("CollectionInfo", parts[0].users_collection[0], Separate_Children=True)
    nodes.output(on_points(nodes, choice, nodes.input, Pick_Instance=True))
    return ground


def painted_text():
    text = scenes.text(**TURNED)
    text.data.materials.append(scenes.material())
    return text


def overridden():
    ground = scatter(painted_cube)()
    configure(ground.material_slots[0], link="OBJECT", material=scenes.material("Own"))
    return ground


def hidden_inner_collection():
    props = kit()
    props.children[0].hide_viewport = True
    return scenes.instance(props)


def in_the_scene(**switches):
    props = kit()
    bpy.context.scene.collection.children.link(props)
    configure(scenes.layer_collection(props.children[0]), **switches)
    bpy.data.objects["Cube"].hide_set(True)
    return scenes.instance(props, **TURNED)


def from_a_library(overrides):
    props = nested_kits()
    name, path = props.name, f"{bpy.app.tempdir}/kit.blend"
    bpy.data.libraries.write(path, {props})
    scenes.empty_scene()
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.collections = [name]
    empty = scenes.instance(props := wanted.collections[0], **TURNED)
    if overrides:
        where = bpy.context.scene, bpy.context.view_layer
        empty.instance_collection = props.override_hierarchy_create(*where, do_fully_editable=True)
        empty.instance_collection.objects[0].location.z += 1
    return empty


def with_members(change):
    def build():
        change(props := kit(), bpy.data.objects["Cube"])
        return scenes.instance(props, **TURNED)

    return build


def drive(target, path, expression, *index):
    target.driver_add(path, *index).driver.expression = expression


AS_ARRAYS = {
    "excluded child": lambda: in_the_scene(exclude=True),
    "child hidden in the layer": lambda: in_the_scene(hide_viewport=True),
    "linked": lambda: from_a_library(False),
    "overridden": lambda: from_a_library(True),
    "hidden in renders": lambda: scenes.instance(kit(), hide_render=True),
    "hidden empty": lambda: scenes.instance(kit(), show_instancer_for_viewport=False),
    "member twice": with_members(lambda props, cube: props.children[0].objects.link(cube)),
    "member hidden in renders": with_members(lambda _, cube: configure(cube, hide_render=True)),
    "parent outside": with_members(lambda _, cube: configure(cube, parent=source())),
    "driven member": with_members(lambda _, cube: drive(cube, "location", "frame + 2", 0)),
    "member hidden by a driver": with_members(lambda _, cube: drive(cube, "hide_viewport", "1")),
    "many": scatter(an_object, lambda nodes: nodes("MeshLine", 500)),
    "collection": lambda: scenes.instance(kit(), **TURNED),
    "nested collections": lambda: scenes.instance(nested_kits(), **TURNED),
    "outlined inner instancer": outlined_inner_instancer,
    "nested collection info": scatter(lambda nodes: nodes("CollectionInfo", nested_kits())),
    "empty collection": lambda: scenes.instance(scenes.collection(linked=False)),
    "object": scatter(an_object),
    "no ground": scatter(an_object, show_instancer_for_viewport=False),
    "outlined": scatter(an_object, display_type="BOUNDS", visible_camera=False),
    "hidden object": scatter(lambda nodes: nodes.object_info(source(hide_viewport=True), True)),
    "collection info": scatter(lambda nodes: nodes("CollectionInfo", kit())),
    "picked": picked,
    "own mesh": scatter(painted_cube),
    "copied mesh": scatter(lambda nodes: nodes.object_info(source())),
    "nested": scatter(lambda nodes: on_points(nodes, on_points(nodes, an_object(nodes)))),
    "mesh beside instances": scatter(
        lambda nodes: nodes("JoinGeometry", painted_cube(nodes), on_points(nodes, an_object(nodes)))
    ),
    "random ids": scatter(an_object, lambda nodes: nodes("DistributePointsOnFaces", nodes.input)),
    "repeated ids": scatter(an_object, with_repeated_ids),
    "text": painted_text,
    "bevelled curve": lambda: scenes.tube(**TURNED),
    "bare curve": lambda: (tube := scenes.tube(), configure(tube.data, bevel_depth=0)) and tube,
    "surface": scenes.nurbs_surface,
}
LISTED = {
    "child of a face instancer": with_members(
        lambda _, cube: configure(cube, parent=source(instance_type="FACES"))
    ),
    "child of a vertex instancer beside it": with_members(
        lambda props, cube: configure(cube, parent=scenes.plane(into=props, instance_type="VERTS"))
    ),
    "points": scatter(lambda nodes: nodes("Points", 2)),
    "material of the object": overridden,
    "hidden inner collection": hidden_inner_collection,
}


def rows():
    read = Picker()._resolve(needs_view=False).filtered.snapshot
    described = [
        each._replace(mesh=each.mesh.geometry.bounds.tolist(), ordinal=0, address=0)
        for each in read.prototypes
    ]
    columns = read.instance_ids, read.matrices, read.prototype_index
    found = zip(*map(np.ndarray.tolist, columns), strict=True)
    return [(ids, matrix, described[index]) for ids, matrix, index in sorted(found)]


@pytest.mark.parametrize("kind", AS_ARRAYS | LISTED)
def test_rows_are_those_of_blender_s_listing(kind, monkeypatch):
    def refuse(*_):
        raise instance_arrays.UnusualInstancerError

    instancer = (AS_ARRAYS | LISTED)[kind]()
    with monkeypatch.context() as patch:
        patch.setattr(instance_arrays, "FEWEST_OF_OWN_MESHES", 0)
        patch.setattr(objects, "FEWEST_CHECKED_FOR_CHAINS", 0)
        if kind in AS_ARRAYS:
            patch.setattr(instance_arrays, "list_instances", None)
        start = instancer.location.copy()
        first = rows()
        instancer.location.x += 0.7
        moved = rows()
    assert all(instance_check._agrees.values())
    monkeypatch.setattr(instance_arrays._InstanceArrays, "layout", refuse)
    SCENE_CACHE.close()
    assert moved == rows()
    instancer.location = start
    assert first == rows()
    assert first or kind in ("empty collection", "bare curve")


@pytest.mark.parametrize(
    "edit",
    [
        lambda empty: configure(empty, instance_collection=source().users_collection[0]),
        lambda empty: configure(empty, instance_type="NONE"),
        lambda empty: configure(empty, name="Renamed", location=(0, 0, 1)),
        lambda empty: configure(empty, display_type="WIRE"),
        lambda empty: configure(empty, visible_camera=False),
        lambda empty: configure(empty.instance_collection, instance_offset=(0, 0, 1)),
        lambda empty: configure(bpy.data.objects["Cutter"], hide_viewport=False),
        lambda empty: configure(bpy.data.objects["Cube"], location=(0, 0, 1)),
    ],
)
def test_a_collection_instance_follows_more_than_its_matrix(edit):
    empty = scenes.instance(kit())
    before = rows()
    edit(empty)
    after = rows()
    SCENE_CACHE.close()
    assert before != after == rows()


@pytest.mark.parametrize("kind", ["nested collections", "nested", "many", "text"])
@pytest.mark.parametrize("fault", ["ids", "chains", "source_index"])
def test_a_blender_that_lists_otherwise_is_followed(kind, fault, monkeypatch):
    def faulty(*arguments):
        layout = right(*arguments)
        shift = np.float32([[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])[..., None]
        return {
            "ids": layout._replace(ids=layout.ids - 1),
            "chains": layout._replace(
                chains=[each._replace(transforms=(shift, *each[1])) for each in layout.chains]
            ),
            "source_index": layout._replace(sources=[stranger] * len(layout.sources)),
        }[fault]

    AS_ARRAYS[kind]()
    stranger = scenes.monkey().evaluated_get(bpy.context.evaluated_depsgraph_get())
    expected, right = rows(), instance_arrays._InstanceArrays.layout
    SCENE_CACHE.close()
    instance_check._agrees.clear()
    monkeypatch.setattr(instance_arrays._InstanceArrays, "layout", faulty)
    assert rows() == expected


@pytest.mark.parametrize("driven", ["Cube", "Empty", "Inner", "Parent"])
@pytest.mark.parametrize("path", [("location", "frame", 0), ("hide_viewport", "frame == 2")])
@pytest.mark.parametrize("by_nodes", [False, True])
def test_drivers_are_followed(driven, path, by_nodes, monkeypatch):
    outer = scenes.collection(linked=False)
    scenes.instance(kit(), "Inner", into=outer)
    bpy.data.objects["Cube"].parent = scenes.add("Parent")
    if by_nodes:
        scatter(lambda nodes: nodes("CollectionInfo", outer))().name = "Empty"
    else:
        scenes.instance(outer)
    drive(bpy.data.objects[driven], *path)

    def by_frame(forget):
        for frame in 1, 2, 3:
            bpy.context.scene.frame_set(frame)
            forget()
            yield rows()

    followed = list(by_frame(lambda: None))
    monkeypatch.setattr(instance_arrays, "confirmed", lambda *_: [])
    assert followed == list(by_frame(SCENE_CACHE.close))


def test_a_member_vanishes_when_its_parent_begins_to_instance_it():
    scenes.instance(kit())
    parent = bpy.data.objects["Cube"].parent = source()
    before = rows()
    parent.instance_type = "FACES"
    assert len(rows()) == len(before) - 1


def test_repeated_ids_are_replaced_without_harm():
    ground = AS_ARRAYS["repeated ids"]()
    before = snapshot()
    with record_handlers() as fired:
        rows()
        bpy.context.view_layer.update()
    assert not fired
    assert not changes(before)
    found, handlers = [], bpy.app.handlers.depsgraph_update_post
    handlers.append(in_a_handler := lambda *_: found.append(rows()))
    ground.data.vertices[0].co.z = 1
    bpy.context.view_layer.update()
    handlers.remove(in_a_handler)
    SCENE_CACHE.close()
    assert found == [rows()]


def test_attributes_of_a_mesh_that_nodes_instance(monkeypatch):
    monkeypatch.setattr(instance_arrays, "FEWEST_OF_OWN_MESHES", 0)
    nodes = scenes.Nodes(scenes.plane(size=0.2))
    cube = nodes("StoreNamedAttribute", nodes("MeshCube"), Name="age", Value=7.0)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=cube))
    assert down(Picker()).attribute("age") == pytest.approx(7)
