"""`face` through each modifier, against face numbers that Cycles renders."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import cycles_reference as cycles
import scenes
from raypick import Picker
from scenes import TOP, configure, down, modify


def plain(kind, **settings):
    return lambda target: modify(target, kind, **settings)


def through_node(kind, **values):
    def build(target):
        nodes = scenes.Nodes(target)
        nodes.output(nodes(kind, nodes.input, **values))

    return build


def hidden_cube(**values):
    return scenes.cube("Tool", into=scenes.collection(linked=False), **values)


def multires(target):
    modifier = modify(target, "MULTIRES")
    with bpy.context.temp_override(object=target):
        bpy.ops.object.multires_subdivide(modifier=modifier.name)


def mask(target):
    kept = [vertex.index for vertex in target.data.vertices if vertex.co.x > -0.3]
    target.vertex_groups.new(name="Kept").add(kept, 1.0, "REPLACE")
    modify(target, "MASK", vertex_group="Kept")


def shape_keys(target):
    target.shape_key_add()
    for point in configure(target.shape_key_add(), value=0.7).data:
        point.co.x += point.co.z


def sort_elements(target):
    nodes = scenes.Nodes(target)
    weight = nodes("InputPosition")
    nodes.output(nodes("SortElements", nodes.input, Sort_Weight=weight, domain="FACE"))


def delete_faces(target):
    nodes = scenes.Nodes(target)
    upper = nodes("ShaderNodeSeparateXYZ", nodes("InputPosition")).node.outputs["Z"]
    nodes.output(nodes("DeleteGeometry", nodes.input, Selection=upper, domain="FACE"))


def realised_copies(target):
    nodes = scenes.Nodes(target)
    copies = nodes("InstanceOnPoints", nodes("MeshLine", 2), Instance=nodes.input)
    nodes.output(nodes("RealizeInstances", copies))


def joined_primitive(target):
    nodes = scenes.Nodes(target)
    nodes.output(nodes("JoinGeometry", nodes.input, nodes("MeshCube", (3, 1, 0.4))))


def joined_object(target):
    nodes = scenes.Nodes(target)
    other = nodes("Transform", nodes.object_info(hidden_cube()), Scale=(1.5, 0.5, 0.2))
    nodes.output(nodes("JoinGeometry", other, nodes.input))


def boolean(target, **settings):
    modify(target, "BOOLEAN", object=hidden_cube(location=(1, -1, 1)), **settings)


def array_caps(target):
    modify(target, "ARRAY", count=1, end_cap=hidden_cube(), start_cap=bpy.data.objects["Tool"])


def stack(target):
    for build in mask, plain("MIRROR"), plain("SOLIDIFY"), SUBDIVISION, plain("TRIANGULATE"):
        build(target)


def skin(target):
    target.data = scenes.cube("Frame", into=scenes.collection(linked=False)).data
    modifier = modify(target, "SKIN")
    if not target.data.skin_vertices:
        with bpy.context.temp_override(object=target, modifier=modifier):
            bpy.ops.mesh.customdata_skin_add()


def shrinkwrap(target):
    SUBDIVISION(target)
    modify(target, "SHRINKWRAP", target=hidden_cube(), offset=0.1)


def smooth_by_angle(target):
    scenes.enter("OBJECT", target)
    bpy.ops.object.shade_auto_smooth()


def fallen_cloth(target):
    modify(target, "CLOTH"), SUBDIVISION(target)
    scenes.play(6)


SUBDIVISION = plain("SUBSURF", levels=1, render_levels=1)
KEEP_FACES = {
    "subdivision": SUBDIVISION,
    "multires": multires,
    "mirror": plain("MIRROR", use_bisect_axis=(True, False, False)),
    "array": plain("ARRAY", count=2),
    "solidify": plain("SOLIDIFY", thickness=-0.2),
    "triangulate": lambda target: (SUBDIVISION(target), modify(target, "TRIANGULATE")),
    "mask": mask,
    "weld": plain("WELD", merge_threshold=0.56),
    "edge split": plain("EDGE_SPLIT", split_angle=0.1),
    "build": plain("BUILD", frame_start=-50, use_random_order=True),
    "wireframe": plain("WIREFRAME", thickness=0.15),
    "armature": scenes.rig,
    "shape keys": shape_keys,
    "displace": plain("DISPLACE", strength=0.5),
    "shrinkwrap": shrinkwrap,
    "smooth by angle": smooth_by_angle,
    "weighted normal": lambda target: (SUBDIVISION(target), modify(target, "WEIGHTED_NORMAL")),
    "cloth": fallen_cloth,
    "bevel": plain("BEVEL", width=0.08, limit_method="NONE"),
    "decimate": plain("DECIMATE", ratio=0.5),
    "extrude node": through_node("ExtrudeMesh", Offset_Scale=0.3),
    "subdivide node": through_node("SubdivideMesh"),
    "flip node": through_node("FlipFaces"),
    "sort node": sort_elements,
    "delete node": delete_faces,
    "realised copies": realised_copies,
    "stack": stack,
}
ADD_FACES = {
    "exact boolean": boolean,
    "manifold boolean": lambda target: boolean(target, solver="MANIFOLD"),
    "array caps": array_caps,
    "joined primitive": joined_primitive,
    "joined object": joined_object,
}
LOSE_FACES = {
    "voxel remesh": plain("REMESH", voxel_size=0.3),
    "block remesh": plain("REMESH", mode="BLOCKS", octree_depth=3),
    "skin": skin,
    "ocean": plain("OCEAN", resolution=3, viewport_resolution=3, spatial_size=5),
    "dual mesh": through_node("DualMesh"),
    "convex hull": through_node("ConvexHull"),
}
LEFT_OUT = {"edit": {"multires", "build", "decimate", "shape keys", "cloth"}, "linked": {"cloth"}}


def link_from_library(target, folder, *, only_mesh=False):
    """Replace the scene with one that links the target, or its mesh, from a file."""
    path, name = str(folder / "library.blend"), target.name
    bpy.data.libraries.write(path, set(bpy.data.objects))
    scenes.empty_scene()
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = [name]
    linked = wanted.objects[0].copy() if only_mesh else wanted.objects[0]
    bpy.context.scene.collection.objects.link(linked)
    assert linked.data.library is not None
    return linked


def picked_and_rendered(target, way, folder):
    """The pick comes first, so that it cannot lean on the painted numbers."""
    if way == "linked":
        cycles.paint_faces(target)
        target = link_from_library(target, folder)
    scenes.camera((2.6, -4.1, 2.3))
    if way == "edit":
        for modifier in target.modifiers:
            modifier.show_in_editmode = True
        scenes.enter("EDIT", target)
    hits = Picker.from_camera(render=way == "render").pick_image()
    if way == "edit":
        bpy.ops.object.mode_set(mode="OBJECT")
    if way != "linked":
        cycles.paint_faces(target)
        scenes.play(bpy.context.scene.frame_current)
    return hits, cycles.render()


def every_way(builds):
    ways = ("object", "render", "edit", "linked")
    pairs = [(name, way) for name in builds for way in ways]
    kept = [(name, way) for name, way in pairs if name not in LEFT_OUT.get(way, ())]
    return pytest.mark.parametrize(("name", "way"), kept)


@every_way(KEEP_FACES | ADD_FACES)
def test_face_is_the_one_that_cycles_shows(name, way, tmp_path):
    target = scenes.sphere()
    (KEEP_FACES | ADD_FACES)[name](target)
    hits, reference = picked_and_rendered(target, way, tmp_path)
    cycles.assert_matches(hits, reference, faces=True)
    assert len(np.unique(hits.face)) > 5
    assert (hits.hit & ~hits.has_face).any() == (name in ADD_FACES)


@every_way(LOSE_FACES)
def test_rebuilt_surface_has_no_face(name, way, tmp_path):
    target = scenes.sphere()
    LOSE_FACES[name](target)
    hits, reference = picked_and_rendered(target, way, tmp_path)
    cycles.assert_matches(hits, reference)
    assert not hits.has_face.any()
    assert (hits.face == -1).all()


@pytest.mark.parametrize("render", [False, True])
def test_meshes_in_edit_mode_together(render):
    targets = [scenes.sphere(f"Sphere {x}", location=(x, 0, 0)) for x in (-2, 0, 2)]
    targets[1].data = targets[0].data
    for target, build in zip(targets, (SUBDIVISION, sort_elements, boolean), strict=True):
        build(target)
    targets[2].modifiers[0].show_in_editmode = True
    scenes.camera((0.3, -9, 2))
    scenes.enter("EDIT", *targets)
    for target in targets[1:]:
        editing = bmesh.from_edit_mesh(target.data)
        doomed = [scenes.edit_faces(target)[index] for index in (0, 7, 8)]
        bmesh.ops.delete(editing, geom=doomed, context="FACES")
        bmesh.update_edit_mesh(target.data)
    hits = Picker.from_camera(render=render).pick_image()
    bpy.ops.object.mode_set(mode="OBJECT")
    cycles.paint_faces(*targets[1:])
    cycles.assert_matches(hits, faces=True)


@pytest.mark.parametrize("subdivided", [False, True])
def test_face_added_in_edit_mode_indexes_the_bmesh(subdivided):
    cube = scenes.cube()
    if subdivided:
        SUBDIVISION(cube)
    scenes.enter("EDIT", cube)
    editing = bmesh.from_edit_mesh(cube.data)
    editing.faces.remove(scenes.edit_faces(cube)[1])
    corners = [editing.verts.new((x, y, 3)) for x, y in [(-2, -2), (2, -2), (0, 2)]]
    lid = editing.faces.new(corners)
    bmesh.update_edit_mesh(cube.data)
    assert scenes.edit_faces(cube)[down(Picker()).face] == lid


def test_multires_under_another_modifier_in_edit_mode():
    cube = scenes.cube()
    multires(cube)
    modify(cube, "ARRAY", count=2)
    scenes.enter("EDIT", cube)
    assert down(Picker(), x=2.1).face == TOP


@pytest.mark.parametrize("render", [False, True])
def test_local_object_on_a_linked_mesh(render, tmp_path):
    cube = scenes.cube()
    cube = link_from_library(cube, tmp_path, only_mesh=True)
    SUBDIVISION(cube)
    scenes.camera_above()
    assert Picker.from_camera(render=render).pick(scenes.CENTRE).face == TOP


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("operand", ["twin", "mapped before"])
def test_case_30_cutter_never_lends_its_own_face_numbers(operand, render):
    cube = scenes.cube()
    cutter = scenes.cube("Cutter", location=(0, 0, 1), scale=(0.5, 0.5, 0.5))
    if operand == "twin":
        cutter.data = cube.data
    else:
        modify(cutter, "TRIANGULATE")
    modify(cube, "BOOLEAN", object=cutter)
    scenes.camera_above()
    hits = Picker.from_camera(render=render).pick_all(scenes.CENTRE)
    assert [hit.face for hit in hits if hit.object == cube] == [None, scenes.BOTTOM]


@pytest.mark.parametrize("render", [False, True])
def test_simulation_zone_gives_the_true_face_or_none(render):
    sphere = scenes.sphere()
    cycles.paint_faces(sphere)
    nodes = scenes.Nodes(sphere)

    def step(geometry):
        turned = nodes("Transform", geometry, Rotation=(0.3, 0.2, 0.5))
        return nodes("SortElements", turned, Sort_Weight=nodes("InputPosition"), domain="FACE")

    nodes.output(nodes.simulation(nodes.input, step))
    scenes.camera((2.6, -4.1, 2.3))
    for frame in 1, 2, 3, 4:
        bpy.context.scene.frame_set(frame)
    hits, reference = Picker.from_camera(render=render).pick_image(), cycles.render()
    cycles.assert_matches(hits, reference)
    assert (hits.face != reference.face)[hits.has_face].sum() <= 2


@pytest.mark.parametrize("render", [False, True])
def test_explode_gives_the_true_face_or_none(render):
    """In Blender 5 it keeps face attributes but not their values."""
    sphere, _ = scenes.sphere(), scenes.camera((2.6, -4.1, 2.3))
    picker = Picker.from_camera(render=render)
    whole = picker.pick_image()
    scenes.particles(sphere, None, count=40, render_type="NONE", physics_type="NO")
    modify(sphere, "EXPLODE")
    hits = picker.pick_image()
    assert (hits.hit != whole.hit).sum() <= 2
    assert (hits.face != whole.face)[hits.has_face].sum() <= 2


def test_nodes_that_output_another_mesh_of_equal_size():
    cube = scenes.cube()
    nodes = scenes.Nodes(cube)
    nodes.output(nodes.object_info(hidden_cube()))
    hit = down(Picker())
    assert (hit.object, hit.face) == (cube, None)


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_case_30_mesh_passed_on_by_nodes_has_faces_only_on_its_owner(first, render):
    owner, borrower = scenes.cube("Owner"), scenes.cube("Borrower", location=(3, 0, 0))
    SUBDIVISION(owner)
    nodes = scenes.Nodes(borrower)
    nodes.output(nodes.object_info(owner))
    for index in first, 1 - first:
        assert down(Picker(render=render), x=0.1 + 3 * index).face == [TOP, None][index]


@pytest.mark.parametrize("render", [False, True])
@pytest.mark.parametrize("how", ["instanced", "overridden"])
def test_character_from_a_library(how, render, tmp_path):
    character = scenes.collection("Character")
    body = scenes.sphere(into=character)
    scenes.rig(body), SUBDIVISION(body), cycles.paint_faces(body)
    character.objects.link(bpy.data.objects["Rig"])
    bpy.data.libraries.write(path := str(tmp_path / "library.blend"), {character})
    scenes.empty_scene(), scenes.camera((2.6, -4.1, 2.3))
    cycles.paint_faces(scenes.cube("Sphere", location=(-2, 0, 0)))
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.collections = ["Character"]
    if how == "instanced":
        scenes.instance(wanted.collections[0])
    else:
        bpy.context.scene.collection.children.link(wanted.collections[0])
        wanted.collections[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
    picker = Picker.from_camera(render=render)
    assert len(picker.visible_faces()) == 2
    cycles.assert_matches(picker.pick_image(), faces=True)


@pytest.mark.parametrize("render", [False, True])
def test_edit_mode_on_a_posed_mesh_with_shape_keys(render):
    sphere = scenes.sphere()
    shape_keys(sphere), scenes.rig(sphere), SUBDIVISION(sphere)
    sphere.active_shape_key_index = 1
    scenes.camera((2.6, -4.1, 2.3)), cycles.paint_faces(sphere)
    scenes.enter("EDIT", sphere)
    cycles.assert_matches(Picker.from_camera(render=render).pick_image(), faces=True)


def test_modifier_that_is_on_only_in_renders():
    sphere = scenes.sphere()
    sort_elements(sphere)
    sphere.modifiers[0].show_viewport = False
    cycles.paint_faces(sphere)
    scenes.camera((2.6, -4.1, 2.3))
    reference = cycles.render()
    for render in False, True, False:
        cycles.assert_matches(Picker.from_camera(render=render).pick_image(), reference, faces=True)
