"""Blender's cameras, against what Cycles renders through them."""

import bpy

import cycles_reference as cycles
import scenes
from raypick import Picker


def test_markers_follow_time_remapping():
    """Case 42."""
    scene, _ = bpy.context.scene, scenes.monkey()
    first, second = scenes.camera(), scenes.camera((-3, -4, -1), name="Second")
    for frame, camera in (1, first), (20, second):
        scene.timeline_markers.new(camera.name, frame=frame).camera = camera
    scene.render.frame_map_new = 200
    for frame, camera in (30, first), (39, first), (40, second):
        scene.frame_set(frame)
        assert Picker.from_camera().view == Picker.from_camera(camera).view
        cycles.assert_matches(Picker.from_camera().pick_image())
