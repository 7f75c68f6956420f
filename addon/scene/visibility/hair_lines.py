"""How thick a viewport draws hair."""

import math

import bpy
from bpy.types import SpaceView3D

from ...core.cameras.view import View
from ...core.query import LineWidth


def hair_width(space: SpaceView3D, view: View) -> LineWidth:
    """As strands, hair is an antialiased line, which reaches one pixel to either side."""
    context = bpy.context
    by_cycles = space.shading.type == "RENDERED" and context.engine == "CYCLES"
    if by_cycles or context.scene.render.hair_type != "STRAND":
        return LineWidth()
    x, y = (length / 2 for length in view.size)
    ray, beside = view.camera.pixel_to_ray(x, y), view.camera.pixel_to_ray(x + 1.0, y)
    return LineWidth(
        math.dist(ray.origin, beside.origin), math.dist(ray.direction, beside.direction)
    )
