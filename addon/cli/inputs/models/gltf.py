"""An imported glTF file made to play, and to stand, as the file says."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve
from mathutils import Matrix, Quaternion
from numpy.typing import NDArray

from ....scene.snapshot.mesh import read

SMALL_TURN = math.cos(math.radians(5) / 2)  # below it, blending components is within 0.0002 degrees


def set_frame_rate(fps: float) -> None:
    render = bpy.context.scene.render
    render.fps_base = render.fps / fps
    for action in bpy.data.actions if fps != render.fps else ():
        for channels in action.layers[0].strips[0].channelbags:
            for curve in channels.fcurves:
                _set_keys(curve, _keys(curve) * (fps / render.fps, 1))


def play_animations() -> None:
    """The importer plays only the first. Each later one joins in, unless it is an alternative:
    one that moves something that is moving already.
    """
    tracks = defaultdict(list)
    for owner in bpy.data.user_map():
        animation = getattr(owner, "animation_data", None)
        for track in animation.nla_tracks if animation else ():
            tracks[track.strips[0].action].append((owner, track))
    moving: set[Any] = set()
    for action in sorted(tracks, key=lambda each: -each.session_uid):  # it imports the last first
        channels = defaultdict(list)
        for owner, track in tracks[action]:
            for curve in action.layers[0].strips[0].channelbag(track.strips[0].action_slot).fcurves:
                channels[owner, curve.data_path].append(curve)
        if moving.isdisjoint(channels):
            moving.update(channels)
            for (_, path), curves in channels.items():
                if path.endswith("rotation_quaternion"):
                    _key_slerp(curves)
            for owner, track in tracks[action]:
                [strip] = track.strips
                strip.action_frame_start, strip.action_frame_end = action.frame_range
                strip.frame_start_ui = strip.action_frame_start
                track.mute = owner.animation_data.action == action
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def _key_slerp(curves: list[FCurve]) -> None:
    """glTF turns at an even rate between keys. Blender blends each component, so key each frame."""
    if curves[0].keyframe_points[0].interpolation != "LINEAR":
        return
    keys = np.array([_keys(curve) for curve in curves])
    added = [
        (frame, *Quaternion(first).slerp(second, (frame - start) / (end - start)))
        for (start, first), (end, second) in pairwise(
            zip(keys[0, :, 0], keys[..., 1].T, strict=True)
        )
        if first @ second < SMALL_TURN
        for frame in range(math.floor(start + 1.01), math.ceil(end - 0.01))
    ]
    for index, curve in enumerate(curves if added else ()):
        _set_keys(curve, np.concatenate([keys[index], np.array(added)[:, [0, index + 1]]]))


def _keys(curve: FCurve) -> NDArray[np.float32]:
    return read(curve.keyframe_points, "co", np.float32, 2)


def _set_keys(curve: FCurve, keys: NDArray[np.floating]) -> None:
    linear = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
    points = curve.keyframe_points
    if more := len(keys) - len(points):
        points.add(more)
        points.foreach_set("interpolation", [linear] * len(keys))
    points.foreach_set("co", keys.astype(np.float32).ravel())
    curve.update()


def turn_back() -> None:
    """Undo the importer's turn from Y up to Z up, exactly, and for animated nodes too."""
    roots = [each for each in bpy.data.objects if each.parent is None]
    parent = bpy.data.objects.new("glTF axes", None)
    bpy.context.scene.collection.objects.link(parent)
    for each in roots:
        each.parent = parent
        each.matrix_parent_inverse = Matrix(((1, 0, 0), (0, 0, 1), (0, -1, 0))).to_4x4()
