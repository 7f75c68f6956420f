"""Everything with a surface: each kind of instance, and objects that are not meshes."""

import tracemalloc

import bpy
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import TOP, configure, down, modify


def of_collection(source):
    source.users_collection[0].instance_offset = (0.3, 0, 0.2)
    return scenes.instance(source.users_collection[0], scale=(1, -2, 3), rotation_euler=(1, 0, 1))


def of_nested_collections(source):
    outer = scenes.collection("Outer", linked=False)
    for x in -1, 1:
        scenes.instance(source.users_collection[0], "Inner", into=outer, location=(x, 0, 0))
    return scenes.instance(outer, rotation_euler=(0, 0.4, 1))


def on_mesh(kind):
    def build(source):
        parent = scenes.grid(cuts=2, size=1.5, instance_type=kind, location=(0, 0, 0.3))
        bpy.context.scene.collection.objects.link(source)
        source.parent = parent
        return configure(parent, show_instancer_for_render=False, show_instancer_for_viewport=False)

    return build


def on_particles(source, of=lambda source: source):
    emitter, sources = scenes.grid(size=2), source.users_collection[0]
    bpy.context.scene.collection.children.link(sources)
    scenes.layer_collection(sources).exclude = True
    scenes.particles(emitter, of(source), particle_size=1, physics_type="NO")
    return configure(emitter, show_instancer_for_render=False, show_instancer_for_viewport=False)


def on_points(make):
    def build(source):
        points = scenes.grid(cuts=2, size=1.5)
        nodes = scenes.Nodes(points)
        nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=make(nodes, source)))
        return points

    return build


def collection_info(nodes, source):
    return nodes("CollectionInfo", source.users_collection[0], Separate_Children=True)


def nested_points(nodes, source):
    return nodes("InstanceOnPoints", nodes("MeshLine", 2), Instance=nodes.object_info(source, True))


INSTANCERS = {
    "collection": of_collection,
    "nested collections": of_nested_collections,
    "faces": on_mesh("FACES"),
    "vertices": on_mesh("VERTS"),
    "particles": on_particles,
    "particle collection": lambda source: on_particles(source, lambda s: s.users_collection[0]),
    "object info": on_points(lambda nodes, source: nodes.object_info(source, True)),
    "collection info": on_points(collection_info),
    "nested nodes": on_points(nested_points),
}


def unlinked(make, **values):
    return make(into=scenes.collection("Sources", linked=False), **values)


def small_subdivided_cube():
    source = unlinked(scenes.cube)
    for vertex in source.data.vertices:
        vertex.co *= 0.5
    modify(source, "SUBSURF", levels=1, render_levels=1)
    cycles.paint_faces(source)
    return source


def some_hits(hits):
    rows, columns = hits.hit.nonzero()
    return [hits[y, x] for y, x in zip(rows[::17].tolist(), columns[::17].tolist(), strict=True)]


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("kind", INSTANCERS)
def test_instance_reports_source_face_and_instancer(kind, render):
    source = small_subdivided_cube()
    instancer = INSTANCERS[kind](source)
    scenes.camera()
    hits = Picker.from_camera(render=render).pick_image()
    matrices = {
        tuple(each.persistent_id): each.matrix_world.copy()
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance
    }
    # A viewport also draws the child of a face or vertex instancer where it stands.
    shown = [hit for hit in some_hits(hits) if render or hit.instancer or not source.parent]
    assert shown
    for hit in shown:
        assert (hit.object, hit.instancer, hit.instancer_name) == (
            source,
            instancer,
            instancer.name,
        )
        padded = (*hit.instance_id, *[2**31 - 1] * (8 - len(hit.instance_id)))
        assert hit.matrix_world == matrices[padded]
    if render or not source.parent:
        cycles.assert_matches(hits, faces=True)


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("make", [scenes.text, scenes.tube, scenes.metaball, scenes.nurbs_surface])
def test_object_that_is_not_a_mesh(make, render):
    shape = make()
    if make is scenes.metaball and not render:
        shape.data.resolution = shape.data.render_resolution
    scenes.camera()
    picker = Picker.from_camera(render=render)
    hits = picker.pick_image()
    assert {(hit.object, hit.instancer, hit.face) for hit in some_hits(hits)} == {
        (shape, None, None)
    }
    y, x = (int(each[len(each) // 2]) for each in hits.hit.nonzero())
    distances = [hit.distance for hit in picker.pick_all((x, y))]
    assert len(distances) == len(set(distances)), "the surface is there twice"
    cycles.assert_matches(hits)


@pytest.mark.parametrize("kind", ["collection", "nested collections", "object info"])
@pytest.mark.parametrize("make", [scenes.text, scenes.tube])
def test_instance_of_an_object_that_is_not_a_mesh(make, kind):
    source = unlinked(make)
    instancer = INSTANCERS[kind](source)
    scenes.camera()
    for render in False, True:
        hits = Picker.from_camera(render=render).pick_image()
        found = {(hit.object, hit.instancer, hit.face) for hit in some_hits(hits)}
        assert found == {(source, instancer, None)}
        cycles.assert_matches(hits)


@pytest.mark.parametrize("render", [False, True])
def test_copied_geometry_belongs_to_its_instancer(render):
    source = small_subdivided_cube()
    points = on_points(lambda nodes, source: nodes.object_info(source))(source)
    scenes.camera()
    hits = Picker.from_camera(render=render).pick_image()
    assert {(hit.object, hit.instancer, hit.face) for hit in some_hits(hits)} == {
        (points, points, None)
    }
    cycles.assert_matches(hits)


@pytest.mark.parametrize("render", [False, True])
def test_scatter_keeps_the_faces_of_its_ground(render):
    ground = scenes.grid(cuts=3, size=2)
    nodes = scenes.Nodes(ground)
    kinds = nodes("GeometryToInstance", nodes("MeshCube", (0.4,) * 3), nodes("MeshIcoSphere", 0.3))
    scattered = nodes("InstanceOnPoints", nodes.input, Instance=kinds, Pick_Instance=True)
    nodes.output(nodes("JoinGeometry", scattered, nodes.input))
    cycles.paint_faces(ground)
    scenes.camera()
    cycles.assert_matches(Picker.from_camera(render=render).pick_image(), faces=True)


@pytest.mark.parametrize("render", [False, True])
def test_scatter_inside_a_collection_instance(render):
    ground = unlinked(scenes.grid, cuts=2, size=1.5)
    nodes = scenes.Nodes(ground)
    scattered = nodes("InstanceOnPoints", nodes.input, Instance=nodes("MeshCube", (0.6,) * 3))
    nodes.output(nodes("JoinGeometry", scattered, nodes.input))
    cycles.paint_faces(ground)
    empty = scenes.instance(ground.users_collection[0])
    scenes.camera()
    hits = Picker.from_camera(render=render).pick_image()
    assert {hit.instancer for hit in some_hits(hits)} == {empty}
    cycles.assert_matches(hits, faces=True)


def test_instances_of_an_object_s_own_mesh_give_the_true_face_or_none():
    sphere = scenes.sphere()
    nodes = scenes.Nodes(sphere)
    shuffled = nodes("SortElements", nodes.input, Sort_Weight=nodes("InputPosition"), domain="FACE")
    nodes.output(nodes("InstanceOnPoints", nodes("MeshLine", 2), Instance=shuffled))
    cycles.paint_faces(sphere)
    scenes.camera()
    hits, reference = Picker.from_camera().pick_image(), cycles.render()
    cycles.assert_matches(hits, reference)
    assert (hits.face == reference.face)[hits.has_face].all()


def test_instance_of_a_mesh_in_edit_mode():
    cube = scenes.cube(into=scenes.collection(), location=(5, 0, 0))
    modify(cube, "SUBSURF")
    empty = scenes.instance(cube.users_collection[0], location=(-5, 0, 0))
    scenes.enter("EDIT", cube)
    hit = down(Picker())
    assert (hit.object, hit.instancer, hit.face) == (cube, empty, TOP)


def test_linked_duplicates_keep_their_own_names_and_modifiers():
    first = scenes.cube("First")
    second, third = (scenes.add(f"At {x}", first.data, location=(x, 0, 0)) for x in (3, 6))
    modify(third, "SUBSURF", levels=2)
    hits = [down(Picker(), x=x + 0.1) for x in (0, 3, 6)]
    assert [(hit.object, hit.face) for hit in hits] == [(first, TOP), (second, TOP), (third, TOP)]
    assert [hit.evaluated_face for hit in hits] == [TOP, TOP, 80]


def test_instances_share_one_copy_of_their_mesh():
    points = scenes.grid(cuts=30, size=45)
    nodes = scenes.Nodes(points)
    heavy = nodes("MeshIcoSphere", Subdivisions=6)
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=heavy))
    picker = Picker()
    tracemalloc.start()
    try:
        assert down(picker).instancer == points
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 31**2 * 20_480  # under a byte for each instanced triangle


@pytest.mark.parametrize("nested", [False, True])
def test_scatter_follows_its_instancer_with_blender_s_own_matrices(nested):
    source, ground = unlinked(scenes.cube), scenes.grid(cuts=32, size=50)
    nodes = scenes.Nodes(ground)
    instance = nested_points(nodes, source) if nested else nodes.object_info(source, True)
    turn = nodes("InputPosition")
    nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=instance, Rotation=turn))
    picker = Picker()
    for edit in [
        lambda: configure(ground, location=(0.3, 1, 2), rotation_euler=(0.1, 0.2, 0.3)),
        lambda: configure(ground, scale=(1.1, 0.9, 1.3)),
        lambda: configure(ground, name="Renamed", location=(1, 1, 1)),
        lambda: configure(source.data.vertices[0], co=(-2, -2, -2)),
    ]:
        down(picker), edit()
        snapshot = picker._resolve(needs_view=False).filtered.snapshot
        listed = bpy.context.evaluated_depsgraph_get().object_instances
        expected = [list(map(list, each.matrix_world)) for each in listed if each.is_instance]
        assert snapshot.matrices.tolist() == expected
        assert snapshot.prototypes[0].instancer_name == ground.name
    assert snapshot.prototypes[0].mesh.geometry.positions.min() == -2


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("by", ["collections", "nodes"])
def test_too_many_instances_are_refused(by, render):
    top = unlinked(scenes.cube)
    if by == "nodes":
        nodes = scenes.Nodes(scenes.plane())
        geometry = nodes.object_info(top, True)
        for _ in range(4):
            geometry = nodes("InstanceOnPoints", nodes("MeshLine", 100), Instance=geometry)
        nodes.output(geometry)
    else:
        group = top.users_collection[0]
        for _ in range(7):
            inner, group = group, scenes.collection(linked=False)
            for _ in range(12):
                scenes.instance(inner, into=group)
        scenes.instance(group)
    with pytest.raises(RuntimeError, match="instances, over the limit of 5,000,000"):
        down(Picker(render=render))


@pytest.mark.parametrize("render", [False, True])
def test_surfaces_that_come_as_instances_show_without_their_instancer(render):
    points = on_points(lambda nodes, source: nodes.object_info(source, True))(unlinked(scenes.cube))
    text, _ = scenes.text(location=(0, 0, 2)), scenes.camera()
    picker = Picker.from_camera(render=render)
    picker.pick_image()
    for each in points, text:
        setattr(each, f"show_instancer_for_{'render' if render else 'viewport'}", False)
    assert scenes.names(picker.pick_image()) == {"Cube", "Text"}
