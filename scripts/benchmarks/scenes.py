"""The scenes, built in Blender, each with a camera and a viewport that look at it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object
from mathutils import Vector
from numpy.random import Generator
from numpy.typing import NDArray

from raypick import Picker
from raypick.cli.inputs.scene_file import open_scene

from . import agreement, shapes
from .agreement import Answers
from .mesh_arrays import placed_meshes
from .rows import count
from .trial import Trial

TRIANGLES = {"scan": 500_000, "room": 84_000}
SEED = 2
DISTANCE_TOLERANCE = 1e-4  # of the scene's diagonal


@dataclass
class Subject:
    """The scene that is open."""

    bounds: NDArray[np.float64]
    triangles: int  # counting each mesh once
    placements: int  # objects and instances
    is_users_blend: bool

    def picker(self, size: tuple[int, int] | None = None) -> Any:
        """The peers know only the viewport's geometry, which a user's render may differ from."""
        return Picker.from_camera(size=size, render=not self.is_users_blend)

    @property
    def tolerance(self) -> float:
        return DISTANCE_TOLERANCE * float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    def faces_of(self, hits: Any) -> NDArray[np.int32]:
        """As the peers number them, which under modifiers is not by base face."""
        return hits.evaluated_face if self.is_users_blend else hits.face

    def compare(self, ours: Answers, theirs: Answers) -> None:
        agreement.compare(ours, theirs, self.tolerance, with_faces=not self.is_users_blend)


def build(trial: Trial, triangles: int | None = None, copies: int = 100_000) -> Subject:
    """Open the trial's scene. `triangles` sizes a scan or room, and `copies` counts instances."""
    name, random = trial.scene, np.random.default_rng(SEED)
    bpy.ops.wm.read_factory_settings(use_empty=name != "cube")
    if name in TRIANGLES:
        make = shapes.bumpy_ring if name == "scan" else shapes.cluttered_room
        add_object(new_mesh(make(trial.sized(triangles or TRIANGLES[name]), random)))
    elif name == "objects":
        _scatter_objects(trial.sized(10_000), trial.sized(100), random)
    elif name == "parts":
        _scatter_objects(trial.sized(2000), trial.sized(2000), random)
    elif name == "instances":
        _scatter_instances(trial.sized(copies), triangles or 200, random)
    elif name != "cube":
        open_scene(Path(name), run_scripts=False)

    subject = _survey(is_users_blend=name.lower().endswith(".blend"))
    if name != "cube":
        _look_at(subject.bounds, from_inside=name == "room")
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y = trial.image_size()
    render.resolution_percentage = 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    bpy.context.view_layer.update()
    if name in ("objects", "parts", "instances"):
        trial.label = f"{count(subject.placements)} {name}"
    else:
        trial.label = name if name == "cube" else f"{Path(name).name} {count(subject.triangles)}"
    return subject


def new_mesh(shape: shapes.Shape, name: str = "Mesh") -> Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(shape.positions))
    mesh.loops.add(shape.faces.size)
    mesh.polygons.add(len(shape.faces))
    positions, corners = shape.positions.astype(np.float32), shape.faces.astype(np.int32)
    mesh.attributes["position"].data.foreach_set("vector", positions.ravel())
    if corners.size:
        mesh.attributes[".corner_vert"].data.foreach_set("value", corners.ravel())
    starts = np.arange(0, corners.size, corners.shape[1], dtype=np.uint32)
    mesh.polygons.foreach_set("loop_start", starts)
    mesh.update(calc_edges=True)
    return mesh


def add_object(data: Any, name: str = "Object") -> Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def add_uv_maps() -> None:
    random = np.random.default_rng(SEED)
    for mesh in bpy.data.meshes:
        uvs = random.random(2 * len(mesh.loops), np.float32)
        mesh.uv_layers.new(do_init=False).uv.foreach_set("vector", uvs)


def viewport() -> tuple[Any, Any]:
    """The region of the screen's 3D viewport, and its view."""
    area = next(each for each in bpy.context.screen.areas if each.type == "VIEW_3D")
    return next(each for each in area.regions if each.type == "WINDOW"), area.spaces[0].region_3d


def _spots(number: int, random: Generator) -> NDArray[np.float64]:
    """Places in a slab that objects about 2 wide fill a few layers deep."""
    return random.uniform(-1, 1, (number, 3)) * (1, 1, 0.15) * 0.7 * number**0.5


def _scatter_objects(number: int, mesh_count: int, random: Generator) -> None:
    sizes = random.integers(50, 300, mesh_count).tolist()
    meshes = [new_mesh(shapes.bumpy_ring(size, random), f"M{i}") for i, size in enumerate(sizes)]
    for index, spot in enumerate(_spots(number, random)):
        added = add_object(meshes[index % mesh_count], f"Object {index}")
        added.location = spot
        added.rotation_euler = random.uniform(0, 2 * np.pi, 3)
        added.scale = random.uniform(0.6, 1.4, 3)


def _scatter_instances(number: int, triangles: int, random: Generator) -> None:
    """Geometry Nodes puts a turned copy of one object on each vertex of another."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    points, result = tree.nodes.new("NodeGroupInput"), tree.nodes.new("NodeGroupOutput")
    source = tree.nodes.new("GeometryNodeObjectInfo")
    source.inputs["As Instance"].default_value = True
    mesh = new_mesh(shapes.bumpy_ring(triangles, random))
    source.inputs["Object"].default_value = bpy.data.objects.new("Source", mesh)
    scatter = tree.nodes.new("GeometryNodeInstanceOnPoints")
    place = tree.nodes.new("GeometryNodeInputPosition")
    tree.links.new(points.outputs[0], scatter.inputs["Points"])
    tree.links.new(source.outputs["Geometry"], scatter.inputs["Instance"])
    tree.links.new(place.outputs[0], scatter.inputs["Rotation"])
    tree.links.new(scatter.outputs[0], result.inputs[0])
    cloud = new_mesh(shapes.Shape(_spots(number, random), np.empty((0, 3))))
    add_object(cloud).modifiers.new("Scatter", "NODES").node_group = tree


def _survey(is_users_blend: bool) -> Subject:
    meshes = placed_meshes()
    if not meshes:
        raise ValueError("the scene has no faces")
    corners = []
    for mesh in meshes:
        low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
        corners.append(mesh.in_world(np.where(shapes.BOX_CORNERS < 0, low, high)))
    points = np.concatenate(corners)
    return Subject(
        np.array([points.min(axis=0), points.max(axis=0)], np.float64),
        sum(len(mesh.triangles) for mesh in meshes),
        sum(len(mesh.matrices) for mesh in meshes),
        is_users_blend,
    )


def _look_at(bounds: NDArray[np.float64], from_inside: bool) -> None:
    """From a direction that follows no axis, and near enough to fill much of the image."""
    centre, diagonal = Vector(bounds.mean(axis=0)), float(np.linalg.norm(bounds[1] - bounds[0]))
    back = Vector((0.75, -0.62, 0.2) if from_inside else (0.5, -0.62, 0.6)).normalized()
    distance = 12.0 if from_inside else diagonal
    scene = bpy.context.scene
    scene.timeline_markers.clear()
    camera = scene.camera = add_object(bpy.data.cameras.new("Camera"), "Camera")
    camera.location = centre + distance * back
    camera.rotation_euler = back.to_track_quat("Z", "Y").to_euler()
    # The peers do not clip, so nothing may be clipped.
    camera.data.clip_start, camera.data.clip_end = 1e-5 * diagonal, 10 * diagonal
    if not bpy.data.filepath:
        _, view = viewport()
        view.view_location, view.view_distance = centre, 0.7 * distance
        view.view_rotation = camera.rotation_euler.to_quaternion()
