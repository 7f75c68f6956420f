"""Faces, points and rays, drawn in world space from a viewport's draw callback."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Vector

from .batches import Color, batch_of, draw_lines, draw_points, draw_triangles, ui_scale

HIDDEN_OPACITY = 0.25  # of what lies behind something else
PULL = 0.002  # towards the eye, as a share of the distance, so that a surface does not hide itself
DEPTH_STEP = 2.0**-21  # a few steps of a 24-bit depth buffer, in NDC
NORMAL_LENGTH, RING_RADIUS, DOT_RADIUS, VERTEX_SIZE = 48, 11, 3, 11  # pixels at UI scale 1
CIRCLE = [(math.cos(step * math.tau / 32), math.sin(step * math.tau / 32)) for step in range(33)]


@contextmanager
def depth_tested(test: str) -> Iterator[None]:
    view = bpy.context.region_data
    projection = gpu.matrix.get_projection_matrix()
    if view.is_perspective:
        projection[2][3] *= 1 + PULL
    else:
        projection[2][3] += projection[2][2] * PULL * view.view_distance - DEPTH_STEP
    previous_test, previous_mask = gpu.state.depth_test_get(), gpu.state.depth_mask_get()
    gpu.state.depth_test_set(test)
    gpu.state.depth_mask_set(False)
    with gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(projection)
        yield
    gpu.state.depth_test_set(previous_test)
    gpu.state.depth_mask_set(previous_mask)


def draw_element(triangles: Any, edges: Any, color: Color, on_top: bool = False) -> None:
    """An edge of no length is a vertex."""
    if len(edges) and np.array_equal(*np.swapaxes(edges, 0, 1)):
        with depth_tested("NONE"):
            draw_points(batch_of("POINTS", edges), (*color[:3], 1.0), VERTEX_SIZE)
        return
    fill, border = batch_of("TRIS", triangles), batch_of("LINES", edges)
    passes = {"NONE": 1.0} if on_top else {"GREATER": HIDDEN_OPACITY, "LESS_EQUAL": 1.0}
    for test, opacity in passes.items():
        with depth_tested(test):
            if test != "GREATER":
                draw_triangles(fill, (*color[:3], 0.35))
            draw_lines(border, (*color[:3], opacity), 3.5 if on_top and not fill else 2.0)


def draw_ray(start: Vector, end: Vector, color: Color) -> None:
    draw_element([], [(start, end)], color)
    with depth_tested("NONE"):
        _draw_dot(start, (*color[:3], 1.0))


def draw_hit_point(location: Vector, normal: Vector) -> None:
    """A dot, a ring that lies on the surface and the normal, the same size at any distance."""
    theme = bpy.context.preferences.themes[0]
    unit = _world_per_pixel(location)
    ring = pairwise(_circle(location, normal, RING_RADIUS * unit))
    lines = [*ring, (location, location + normal * NORMAL_LENGTH * unit)]
    batch, color = batch_of("LINES", lines), (*theme.user_interface.gizmo_hi[:3], 1.0)
    with depth_tested("NONE"):
        draw_lines(batch, (0.0, 0.0, 0.0, 0.4), 3.5)  # to stand out on a pale surface too
        draw_lines(batch, color, 1.5)
        _draw_dot(location, color)


def _draw_dot(centre: Vector, color: Color) -> None:
    towards_viewer = bpy.context.region_data.view_matrix[2].xyz
    rim = _circle(centre, towards_viewer, DOT_RADIUS * _world_per_pixel(centre))
    fan = [(centre, a, b) for a, b in pairwise(rim)]
    draw_triangles(batch_of("TRIS", fan), color)


def _circle(centre: Vector, normal: Vector, radius: float) -> list[Vector]:
    across = normal.orthogonal().normalized() * radius
    along = normal.normalized().cross(across)
    return [centre + across * x + along * y for x, y in CIRCLE]


def _world_per_pixel(point: Vector) -> float:
    view = bpy.context.region_data
    w = view.perspective_matrix[3].dot(point.to_4d())
    return float(2 * abs(w) * ui_scale() / (view.window_matrix[0][0] * bpy.context.region.width))
