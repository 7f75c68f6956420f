"""Short ways to build the objects that scene tests are made of."""

import bpy  # isort: skip
import bmesh
import numpy as np
from mathutils import Vector

SIZE = (96, 64)
CENTRE = (48, 32)
TOP, BOTTOM = 5, 4  # faces of `cube()`


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def configure(owner, **values):
    for name, value in values.items():
        setattr(owner, name, value)
    return owner


def add(name, data=None, *, into=None, **values):
    created = bpy.data.objects.new(name, data)
    (into or bpy.context.scene.collection).objects.link(created)
    return configure(created, **values)


def mesh(vertices, faces, name="Mesh", **values):
    data = bpy.data.meshes.new(name)
    data.from_pydata(np.asarray(vertices).tolist(), [], faces)
    return add(name, data, **values)


def _primitive(name, create, values, **arguments):
    data, builder = bpy.data.meshes.new(name), bmesh.new()
    builder.loops.layers.uv.new("UVMap")
    create(builder, calc_uvs=True, **arguments)
    builder.to_mesh(data)
    builder.free()
    return add(name, data, **values)


def cube(name="Cube", **values):
    return _primitive(name, bmesh.ops.create_cube, values, size=2)


def grid(name="Grid", cuts=4, size=1, **values):
    arguments = {"x_segments": cuts, "y_segments": cuts, "size": size}
    return _primitive(name, bmesh.ops.create_grid, values, **arguments)


def plane(name="Plane", size=1, **values):
    return grid(name, 1, size, **values)


def sphere(name="Sphere", subdivisions=2, **values):
    return _primitive(name, bmesh.ops.create_icosphere, values, subdivisions=subdivisions, radius=1)


def monkey(name="Suzanne", **values):
    return _primitive(name, bmesh.ops.create_monkey, values)


def text(name="Text", **values):
    data = bpy.data.curves.new(name, "FONT")
    configure(data, body="HI", size=3, extrude=0.2, align_x="CENTER", align_y="CENTER")
    return add(name, data, **values)


def tube(name="Tube", **values):
    data = configure(bpy.data.curves.new(name, "CURVE"), dimensions="3D", bevel_depth=0.4)
    spline = configure(data.splines.new("NURBS"), use_endpoint_u=True)
    spline.points.add(3)
    spline.points.foreach_set("co", [-2, 0, 0, 1, -1, 1, 0, 1, 1, -1, 0, 1, 2, 0, 0, 1])
    configure(spline, order_u=3, use_endpoint_u=True)
    return add(name, data, **values)


def nurbs_surface(**values):
    bpy.ops.surface.primitive_nurbs_surface_torus_add(radius=1.5)
    return configure(bpy.context.object, **values)


def metaball(name="Ball", **values):
    data = configure(bpy.data.metaballs.new(name), resolution=0.5, render_resolution=0.25)
    data.elements.new()
    return add(name, data, **values)


def material(name="Material", **values):
    created = bpy.data.materials.new(name)
    if created.node_tree is None:
        created.use_nodes = True
    return configure(created, **values)


def collection(name="Collection", *, parent=None, linked=True):
    created = bpy.data.collections.new(name)
    if linked:
        (parent or bpy.context.scene.collection).children.link(created)
    return created


def layer_collection(of):
    pending = [bpy.context.view_layer.layer_collection]
    while pending[-1].collection != of:
        pending += pending.pop().children
    return pending[-1]


def instance(of, name="Empty", **values):
    return add(name, instance_type="COLLECTION", instance_collection=of, **values)


def modify(target, kind, /, **values):
    return configure(target.modifiers.new(kind.title(), kind), **values)


class Nodes:
    """A Geometry Nodes modifier. Calling it adds a node and returns its first output."""

    def __init__(self, target):
        self.tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )
        self.input = self.tree.nodes.new("NodeGroupInput").outputs[0]
        self.modifier = modify(target, "NODES", node_group=self.tree)

    def __call__(self, kind, *first, **values):
        """Positional values go to the first input; named ones to settings or named inputs."""
        node = self.tree.nodes.new(kind if "Node" in kind else f"GeometryNode{kind}")
        configure(node, **{name: values.pop(name) for name in list(values) if name.islower()})
        for value in first:
            self.feed(node.inputs[0], value)
        for name, value in values.items():
            self.feed(node.inputs[name.replace("_", " ")], value)
        return next((each for each in node.outputs if each.enabled), None)

    def feed(self, socket, value):
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def object_info(self, source, as_instance=False):
        return self("ObjectInfo", source, As_Instance=as_instance).node.outputs["Geometry"]

    def simulation(self, geometry, step):
        start = self.tree.nodes.new("GeometryNodeSimulationInput")
        end = self.tree.nodes.new("GeometryNodeSimulationOutput")
        start.pair_with_output(end)
        self.feed(start.inputs["Geometry"], geometry)
        self.feed(end.inputs["Geometry"], step(start.outputs["Geometry"]))
        return end.outputs["Geometry"]

    def output(self, geometry):
        self("NodeGroupOutput", geometry)
        return self.modifier


def particles(emitter, source, count=12, **values):
    """Instances of an object or collection born on the emitter's faces."""
    settings = modify(emitter, "PARTICLE_SYSTEM").particle_system.settings
    configure(settings, count=count, frame_start=1, frame_end=1)
    if isinstance(source, bpy.types.Collection):
        configure(settings, render_type="COLLECTION", instance_collection=source)
    else:
        configure(settings, render_type="OBJECT", instance_object=source)
    return configure(settings, **{"particle_size": 0.3, **values})


def rig(target):
    """Bend the target's upper half with a bone, and return that bone."""
    armature = add("Rig", bpy.data.armatures.new("Rig"))
    enter("EDIT", armature)
    armature.data.edit_bones.new("Bone").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    upper = [vertex.index for vertex in target.data.vertices if vertex.co.z > 0]
    target.vertex_groups.new(name="Bone").add(upper, 1.0, "REPLACE")
    modify(target, "ARMATURE", object=armature)
    return configure(armature.pose.bones["Bone"], rotation_mode="XYZ", rotation_euler=(0.4, 0.3, 0))


def keyframe(owner, path, values_by_frame):
    for frame, value in values_by_frame.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def play(last_frame):
    for frame in range(1, last_frame + 1):
        bpy.context.scene.frame_set(frame)


def enter(mode, *objects):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.mode_set(mode=mode)


def edit_faces(target):
    faces = bmesh.from_edit_mesh(target.data).faces
    faces.ensure_lookup_table()
    return faces


def camera(location=(4.1, -6.3, 3.7), target=(0, 0, 0), name="Camera", **lens):
    """Add the scene's camera, and make renders small."""
    turn = (Vector(target) - Vector(location)).to_track_quat("-Z", "Y").to_euler()
    data = configure(bpy.data.cameras.new(name), **lens)
    scene = bpy.context.scene
    scene.camera = add(name, data, location=location, rotation_euler=turn)
    configure(scene.render, resolution_x=SIZE[0], resolution_y=SIZE[1], resolution_percentage=100)
    return scene.camera


def camera_above(**lens):
    return camera((0.1, 0.2, 10), (0.1, 0.2, 0), **lens)


def viewport():
    """The screen's largest 3D viewport, as the keywords of a context override."""
    areas = [area for area in bpy.context.screen.areas if area.type == "VIEW_3D"]
    area = max(areas, key=lambda each: each.width * each.height)
    return {"area": area, "region": area.regions[-1]}


def viewport_above():
    """Look down from (0.1, 0.2, 10). Returns the viewport's settings and its middle pixel."""
    area, region = viewport().values()
    space = area.spaces.active
    configure(space.region_3d, view_perspective="PERSP", view_rotation=(1, 0, 0, 0))
    configure(space.region_3d, view_location=(0.1, 0.2, 0), view_distance=10)
    return space, ((region.width - 1) / 2, (region.height - 1) / 2)


def clip_viewport(low, high):
    """Set the Alt+B region to a box."""
    region_3d = viewport()["area"].spaces.active.region_3d
    inward = np.vstack([np.c_[np.eye(3), -np.array(low)], np.c_[-np.eye(3), high]])
    region_3d.clip_planes, region_3d.use_clip_planes = inward[[2, 5, 0, 3, 1, 4]].tolist(), True


def down(picker, x=0.1, y=0.2):
    return picker.cast((x, y, 10), (0, 0, -1))


def names(hits):
    """The objects that a `Hits` has hit."""
    return {hits.objects[index].name for index in np.unique(hits.object_index[hits.hit])}
