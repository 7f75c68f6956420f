"""The lines by which Blender draws objects that have no surface, for the hover to light up.

Only Blender's own select knows these exactly, but it cannot be asked without selecting.
"""

from itertools import product

import bpy
import numpy as np
from bpy.types import Object

from ...queries.areas import Floats
from ...queries.elements import Elements
from ...scene.snapshot.mesh import converted_mesh, evaluated_mesh

MOST_VERTICES = 50_000  # of a wire mesh; reading more would hold the interface

NO_LINES = np.empty((0, 2, 3))
ORIGIN = np.zeros((1, 2, 3))
# Pairs of corners of `Object.bound_box`.
BOX_EDGES = np.reshape(
    [0, 1, 1, 2, 2, 3, 3, 0, 4, 5, 5, 6, 6, 7, 7, 4, 0, 4, 1, 5, 2, 6, 3, 7], (-1, 2)
)


def _loop(points: Floats) -> Floats:
    return np.stack([points, np.roll(points, 1, axis=0)], axis=1)


def _pyramid(tip: Floats, base: Floats) -> Floats:
    return np.concatenate([_loop(base), np.stack(np.broadcast_arrays(tip, base), axis=1)])


_AXES = np.eye(3)[:, None]
_RING = np.sin(np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None] + (0, 0, np.pi / 2)) * (
    1,
    0,
    1,
)
_CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))[[0, 1, 3, 2, 4, 5, 7, 6]]
EMPTIES = {
    "PLAIN_AXES": _AXES * [[-1], [1]],
    "ARROWS": _AXES * [[0], [1]],
    "SINGLE_ARROW": _AXES[2:] * [[0], [1]],
    "CIRCLE": _loop(_RING),
    "CUBE": _CUBE[BOX_EDGES],
    "SPHERE": np.concatenate([_loop(np.roll(_RING, axis, axis=1)) for axis in range(3)]),
    "CONE": _pyramid(np.array([0.0, 2.0, 0.0]), _RING[::4]),
}


def lines_of(shown: Object, extras: bool, bones: bool) -> Floats:
    """Of an evaluated object, in world space, with shape (N, 2, 3). A light is a point."""
    matrix = np.array(shown.matrix_world)
    lines = NO_LINES
    if shown.type == "ARMATURE" and bones:
        drawn = (each for each in shown.pose.bones if _is_drawn(each))
        lines = np.reshape([(*each.head, *each.tail) for each in drawn], (-1, 2, 3))
    elif shown.type in ("MESH", "CURVE") and shown.display_type == "BOUNDS":
        lines = np.array(shown.bound_box)[BOX_EDGES]
    elif shown.type == "CURVE" or (
        shown.type == "MESH" and len(shown.data.vertices) < MOST_VERTICES
    ):
        with (evaluated_mesh if shown.type == "MESH" else converted_mesh)(shown) as mesh:
            edges = Elements.of(mesh, "EDGE")
        lines = edges.points[edges.ends]
    elif shown.type == "LIGHT" and extras:
        lines = ORIGIN
    elif shown.type == "EMPTY" and extras:
        kind = shown.empty_display_type
        lines = (
            _image_lines(shown) if kind == "IMAGE" else EMPTIES[kind]
        ) * shown.empty_display_size
    elif shown.type == "CAMERA" and extras:
        lines, matrix = _camera_lines(shown), np.array(shown.matrix_world.normalized())
    return lines @ matrix[:3, :3].T + matrix[:3, 3]


def _is_drawn(posed: bpy.types.PoseBone) -> bool:
    bone = posed.bone
    in_sight = not bone.collections or any(each.is_visible_effectively for each in bone.collections)
    is_hidden = getattr(posed, "hide", bone.hide)  # Blender 5 hides pose bones by themselves
    return bool(in_sight and not is_hidden and not posed.custom_shape)


def _image_lines(shown: Object) -> Floats:
    sides = np.maximum(shown.data.size if shown.data else (1, 1), 1)
    corners = (
        np.add([(0, 0), (1, 0), (1, 1), (0, 1)], shown.empty_image_offset) * sides / max(sides)
    )
    return _loop(np.pad(corners, ((0, 0), (0, 1))))


def _camera_lines(shown: Object) -> Floats:
    camera = shown.data
    frame = np.array(camera.view_frame(scene=bpy.context.scene))
    size = camera.display_size * 3 / sum(1 / (each or 1) for each in shown.matrix_world.to_scale())
    return _pyramid(np.zeros(3), frame * ((1, 1, size) if camera.type == "ORTHO" else size))
