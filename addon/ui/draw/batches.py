"""Translucent triangles, smooth lines and points, on any of Blender's GPU backends."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import bpy
import gpu
import numpy as np
from gpu.types import GPUBatch
from gpu_extras.batch import batch_for_shader

Color: TypeAlias = Sequence[float]


def ui_scale() -> float:
    return float(bpy.context.preferences.system.ui_scale)


def batch_of(kind: str, points: Any) -> GPUBatch | None:
    """`points` is any nesting of 3D points. Blender refuses to make a batch of none."""
    positions = np.ascontiguousarray(points, np.float32).reshape(-1, 3)
    if not len(positions):
        return None
    return batch_for_shader(gpu.shader.from_builtin("UNIFORM_COLOR"), kind, {"pos": positions})


def draw_triangles(batch: GPUBatch | None, color: Color) -> None:
    _draw(batch, gpu.shader.from_builtin("UNIFORM_COLOR"), color)


def draw_lines(batch: GPUBatch | None, color: Color, width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * ui_scale())
    _draw(batch, shader, color)


def draw_points(batch: GPUBatch | None, color: Color, size: float) -> None:
    gpu.state.point_size_set(size * ui_scale())
    _draw(batch, gpu.shader.from_builtin("POINT_UNIFORM_COLOR"), color)


def _draw(batch: GPUBatch | None, shader: gpu.types.GPUShader, color: Color) -> None:
    if batch is None:
        return
    previous = gpu.state.blend_get()
    gpu.state.blend_set("ALPHA")
    shader.bind()
    shader.uniform_float("color", color)
    batch.draw(shader)
    gpu.state.blend_set(previous)
