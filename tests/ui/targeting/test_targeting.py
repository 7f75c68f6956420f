"""What the two selecting operators take, by element, cage, X-ray and overlay."""

import bpy  # isort: skip
import bmesh
import pytest

import raypick
import scenes
from raypick.ui.state.highlight import highlight_at
from scenes import BOTTOM, TOP

pytestmark = pytest.mark.usefixtures("registered")
BOTH_MODES = pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])


@pytest.fixture
def space():
    scenes.viewport_above()
    return scenes.viewport()["area"].spaces.active


def pixel_of(point):
    return tuple(raypick.Picker.from_viewport().project(point)[0])


def click(point, **options):
    return bpy.ops.view3d.raypick_select(location=pixel_of(point), **options)


def drag(*points, **options):
    path = [{"name": "", "loc": pixel_of(each), "time": 0} for each in points]
    return bpy.ops.view3d.raypick_select_area(path=path, **options)


def selected(target, kind="polygons"):
    target.update_from_editmode()
    return {each.index for each in getattr(target.data, kind) if each.select}


def vertices_at(target, *places):
    return {each.index for each in target.data.vertices if each.co.xy[:] in places}


def edges_among(target, vertices):
    return {each.index for each in target.data.edges if vertices.issuperset(each.vertices)}


def select_mode():
    return tuple(bpy.context.tool_settings.mesh_select_mode)


@BOTH_MODES
@pytest.mark.parametrize("modifier", [None, "SUBSURF"])
def test_vertices_and_edges_by_click_and_box(space, mode, modifier):
    grid = scenes.grid(cuts=4, size=2)
    scenes.plane("Lid", size=0.2, location=(1, 1, 0.01), hide_select=mode == "EDIT")
    if modifier:
        scenes.modify(grid, modifier, levels=2)
    scenes.enter(mode, grid)
    click((-0.9, 0.1, 0), element="VERT")
    assert selected(grid, "vertices") == vertices_at(grid, (-1, 0))
    assert select_mode() == (True, False, False)
    lit = highlight_at(bpy.context, pixel_of((-0.9, 0.1, 0)), element="VERT", waits=True)
    assert lit.edges.reshape(-1, 3).tolist() == [pytest.approx((-1, 0, 0), abs=1e-6)] * 2

    click((-0.5, 0.1, 0), element="EDGE")
    assert selected(grid, "edges") == edges_among(grid, vertices_at(grid, (-1, 0), (0, 0)))
    assert select_mode() == (False, True, False)

    corners = vertices_at(grid, (0, 0), (1, 0), (0, 1), (1, 1))
    drag((-0.3, -0.3, 0), (1.3, 1.3, 0), element="VERT")
    assert selected(grid, "vertices") == corners - (
        vertices_at(grid, (1, 1)) if mode == "OBJECT" else set()
    )
    drag((-0.1, -0.1, 0), (1.1, 1.1, 0), element="EDGE")
    assert selected(grid, "edges") == edges_among(grid, corners)
    drag((-0.6, -0.1, 0), (-0.4, 0.1, 0), element="EDGE")
    assert selected(grid, "edges") == edges_among(grid, vertices_at(grid, (-1, 0), (0, 0)))


def test_a_vertex_beyond_the_reach_of_the_cursor_is_found_by_its_face(space):
    plane = scenes.plane(size=20)
    scenes.modify(plane, "SUBSURF")
    scenes.enter("EDIT", plane)
    click((1, 1, 0), element="VERT")
    assert selected(plane, "vertices") == vertices_at(plane, (20, 20))


def test_edges_are_picked_on_a_subdivided_cage(space):
    grid = scenes.grid(cuts=4, size=2)
    scenes.modify(grid, "SUBSURF", levels=2, show_on_cage=True)
    scenes.enter("EDIT", grid)
    pixel = pixel_of((-0.5, 0.1, 0))
    assert not highlight_at(bpy.context, pixel, element="EDGE").is_final
    assert len(highlight_at(bpy.context, pixel, element="EDGE", waits=True).edges) == 4
    click((-0.5, 0.1, 0), element="EDGE")
    assert selected(grid, "edges") == edges_among(grid, vertices_at(grid, (-1, 0), (0, 0)))


def test_only_the_object(space):
    cube = scenes.cube()
    click((0, 0, 1), element="OBJECT")
    assert (cube.select_get(), selected(cube), select_mode()) == (True, set(), (True, False, False))
    drag((-1, -1, 1), (0, 0, 1), element="OBJECT", mode="XOR")
    assert not cube.select_get()
    scenes.enter("EDIT", cube)
    with pytest.raises(RuntimeError, match="Object Mode"):
        click((0, 0, 1), element="OBJECT")


def test_loose_vertices_are_picked_in_edit_mode(space):
    target = scenes.mesh([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [])
    scenes.enter("EDIT", target)
    click((1.1, 0.1, 0), element="VERT")
    assert selected(target, "vertices") == {1}
    edit_mesh = bmesh.from_edit_mesh(target.data)
    bmesh.ops.translate(edit_mesh, verts=edit_mesh.verts, vec=(0, 2, 0))
    bmesh.update_edit_mesh(target.data)
    click((1, 2, 0), element="VERT", mode="SUB")
    assert selected(target, "vertices") == set()


@BOTH_MODES
def test_a_circle_takes_what_its_stroke_touches_and_intersect_keeps_what_is_common(space, mode):
    grid = scenes.grid(cuts=4, size=2)
    scenes.enter(mode, grid)
    drag((-1.5, -1.5, 0), (1.5, -1.5, 0), (1.5, -0.5, 0), shape="CIRCLE", radius=5)
    assert selected(grid) == {0, 1, 2, 3, 7}
    drag((0.5, -1.5, 0), (1.5, 1.5, 0), mode="AND")
    assert selected(grid) == {2, 3, 7}


def test_a_box_takes_no_faces_that_only_an_instance_shows(space):
    inner = scenes.collection()
    cube = scenes.cube(into=inner, scale=(0.3, 0.3, 0.3))
    scenes.instance(inner, location=(0.8, 0, 0), rotation_euler=(3.14, 0, 0))
    drag((-2, -2, 0), (2, 2, 0))
    assert {each.name for each in bpy.context.selected_objects} == {"Cube", "Empty"}
    assert selected(cube) == {TOP}


def test_a_box_joins_the_faces_seen_of_linked_duplicates_and_leaves_a_hidden_one(space):
    cube = scenes.cube(scale=(0.5, 0.5, 0.5))
    scenes.add("Turned", cube.data, location=(0, 0, 1), scale=(0.3, 0.3, -0.1))
    scenes.add("Hidden", cube.data, location=(0, 0, -2), scale=(0.1, 0.1, 0.1))
    drag((-2, -2, 0), (2, 2, 0))
    assert {each.name for each in bpy.context.selected_objects} == {"Cube", "Turned"}
    assert selected(cube) == {TOP, BOTTOM}


def test_case_62_a_new_sphere_is_deselected(space):
    for x in (-3, 0, 3):
        bpy.ops.mesh.primitive_uv_sphere_add(location=(x, 0, 0))
    bpy.ops.object.select_all(action="SELECT")
    drag((-1.3, -1.3, 0), (1.3, 1.3, 0), mode="SUB")
    assert sorted(each.location.x for each in bpy.context.selected_objects) == [-3, 3]


@BOTH_MODES
def test_case_63_adding_and_taking_keep_vertices_and_the_select_mode(space, mode):
    grid = scenes.grid(cuts=4, size=2)
    five = {0, 1, 2, 3, 4}
    for index in five:
        grid.data.vertices[index].select = True
    scenes.enter(mode, grid)
    click((1.5, 1.5, 0), mode="SUB")
    assert selected(grid, "vertices") == five
    click((1.5, 1.5, 0), mode="XOR")
    assert selected(grid, "vertices") == five | set(grid.data.polygons[15].vertices)
    assert (selected(grid), select_mode()) == ({15}, (True, False, False))
    click((1.5, 1.5, 0), mode="XOR")
    assert selected(grid, "vertices") == five


def test_case_64_the_cage_beside_the_smooth_surface(space):
    cube = scenes.cube()
    scenes.modify(cube, "SUBSURF", levels=2)
    scenes.enter("EDIT", cube)
    assert raypick.Picker.from_viewport().pick(pixel_of((0.9, 0.9, 1))) is None
    click((0.9, 0.9, 1))
    assert selected(cube) == {TOP}
    drag((0.8, 0.8, 1), (0.9, 0.9, 1), mode="XOR")
    assert selected(cube) == set()
    assert dict(highlight_at(bpy.context, pixel_of((0.9, 0.9, 1))).rows)["Face"] == str(TOP)
    assert drag((0.2, 0.2, 1), (0.7, 0.7, 1), element="VERT") == {"CANCELLED"}


def test_the_cage_follows_edits(space):
    grid = scenes.grid(cuts=2)
    scenes.modify(grid, "SUBSURF")
    grid.data.uv_layers.new()
    scenes.enter("EDIT", grid)
    pixel = pixel_of((0.5, 0.5, 0))
    assert dict(highlight_at(bpy.context, pixel).rows)["Face"] == "3"
    edit_mesh = bmesh.from_edit_mesh(grid.data)
    bmesh.ops.delete(edit_mesh, geom=edit_mesh.faces[:][:1], context="FACES")
    bmesh.update_edit_mesh(grid.data)
    rows = dict(highlight_at(bpy.context, pixel).rows)
    assert (rows["Face"], "UV" in rows) == ("2", True)


def test_beside_the_cage_a_mirrored_face_stands_for_its_original(space):
    grid = scenes.grid(cuts=2)
    builder = bmesh.new()
    builder.from_mesh(grid.data)
    bmesh.ops.translate(builder, verts=builder.verts, vec=(1.5, 0, 0))
    builder.to_mesh(grid.data)
    scenes.modify(grid, "MIRROR")
    scenes.enter("EDIT", grid)
    click((-2, 0.5, 0))
    assert selected(grid) == {3}


def test_case_65_the_retopology_overlay_hides_buried_faces(space):
    scenes.plane("Scan", size=5)
    strip = scenes.grid(cuts=2, size=2)
    strip.data.clear_geometry()
    square = [(0, 0), (1, 0), (1, 1), (0, 1)]
    points = [(x + 2 * i - 2, y, z) for i, z in enumerate((0.1, -0.1, -1)) for x, y in square]
    strip.data.from_pydata(points, [], [range(4 * i, 4 * i + 4) for i in range(3)])
    scenes.enter("EDIT", strip)
    scenes.configure(space.overlay, show_retopology=True, retopology_offset=0.2)
    drag((-3, -1, 0), (4, 2, 0))
    assert selected(strip) == {0, 1}
    drag((-3, -1, 0), (4, 2, 0), element="VERT")
    assert selected(strip, "vertices") == set(range(8))
    click((2.5, 0.5, -1))
    assert selected(strip) == set()
    space.overlay.show_retopology = False
    click((2.5, 0.5, -1))
    assert selected(strip) == {2}


@BOTH_MODES
@pytest.mark.parametrize("shading", [{"show_xray": True}, {"type": "WIREFRAME"}])
def test_case_66_a_box_in_x_ray_takes_the_faces_behind(space, mode, shading):
    cube = scenes.cube()
    scenes.modify(cube, "SUBSURF")
    scenes.enter(mode, cube)
    drag((-0.4, -0.4, 1), (0.5, 0.5, 1))
    assert BOTTOM not in selected(cube)
    scenes.configure(space.shading, **shading)
    drag((-0.4, -0.4, 1), (0.5, 0.5, 1))
    assert {TOP, BOTTOM} <= selected(cube)
    drag((-2, -2, 1), (2, 2, 1))
    assert len(selected(cube)) == 6


def test_the_hover_lights_up_objects_without_a_surface_unless_they_are_hidden(space):
    def lit(x, y, z):
        highlight = highlight_at(bpy.context, pixel_of((x, y, z)))
        return dict(highlight.rows)["Object"], len(highlight.edges)

    scenes.plane("Floor", size=4)
    image = scenes.add("Image", empty_display_type="IMAGE", location=(1, 1, 1))
    image.data = bpy.data.images.new("Picture", 8, 4)
    light = scenes.add("Light", bpy.data.lights.new("Light", "POINT"), location=(-1, 1, 1))
    scenes.cube("Cutter", display_type="WIRE", location=(0, -1, 1), scale=(0.5, 0.5, 0.5))
    bpy.ops.object.armature_add(location=(2, -1, 1), rotation=(1.57, 0, 0))
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.3, location=(-2, -1, 1))
    assert lit(1.4, 1.1, 1) == ("Image", 4)
    assert lit(-1, 1, 1) == ("Light", 1)
    assert lit(0.5, -1, 1.5) == ("Cutter", 12)
    assert lit(2, -1.5, 1) == ("Armature", 1)
    assert lit(-1.7, -1, 1) == (bpy.context.object.name, 48)
    assert lit(1.1, 1.4, 1) == lit(0, -1, 1.5) == ("Floor", 4)

    light.location.z, image.hide_select = -1, True
    assert lit(-1, 1, -1) == lit(1.4, 1.1, 1) == ("Floor", 4)
    space.shading.show_xray = True
    assert lit(-1, 1, -1) == ("Light", 1)
    space.overlay.show_extras = False
    assert lit(-1, 1, -1) == ("Floor", 4)


def test_a_mouse_move_does_not_wait_for_the_base_face(space):
    scenes.modify(scenes.cube(), "SUBSURF")
    pixel = scenes.viewport_above()[1]
    at_once = highlight_at(bpy.context, pixel)
    assert (at_once.is_final, dict(at_once.rows)["Face"]) == (False, "…")
    assert dict(highlight_at(bpy.context, pixel, waits=True).rows)["Face"] == str(TOP)
    assert highlight_at(bpy.context, pixel).is_final


def test_the_source_of_an_instance_is_unhidden_and_selected(space):
    sources = scenes.collection()
    tree = scenes.cube("Tree", into=sources, location=(20, 0, 0))
    scenes.instance(sources, location=(-20, 0, 0))
    scenes.layer_collection(sources).hide_viewport = True
    click((0, 0, 1))
    assert bpy.context.object.name == "Empty"
    bpy.ops.view3d.raypick_select_source()
    assert (bpy.context.selected_objects, bpy.context.object) == ([tree], tree)
    scenes.layer_collection(sources).exclude = True
    with pytest.raises(RuntimeError, match="Outliner"):
        bpy.ops.view3d.raypick_select_source()


def test_case_69_a_scattered_tree_is_named_and_the_ground_gets_no_picks(space):
    tree, ground = scenes.cube("Tree", location=(20, 0, 0)), scenes.plane("Ground")
    group = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput GeometryNodeObjectInfo GeometryNodeInstanceOnPoints NodeGroupOutput"
    start, info, scatter, end = map(group.nodes.new, kinds.split())
    info.inputs["Object"].default_value = tree
    group.links.new(start.outputs[0], scatter.inputs["Points"])
    group.links.new(info.outputs["Geometry"], scatter.inputs["Instance"])
    group.links.new(scatter.outputs[0], end.inputs[0])
    scenes.modify(ground, "NODES", node_group=group)
    rows = dict(highlight_at(bpy.context, pixel_of((1, 1, 1)), waits=True).rows)
    assert (rows["Object"], rows["Instancer"]) == ("Tree", "Ground")
    click((1, 1, 1))
    assert (bpy.context.selected_objects, ground.data.raypick_picks) == ([ground], "")
    bpy.ops.view3d.raypick_select_source()
    assert bpy.context.selected_objects == [tree]


def test_names_that_are_not_utf8_stop_nothing(space, tmp_path, capfd):
    cube, path = scenes.cube("St?hl"), tmp_path / "old.blend"
    cube.data.attributes.active = cube.data.attributes.new("St?hl", "FLOAT", "POINT")
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    path.write_bytes(path.read_bytes().replace(b"St?hl", b"St\xfchl"))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    [cube] = bpy.data.objects
    for mode in ("OBJECT", "EDIT"):
        scenes.enter(mode, cube)
        drag((-2, -2, 1), (2, 2, 1), element="VERT")
        click((0, 0, 1))
        assert selected(cube) == {TOP}
    assert "St\\xfchl, face 5" in capfd.readouterr().out


@pytest.mark.parametrize("element", ["FACE", "VERT", "OBJECT"])
def test_a_point_selects_its_object(space, element):
    bpy.ops.object.pointcloud_random_add()
    cloud, floor = bpy.context.object, scenes.plane(location=(0, 0, -3), size=9)
    top = max((each.co.copy() for each in cloud.data.points), key=lambda each: each.z)
    space.shading.show_xray = element == "VERT"
    assert "Point" in dict(highlight_at(bpy.context, pixel_of(top), element=element).rows)
    cloud.select_set(False)
    click(top, element=element)
    assert bpy.context.selected_objects == [cloud]
    drag((-2, -2, 0), (2, 2, 0), element=element, mode="XOR")
    assert bpy.context.selected_objects == [floor]
