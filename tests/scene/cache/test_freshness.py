"""A kept picker is never stale, its results outlive the scene, and its caches let go."""

import gc
import random
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import cycles_reference as cycles
import depsgraph_reference as brute_force
import scenes
from raypick import Picker
from raypick.scene.snapshot.mesh import MeshCopy
from scenes import CENTRE, TOP, configure, down, layer_collection, modify


@contextmanager
def handler(name, function):
    getattr(bpy.app.handlers, name).append(function)
    try:
        yield
    finally:
        getattr(bpy.app.handlers, name).remove(function)


class Artist:
    """Each public method is one edit, mostly to a mesh object that it is handed."""

    def __init__(self, seed, folder):
        self.random, self.path = random.Random(seed), str(folder / "scene.blend")
        scenes.camera((6, -9, 5)), scenes.plane("Floor", size=3, location=(0, 0, -2))
        scenes.collection("Props"), bpy.context.scene.view_layers.new("Second")
        for _ in range(3):
            self.add(None)
        self._steps = 0

    def __call__(self):
        name = self.random.choice([name for name in vars(Artist) if not name.startswith("_")])
        meshes = [
            each for each in bpy.data.objects if each.type == "MESH" and "Floor" not in each.name
        ]
        getattr(self, name if meshes else "add")(meshes and self.random.choice(meshes))
        return name

    def _point(self):
        return [self.random.uniform(-2, 2) for _ in range(3)]

    def _toggle(self, owner, name):
        setattr(owner, name, not getattr(owner, name))

    def add(self, _):
        into = self.random.choice([None, bpy.data.collections["Props"]])
        self.random.choice([scenes.cube, scenes.sphere])(location=self._point(), into=into)

    def duplicate(self, target):
        scenes.add("Twin", target.data, location=self._point())

    def instance(self, _):
        scenes.instance(bpy.data.collections["Props"], location=self._point())

    def delete(self, target):
        # Blender itself goes on instancing the freed mesh of an object that nodes copied.
        users = bpy.data.user_map(subset=[target])[target]
        if not any(isinstance(each, bpy.types.NodeTree) for each in users):
            bpy.data.objects.remove(target)

    def rename(self, target):
        target.name = f"Renamed {self.random.random()}"

    def move(self, target):
        configure(target, location=self._point(), rotation_euler=self._point())

    def move_an_empty(self, _):
        for each in [each for each in bpy.data.objects if each.type == "EMPTY"][:1]:
            self.move(each)

    def move_the_camera(self, _):
        bpy.context.scene.camera.location.z = self.random.uniform(4, 6)

    def parent(self, target):
        target.parent = scenes.add("Parent", location=self._point())

    def instance_children(self, target):
        floor = scenes.plane("Floor", location=self._point())
        target.parent = configure(floor, instance_type=self.random.choice(["VERTS", "FACES"]))

    def adopt(self, target):
        scenes.cube(parent=target, location=self._point(), scale=(0.5,) * 3)

    def move_a_floor(self, _):
        for each in [each for each in bpy.data.objects if "Floor" in each.name][-1:]:
            self.random.choice([self.move, self.animate, self.hide])(each)

    def stop_instancing(self, _):
        for each in [each for each in bpy.data.objects if each.instance_type != "NONE"][:1]:
            each.instance_type = "NONE"

    def orphan(self, target):
        target.parent = None

    def offset_the_collection(self, _):
        bpy.data.collections["Props"].instance_offset = self._point()

    def regroup(self, target):
        props = bpy.data.collections["Props"].objects
        if target.name not in props:
            props.link(target)
        elif len(target.users_collection) > 1:
            props.unlink(target)

    def grow_hair_of(self, target):
        floor = scenes.plane("Floor", location=self._point())
        scenes.particles(floor, target, type="HAIR", count=3, particle_size=0.1)

    def resize_particles(self, _):
        for each in bpy.data.particles[:1]:
            each.particle_size = self.random.uniform(0.05, 0.2)

    def scatter_the_collection(self, _):
        nodes = scenes.Nodes(scenes.plane("Floor", location=self._point()))
        source = nodes("CollectionInfo", Collection=bpy.data.collections["Props"])
        nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=source, Scale=(0.2,) * 3))

    def bend(self, _):
        if not bpy.data.curves:
            scenes.tube(location=self._point())
        bpy.data.curves[0].bevel_depth = self.random.uniform(0.1, 0.4)

    def deform(self, target):
        target.data.vertices[0].co = self._point()

    def swap_mesh(self, target):
        target.data = self.random.choice(bpy.data.meshes)

    def edit(self, target):
        if target.visible_get():
            scenes.enter("EDIT", target)
            down(Picker())
            poked = scenes.edit_faces(target)[:1]
            bmesh.ops.poke(bmesh.from_edit_mesh(target.data), faces=poked, offset=0.5)
            bpy.ops.object.mode_set(mode="OBJECT")

    def add_modifier(self, target):
        if len(target.modifiers) < 2:
            kind = self.random.choice(["ARRAY", "SUBSURF", "WAVE"])
            modify(target, kind, **({"render_levels": 1} if kind == "SUBSURF" else {}))

    def wrap(self, target):
        if not target.modifiers:
            core = scenes.sphere("Core", location=self._point())
            modify(target, "SHRINKWRAP", target=core, offset=0.3)

    def scatter(self, target):
        nodes = scenes.Nodes(scenes.plane("Floor", location=self._point()))
        source = nodes.object_info(target, as_instance=self.random.random() < 0.5)
        nodes.output(nodes("InstanceOnPoints", nodes.input, Instance=source, Scale=(0.3,) * 3))

    def shape(self, target):
        if not target.data.shape_keys:
            target.shape_key_add()
            target.shape_key_add().data[1].co = self._point()
        target.data.shape_keys.key_blocks[1].value = self.random.random()

    def close_the_eye(self, target):
        if target.visible_get() or target.hide_get():
            target.hide_set(not target.hide_get())

    def toggle_modifier(self, target):
        for modifier in target.modifiers[:1]:
            self._toggle(modifier, self.random.choice(["show_viewport", "show_render"]))

    def change_render_levels(self, target):
        for modifier in target.modifiers:
            if modifier.type == "SUBSURF":
                modifier.render_levels = 1 - modifier.render_levels

    def hide(self, target):
        self._toggle(target, self.random.choice(["hide_viewport", "hide_render", "visible_camera"]))

    def hide_collection(self, _):
        props = bpy.data.collections["Props"]
        self._toggle(props, self.random.choice(["hide_viewport", "hide_render"]))

    def exclude(self, _):
        self._toggle(layer_collection(bpy.data.collections["Props"]), "exclude")

    def animate(self, target):
        scenes.keyframe(target, "location", {1: self._point(), 9: self._point()})
        self.change_frame(None)

    def animate_a_setting(self, target):
        owner, path, values = self.random.choice(
            [(target, "hide_viewport", (False, True)), (target, "hide_render", (True, False))]
            + [(each, "show_render", (True, False)) for each in target.modifiers]
            + [(each, "count", (1, 3)) for each in target.modifiers if each.type == "ARRAY"]
        )
        scenes.keyframe(owner, path, dict(zip((1, 5), values, strict=True)))
        self.change_frame(None)

    def animate_the_camera(self, _):
        scenes.keyframe(bpy.context.scene.camera, "location", {1: (6, -9, 5), 9: (6.5, -8, 4)})

    def drive(self, target):
        driver = target.driver_add("delta_location", 2).driver
        source = (driver.variables or [driver.variables.new()])[0].targets[0]
        configure(source, id=bpy.context.scene.camera, data_path="location.z")
        driver.expression = "var - 5 + frame / 9"

    def constrain(self, target):
        leader = self.random.choice([bpy.context.scene.camera, scenes.add("Leader")])
        kind = self.random.choice(["COPY_ROTATION", "DAMPED_TRACK"])
        target.constraints.new(kind).target = leader

    def follow_the_camera(self, target):
        if len(target.modifiers) < 2:
            nodes = scenes.Nodes(target)
            place = nodes("ObjectInfo", nodes("InputActiveCamera")).node.outputs["Location"]
            nodes.output(nodes("Transform", nodes.input, Rotation=place))

    def select(self, target):
        if target.visible_get():
            target.select_set(not target.select_get())

    def change_frame(self, _):
        bpy.context.scene.frame_set(self.random.randint(1, 9))

    def switch_view_layer(self, _):
        bpy.context.window.view_layer = self.random.choice(bpy.context.scene.view_layers)

    def undo(self, target):
        bpy.ops.ed.undo_push()
        self.deform(target), self.move(target)
        bpy.ops.ed.undo_push()
        down(Picker()), down(Picker(render=True))
        bpy.ops.ed.undo()

    def reload(self, target):
        bpy.ops.wm.save_as_mainfile(filepath=self.path)
        self.deform(target)
        down(Picker()), down(Picker(render=True))
        bpy.ops.wm.open_mainfile(filepath=self.path)

    def edit_in_a_handler(self, target):
        with handler("frame_change_post", lambda *_: self.deform(target)):
            self.change_frame(None)

    def edit_before_a_frame(self, target):
        with handler("frame_change_pre", lambda *_: self.deform(target)):
            self.change_frame(None)

    def move_beside_an_idle_handler(self, target):
        with handler("depsgraph_update_post", lambda *_: None):
            self.move(target)
            bpy.context.view_layer.update()

    def edit_in_a_depsgraph_handler(self, target):
        pending = [target]
        with handler("depsgraph_update_post", lambda *_: pending and self.deform(pending.pop())):
            self.move_the_camera(None)
            bpy.context.view_layer.update()


@pytest.fixture
def in_bulk_for_odd_seeds(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("raypick.scene.snapshot.objects.FEWEST_READ_IN_BULK", 1)
        monkeypatch.setattr("raypick.scene.snapshot.instance_arrays.FEWEST_OF_OWN_MESHES", 0)


@pytest.mark.usefixtures("in_bulk_for_odd_seeds")
@pytest.mark.parametrize("seed", range(4))
def test_random_edits_against_brute_force(seed, tmp_path):
    edit, picker, history = Artist(seed, tmp_path), Picker(), []
    origins, directions = brute_force.scattered_rays(60, seed)
    for _ in range(70):
        history += [edit() for _ in range(edit.random.choice([1, 1, 3]))]
        hits = picker.cast_many(origins, directions)
        found = [hits[row] for row in np.flatnonzero(hits.hit).tolist()]
        assert hits.distance == pytest.approx(brute_force.distances(origins, directions)), history[
            -4:
        ]
        for hit in found:
            assert hit.object.name == hit.object_name
            assert hit.face is None or hit.face < len(hit.object.data.polygons)


@pytest.mark.parametrize("seed", range(4, 7))
def test_random_edits_against_cycles(seed, tmp_path):
    edit, picker = Artist(seed, tmp_path), Picker.from_camera()
    for _ in range(30):
        picker.pick(CENTRE)  # after the render, whose settings count as a change
        history = [edit() for _ in range(2)]
        hits = picker.pick_image()
        assert cycles.differing(hits, cycles.render()).sum() <= 2, history


class RenderReference(bpy.types.RenderEngine):
    """Every triangle of a real render's depsgraph."""

    bl_idname = bl_label = "REFERENCE"

    def render(self, depsgraph):
        if depsgraph.view_layer == bpy.context.view_layer:
            RenderReference.triangles = brute_force.world_triangles(depsgraph)


@pytest.mark.usefixtures("in_bulk_for_odd_seeds")
@pytest.mark.parametrize("seed", range(7, 11))
def test_runs_of_random_edits_against_a_render_s_depsgraph(seed, tmp_path):
    """A render resets much, so each check comes after several edits that the picker followed."""
    edit, picker, pauses = Artist(seed, tmp_path), Picker(render=True), random.Random(seed)
    origins, directions = brute_force.scattered_rays(60, seed)
    bpy.utils.register_class(RenderReference)
    try:
        bpy.context.scene.render.engine = RenderReference.bl_idname
        for _ in range(16):
            history = []
            for _ in range(4):
                down(picker)
                history += [edit() for _ in range(pauses.choice([1, 1, 2]))]
            found = picker.cast_many(origins, directions).distance
            shown = Picker().cast_many(origins, directions).distance
            assert shown == pytest.approx(brute_force.distances(origins, directions)), history
            bpy.ops.render.render()
            expected = brute_force.distances(origins, directions, RenderReference.triangles)
            assert found == pytest.approx(expected), history
    finally:
        bpy.utils.unregister_class(RenderReference)


def disabled(cube):
    cube.hide_viewport = True
    return cube


def subdivision_levels(cube):
    modifier = modify(cube, "SUBSURF", render_levels=1)
    return lambda: configure(modifier, render_levels=2)


def modifier_back_on_in_renders(cube):
    modify(cube, "SUBSURF")
    modifier = modify(cube, "ARRAY", show_render=False)
    return lambda: configure(modifier, show_render=True)


def modifier_of_a_hidden_target(cube):
    target = scenes.sphere(hide_render=True)
    modify(target, "SUBSURF"), modify(cube, "SHRINKWRAP", target=target)
    modifier = modify(target, "DISPLACE")
    return lambda: configure(modifier, show_render=False)


def last_user_of_a_hidden_particle(cube):
    source, user = scenes.sphere(hide_render=True), scenes.plane(location=(0, 0, -50))
    modify(source, "ARRAY"), modify(user, "SHRINKWRAP", target=source)
    scenes.particles(cube, source, type="HAIR", particle_size=0.1)
    scenes.keyframe(user, "hide_render", {2: True, 1: False})
    return lambda: bpy.context.scene.frame_set(2)


def child_count(cube):
    source = scenes.sphere(into=scenes.collection(linked=False))
    settings = scenes.particles(cube, source, child_type="SIMPLE", child_percent=1, child_radius=1)
    settings.rendered_child_count = 1
    return lambda: configure(settings, rendered_child_count=4)


def curve_resolution(cube):
    curve = configure(scenes.tube(location=(0, 0, 1.2)).data, render_resolution_u=1)
    return lambda: configure(curve, render_resolution_u=8)


def surface_resolution(cube):
    surface = configure(scenes.nurbs_surface().data, render_resolution_v=1)
    return lambda: configure(surface, render_resolution_v=8)


def disabled_transform(cube):
    disabled(cube)
    return lambda: configure(cube, location=(1, 0, 0))


def disabled_mesh(cube):
    disabled(cube)
    return lambda: configure(cube.data.vertices[5], co=(2, -2, 2))


def disabled_modifier(cube):
    modifier = modify(disabled(cube), "ARRAY", count=1)
    return lambda: configure(modifier, count=2)


def disabled_parent(cube):
    disabled(cube).parent = scenes.add("Parent", hide_viewport=True)
    return lambda: configure(cube.parent, location=(0, 0, 1))


def disabled_keyframe(cube):
    disabled(cube).keyframe_insert("location")
    curve = cube.animation_data.action.layers[0].strips[0].channelbags[0].fcurves[2]
    return lambda: configure(curve.keyframe_points[0], co=(1, 1))


def disabled_nodes(cube):
    nodes = scenes.Nodes(disabled(cube))
    nodes.output(moved := nodes("Transform", nodes.input))
    return lambda: configure(moved.node.inputs["Translation"], default_value=(0, 0, 1))


def disabled_text(cube):
    text = disabled(scenes.text(location=(0, 0, 1.2)))
    return lambda: configure(text.data, body="WOW")


def disabled_shape_key(cube):
    disabled(cube).shape_key_add()
    key = configure(cube.shape_key_add(), value=0)
    key.data[5].co = (2, -2, 2)
    return lambda: configure(key, value=1)


def source_of_a_disabled_instancer(cube):
    source = scenes.sphere(into=scenes.collection(linked=False))
    disabled(scenes.instance(source.users_collection[0], location=(0, 0, 1)))
    return lambda: configure(source, location=(1, 0, 0))


def cutter_of_a_render_only_modifier(cube):
    cutter = scenes.sphere(into=scenes.collection(linked=False), location=(1, -1, 1))
    modify(cube, "BOOLEAN", object=cutter, show_viewport=False)
    return lambda: configure(cutter, location=(-1, -1, 1))


def simplify(cube):
    modify(cube, "SUBSURF")
    render = configure(bpy.context.scene.render, use_simplify=True)
    return lambda: configure(render, simplify_subdivision_render=0)


def frame_without_an_update(cube):
    scenes.keyframe(cube, "location", {1: (0, 0, 0), 5: (0, 0, 1)})
    return lambda: configure(bpy.context.scene, frame_current=5)


def another_scene(cube):
    other = bpy.data.scenes.new("Other")
    other.collection.objects.link(scenes.sphere(into=scenes.collection(linked=False)))
    configure(other, camera=bpy.context.scene.camera)
    configure(other.render, resolution_x=96, resolution_y=64)
    return lambda: configure(bpy.context.window, scene=other)


def handlers_cleared_by_a_script(cube):
    def change():
        bpy.app.handlers.depsgraph_update_post.clear()
        cube.location.z = 1
        bpy.context.view_layer.update()

    return change


@pytest.mark.parametrize(
    "prepare",
    [
        subdivision_levels,
        modifier_back_on_in_renders,
        modifier_of_a_hidden_target,
        last_user_of_a_hidden_particle,
        child_count,
        curve_resolution,
        surface_resolution,
        disabled_transform,
        disabled_mesh,
        disabled_modifier,
        disabled_parent,
        disabled_keyframe,
        disabled_nodes,
        disabled_text,
        disabled_shape_key,
        source_of_a_disabled_instancer,
        cutter_of_a_render_only_modifier,
        simplify,
        frame_without_an_update,
        another_scene,
        handlers_cleared_by_a_script,
    ],
)
@pytest.mark.parametrize("with_another_edit", [False, True])
def test_camera_picker_follows_an_edit_that_no_handler_reports(prepare, with_another_edit):
    camera = scenes.camera()
    change, picker = prepare(scenes.cube()), Picker.from_camera()
    before = picker.pick_image()
    if with_another_edit:
        camera.select_set(True)
    change()
    after, reference = picker.pick_image(), cycles.render()
    assert cycles.differing(before, reference).sum() > 2
    cycles.assert_matches(after, reference)


@pytest.mark.parametrize("render", [False, True])
def test_faces_follow_a_reordering_that_keeps_the_shape(render):
    cube = scenes.cube()
    modify(cube, "SUBSURF")
    picker = Picker(render=render)
    assert down(picker).face == TOP
    scenes.enter("EDIT", cube)
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.sort_elements(type="REVERSE", elements={"FACE"})
    assert down(picker).face == 0
    bpy.ops.object.mode_set(mode="OBJECT")
    assert down(picker).face == 0


@pytest.mark.parametrize("render", [False, True])
def test_uvs_and_materials_follow_edits(render):
    plane, picker = scenes.plane(), Picker(render=render)
    before = down(picker)
    for corner in plane.data.uv_layers[0].uv:
        corner.vector *= 2
    plane.data.materials.append(None), plane.data.materials.append(None)
    plane.data.polygons[0].material_index = 1
    after = down(picker)
    assert tuple(after.uv) == pytest.approx(tuple(2 * before.uv))
    assert (before.material_index, after.material_index) == (0, 1)


def test_one_eye_opens_as_another_closes():
    upper, lower = scenes.plane("Upper", location=(0, 0, 1)), scenes.plane("Lower")
    picker = Picker()
    for shown, hidden in (lower, upper), (upper, lower), (lower, upper):
        shown.hide_set(False), hidden.hide_set(True)
        assert down(picker).object == shown


@pytest.mark.parametrize("render", [False, True])
def test_faces_follow_edits_that_keep_the_number_of_triangles(render):
    """Faces that were traced before an edit may be used again only if they still hold."""
    sphere, _ = scenes.sphere(), scenes.camera((2.6, -4.1, 2.3))
    cycles.paint_faces(sphere)
    shell, array = modify(sphere, "SOLIDIFY", thickness=0.2), modify(sphere, "ARRAY", count=2)
    modify(sphere, "SUBSURF", render_levels=1)
    picker = Picker.from_camera(render=render)
    for edit in [
        lambda: configure(sphere.data.vertices[0], co=(0, 0, -2)),
        lambda: configure(shell, use_flip_normals=True, offset=1),
        lambda: sphere.modifiers.move(1, 0),
        lambda: configure(array, relative_offset_displace=(0, 1, 0)),
    ]:
        picker.pick(CENTRE)
        edit()
        cycles.assert_matches(picker.pick_image(), faces=True)


def test_faces_follow_an_edge_that_moves_between_the_same_triangles():
    corners = [(0, 0, 0), (2, 0, 0), (3, 1, 0), (1, 3, 0), (-1, 1, 0)]
    modify(fan := scenes.mesh(corners, [(0, 1, 2, 3), (0, 3, 4)]), "ARRAY", count=2)
    picker = Picker()
    assert down(picker, 1.2, 1.2).face == 0
    fan.data.clear_geometry()
    fan.data.from_pydata(corners, [], [(0, 1, 2), (0, 2, 3, 4)])
    assert down(picker, 1.2, 1.2).face == 1


def test_edit_mode_changes_are_followed():
    scenes.enter("EDIT", cube := scenes.cube())
    picker = Picker()
    for height in 1, 2, 3:
        assert down(picker).location.z == pytest.approx(height)
        for vertex in scenes.edit_faces(cube)[TOP].verts:
            vertex.co.z += 1
        bmesh.update_edit_mesh(cube.data, loop_triangles=False, destructive=False)


@pytest.mark.parametrize("detail", ["mesh", "multires", "dynamic"])
def test_sculpting_is_followed(blender, detail):
    script = Path(__file__).parents[1] / "in_a_window.py"
    picked, final = blender.call(script, "sculpt", window=(800, 600), detail=detail)
    assert (np.diff(picked) < -0.01).all()
    assert picked[-1] == pytest.approx(final, abs=1e-3)


@pytest.fixture
def evaluations():
    """Grows each time that a driver calls `count()`."""
    calls, paths = [], bpy.context.preferences.filepaths
    bpy.app.driver_namespace["count"] = lambda: calls.append(0) or 0.0
    trusted, paths.use_scripts_auto_execute = paths.use_scripts_auto_execute, True
    yield calls
    paths.use_scripts_auto_execute = trusted
    scenes.empty_scene()  # the bpy 4.5 module hangs at exit after a Python driver has run


def test_a_render_leaves_the_viewports_mesh_unread_until_it_is_asked_for(monkeypatch):
    cube, picker, faces = scenes.cube(), Picker(render=True), []
    scenes.keyframe(scenes.rig(cube), "location", {1: (0, 0, 0), 3: (0, 0.5, 0)})
    modify(cube, "SUBSURF", levels=1, render_levels=2)
    bpy.context.scene.frame_set(1)
    down(picker)
    copy = MeshCopy.__init__

    def counted(self, mesh, *others):
        faces.append(len(mesh.polygons))
        copy(self, mesh, *others)

    monkeypatch.setattr(MeshCopy, "__init__", counted)
    for frame in (2, 3):
        bpy.context.scene.frame_set(frame)
        down(picker)
    assert faces == [96, 96]
    rays = brute_force.scattered_rays(60, reach=1)
    assert Picker().cast_many(*rays).distance == pytest.approx(brute_force.distances(*rays))
    assert faces == [96, 96, 24]


def test_render_geometry_is_read_once_per_change(evaluations):
    cube, _ = scenes.cube(), scenes.camera_above()
    cube.driver_add("location", 2).driver.expression = "count()"
    modify(cube, "SUBSURF")
    picker = Picker.from_camera()
    assert picker.pick(CENTRE).face == TOP
    assert evaluations
    evaluations.clear()
    assert picker.pick_image().has_face.any()
    assert Picker.from_camera().visible_faces()
    assert not evaluations


def vanish(how, folder):
    cube = bpy.data.objects["Cube"]
    if how == "edited":
        cube.location.x, cube.name = 1, "Renamed"
        cube.data.clear_geometry()
    elif how == "deleted":
        bpy.data.batch_remove([cube, cube.data])
    elif how == "undone":
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
    else:
        scenes.empty_scene()
    down(Picker()), down(Picker(render=True))


@pytest.mark.parametrize("how", ["edited", "deleted", "undone", "closed"])
@pytest.mark.parametrize("render", [False, True])
def test_results_outlive_their_scene(how, render, tmp_path):
    fields = ["face", "evaluated_face", "triangle", "barycentric", "location", "local_location"]
    fields += ["normal", "front_facing", "distance", "depth", "uv", "material_index"]
    fields += ["matrix_world"]
    scenes.camera()
    bpy.ops.ed.undo_push()
    modify(scenes.cube(rotation_euler=(0.1, 0.2, 0.3)), "SUBSURF")
    picker = Picker.from_camera(render=render)
    hit, hits = picker.pick(CENTRE), picker.pick_image()
    vanish(how, tmp_path)
    late = [np.array(getattr(each, name)) for name in fields for each in (hit, hits, hits[32, 48])]
    assert hit.object_name == hits[32, 48].object_name == "Cube"
    assert hits.object_index[32, 48] == 0
    assert "Cube" in repr(hit)
    assert repr(hits)

    scenes.empty_scene(), scenes.camera()
    modify(scenes.cube(rotation_euler=(0.1, 0.2, 0.3)), "SUBSURF")
    hit, hits = picker.pick(CENTRE), picker.pick_image()
    fresh = [getattr(each, name) for name in fields for each in (hit, hits, hits[32, 48])]
    for kept, expected in zip(late, fresh, strict=True):
        np.testing.assert_array_equal(kept, np.array(expected))


@pytest.mark.parametrize("how", ["edited", "deleted", "closed"])
def test_caches_free_what_is_gone(how, tmp_path):
    scenes.camera(), scenes.sphere()
    pickers = [Picker.from_camera(render=render) for render in (False, True)]
    rehearsal = scenes.grid(cuts=250, size=2)  # loads the kernels, whose memory stays
    for picker in pickers:
        picker.pick_image().has_face.any()
    bpy.data.batch_remove([rehearsal, rehearsal.data])
    for picker in pickers:
        picker.pick_image()
    tracemalloc.start()
    try:
        scenes.grid("Cube", cuts=250, size=2)
        assert all(picker.pick_image().has_face.any() for picker in pickers)
        held = tracemalloc.get_traced_memory()[0]
        vanish(how, tmp_path)
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < held / 20
    finally:
        tracemalloc.stop()
