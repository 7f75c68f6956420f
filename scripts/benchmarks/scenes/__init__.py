"""The scenes, built in Blender, each with a camera and a viewport that look at it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from raypick import Picker
from raypick.cli.inputs.scene_file import open_scene

from .. import agreement
from ..agreement import Answers
from ..mesh_arrays import placed_meshes
from ..rows import count
from ..trial import Trial
from . import crowds, fine_detail, furnished_set, shapes
from .datablocks import add_box, add_object, new_mesh

TRIANGLES = {"scan": 500_000, "room": 84_000}
COPIES = {"objects": 10_000, "parts": 2000, "instances": 100_000, "subdivided": 40}
COPIES |= {"cards": 50_000, "points": 1_000_000, "hairs": 100_000, "materials": 24}
COPIES |= dict.fromkeys(("children", "particles"), COPIES["instances"])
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


def build(trial: Trial, triangles: int | None = None, copies: int | None = None) -> Subject:
    """Open the trial's scene, or one of its kind with other numbers of triangles or copies."""
    name, random = trial.scene, np.random.default_rng(SEED)
    copies = trial.sized(copies or COPIES.get(name, 1))
    bpy.ops.wm.read_factory_settings(use_empty=name != "cube")
    match name:
        case "cube":
            pass
        case "scan" | "room":
            make = shapes.bumpy_ring if name == "scan" else shapes.cluttered_room
            add_object(new_mesh(make(trial.sized(triangles or TRIANGLES[name]), random)))
        case "materials":
            room = shapes.cluttered_room(trial.sized(TRIANGLES["room"]), random)
            for piece in shapes.split_by_material(room, copies, random):
                add_object(new_mesh(piece))
        case "objects":
            crowds.scatter_objects(copies, trial.sized(100), random)
        case "parts":
            crowds.scatter_objects(copies, copies, random, triangles)
        case "instances":
            crowds.scatter_instances(copies, triangles or 200, random)
        case "children":
            crowds.scatter_children(copies, random)
        case "particles":
            crowds.scatter_particles(copies, random)
        case "subdivided":
            crowds.scatter_subdivided(copies, random)
        case "cards":
            fine_detail.add_tree(copies, random)
        case "points":
            fine_detail.add_point_cloud(copies, random)
        case "hairs":
            fine_detail.add_fur(copies, random)
        case "character":
            furnished_set.add_set(trial.sized(200_000), random)
            furnished_set.add_character()
        case _:
            open_scene(Path(name), run_scripts=False)

    subject = _survey(is_users_blend=name.lower().endswith(".blend"))
    if name != "cube":
        _look_at(subject.bounds, from_inside=name in ("room", "materials", "character"))
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y = trial.image_size()
    render.resolution_percentage = 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    bpy.context.view_layer.update()
    if name in COPIES:
        trial.label = f"{count(copies)} {name}"
    elif name in ("cube", "character"):
        trial.label = name
    else:
        trial.label = f"{Path(name).name} {count(subject.triangles)}"
    return subject


def add_box_in_view(subject: Subject, share: float) -> Any:
    """A small box on the camera's axis, this share of the way to the scene's centre."""
    eye, centre = bpy.context.scene.camera.location, Vector(subject.bounds.mean(axis=0))
    return add_box(eye.lerp(centre, share), 0.002 * (centre - eye).length)


def viewport() -> tuple[Any, Any]:
    """The region of the screen's 3D viewport, and its view."""
    area = next(each for each in bpy.context.screen.areas if each.type == "VIEW_3D")
    return next(each for each in area.regions if each.type == "WINDOW"), area.spaces[0].region_3d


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
