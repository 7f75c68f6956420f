"""The lines by which Blender draws objects that have no surface, for the hover to light up.

Only Blender's own select knows these exactly, but it cannot be asked without selecting.
"""

import bpy
import numpy as np
from bpy.types import Object

from ...queries.areas import Floats
from ...queries.elements import Elements
from ...scene.snapshot.mesh import converted_mesh, evaluated_mesh
from ..draw.world import CIRCLE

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
_RING = np.insert(CIRCLE[:-1], 1, 0.0, axis=1)
_CUBE = (2.0 * np.argwhere(np.ones((2, 2, 2))) - 1)[[0, 1, 3, 2, 4, 5, 7, 6]]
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
    kind, lines = shown.type, NO_LINES
    if kind == "ARMATURE" and bones:
        drawn = (each for each in shown.pose.bones if _is_drawn(each))
        lines = np.reshape([(*each.head, *each.tail) for each in drawn], (-1, 2, 3))
    elif kind in ("MESH", "CURVE") and shown.display_type == "BOUNDS":
        lines = np.array(shown.bound_box)[BOX_EDGES]
    elif kind == "CURVE" or (kind == "MESH" and len(shown.data.vertices) < MOST_VERTICES):
        with (evaluated_mesh if kind == "MESH" else converted_mesh)(shown) as mesh:
            edges = Elements.of(mesh, "EDGE")
        lines = edges.points[edges.ends]
    elif kind == "LIGHT" and extras:
        lines = ORIGIN
    elif kind == "EMPTY" and extras:
        lines = _empty_lines(shown) * shown.empty_display_size
    elif kind == "CAMERA" and extras:
        lines, matrix = _camera_lines(shown), np.array(shown.matrix_world.normalized())
    return lines @ matrix[:3, :3].T + matrix[:3, 3]


def _is_drawn(posed: bpy.types.PoseBone) -> bool:
    bone = posed.bone
    in_sight = not bone.collections or any(each.is_visible_effectively for each in bone.collections)
    is_hidden = getattr(posed, "hide", bone.hide)  # Blender 5 hides pose bones by themselves
    return bool(in_sight and not is_hidden and not posed.custom_shape)


def _empty_lines(shown: Object) -> Floats:
    if shown.empty_display_type != "IMAGE":
        return EMPTIES[shown.empty_display_type]
    sides = np.maximum(shown.data.size if shown.data else (1, 1), 1)
    corners = np.add([(0, 0), (1, 0), (1, 1), (0, 1)], shown.empty_image_offset)
    return _loop(np.pad(corners * sides / max(sides), ((0, 0), (0, 1))))


def _camera_lines(shown: Object) -> Floats:
    camera = shown.data
    frame = np.array(camera.view_frame(scene=bpy.context.scene))
    size = camera.display_size * 3 / sum(1 / (each or 1) for each in shown.matrix_world.to_scale())
    return _pyramid(np.zeros(3), frame * ((1, 1, size) if camera.type == "ORTHO" else size))
