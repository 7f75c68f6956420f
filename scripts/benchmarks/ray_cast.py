"""The peer that every Blender has: `scene.ray_cast`."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from .agreement import Answers
from .rays import Rays

NAME = "scene.ray_cast"


def cast_each(rays: Iterable[tuple[Any, Any]]) -> Answers:
    ray_cast, depsgraph = bpy.context.scene.ray_cast, bpy.context.evaluated_depsgraph_get()
    distances, faces = [], []
    for origin, direction in rays:
        hit, location, _, face, _, _ = ray_cast(depsgraph, origin, direction)
        distances.append((location - origin).length if hit else math.inf)
        faces.append(face if hit else -1)
    return Answers(np.array(distances), np.array(faces))


def cast(rays: Rays) -> Answers:
    return loop_over(rays)()


def loop_over(rays: Rays) -> Callable[[], Answers]:
    """The loop to time, with its vectors ready."""
    return partial(cast_each, as_vectors(rays))


def as_vectors(rays: Rays) -> list[tuple[Vector, Vector]]:
    return [(Vector(ray[:3]), Vector(ray[3:])) for ray in rays.tolist()]
