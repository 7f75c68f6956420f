"""A rigged, subdivided character that moves about a furnished room."""

import bpy
import numpy as np
from numpy.random import Generator

from . import shapes
from .datablocks import add_box, add_object, keyframe, new_mesh

PIECES = 80
BONES = 8
HEIGHT = 4.0
FLOOR = -shapes.ROOM_HALF_SIZE[2]


def add_set(triangles: int, random: Generator) -> None:
    """Walls, and pieces on the floor. Half are bevelled boxes, and half share the triangles."""
    add_box((0, 0, 0), shapes.ROOM_HALF_SIZE, "Walls")
    for number, spot in enumerate(random.uniform(-0.85, 0.85, (PIECES, 3)) * shapes.ROOM_HALF_SIZE):
        half_sizes = random.uniform(0.3, 0.9, 3)
        if number % 2:
            piece = add_box(spot, half_sizes, "Cabinet")
            piece.modifiers.new("Bevel", "BEVEL").segments = 3
        else:
            piece = add_object(new_mesh(shapes.bumpy_ring(2 * triangles // PIECES, random)), "Seat")
        piece.location = (*spot[:2], FLOOR + 0.01 + half_sizes[2])
        piece.rotation_euler.z = random.uniform(0, np.pi)


def add_character() -> None:
    """A body of 2,000 quads on a chain of bones, under a default Subdivision."""
    rings, around = 50, 40
    level, angle = np.meshgrid(np.linspace(0, 1, rings + 1), np.arange(around), indexing="ij")
    angle = angle * 2 * np.pi / around
    radius = (0.02 + 0.7 * np.sin(np.pi * level) ** 0.5) * (1 + 0.3 * np.cos(15 * level))
    positions = np.stack([radius * np.cos(angle), radius * np.sin(angle), HEIGHT * level], axis=-1)
    index = np.arange(level.size).reshape(level.shape)
    beside = np.roll(index, -1, axis=1)
    faces = np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=-1)
    body = add_object(
        new_mesh(shapes.Shape(positions.reshape(-1, 3), faces.reshape(-1, 4))), "Body"
    )
    body.data.uv_layers.new()

    rig = bpy.context.view_layer.objects.active = add_object(bpy.data.armatures.new("Rig"), "Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for number in range(BONES):
        bone = rig.data.edit_bones.new(f"Bone {number}")
        bone.head.z, bone.tail.z = HEIGHT * number / BONES, HEIGHT * (number + 1) / BONES
        bone.parent, parent = parent, bone
        group = body.vertex_groups.new(name=bone.name)
        for ring, height in zip(index.tolist(), level[:, 0], strict=True):
            if (weight := 1 - abs(BONES * height - number - 0.5)) > 0:
                group.add(ring, weight, "REPLACE")
    bpy.ops.object.mode_set(mode="OBJECT")

    for number, bone in enumerate(rig.pose.bones):
        bone.rotation_mode = "XYZ"
        sway = {frame: (0.2 * np.sin(frame / 8 + number), 0, 0) for frame in range(1, 102, 10)}
        keyframe(bone, "rotation_euler", sway)
    keyframe(rig, "location", {1: (-1, -2, FLOOR + 0.5), 100: (3, 1, FLOOR + 0.5)})
    body.parent = rig
    body.modifiers.new("Armature", "ARMATURE").object = rig
    body.modifiers.new("Subdivision", "SUBSURF")
