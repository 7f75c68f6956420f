"""The node table: for each type of node, a function that gives the value of one of its outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.elementwise import transform_point
from .arithmetic import (
    MATH,
    VECTOR_MATH,
    clamp,
    clamp_between,
    divide,
    each,
    ease,
    fraction,
    lerp,
    power,
    reflect,
    transform,
)
from .color import FROM_RGB, TO_RGB, blend, hsv_to_rgb, luminance, rgb_to_hsv
from .image_node import image_texture
from .node_tree import NodeReader
from .program import Triple, Value, apply, same, where

RAMP_STEPS = 256  # Cycles looks a Color Ramp up in a table

# Shaders


def _mix_shader(node: NodeReader) -> Triple:
    a, b = node.input(1), node.input(2)
    return a if all(map(same, a, b)) else each(lerp, a, b, clamp(node.input(0)))


# Converters


def _math(node: NodeReader) -> Value:
    result = MATH[node.node.operation](*node.inputs())
    return clamp(result) if node.node.use_clamp else result


def _vector_math(node: NodeReader) -> Value:
    operation = node.node.operation
    if operation in VECTOR_MATH:
        return VECTOR_MATH[operation](*node.inputs())
    return each(MATH[operation], *node.inputs()) if operation in MATH else node.unknown()


def _clamp(node: NodeReader) -> Value:
    return (clamp if node.node.clamp_type == "MINMAX" else clamp_between)(*node.inputs())


def _map_range(node: NodeReader) -> Value:
    kind, is_float = node.node.interpolation_type, node.node.data_type == "FLOAT"

    def remap(
        value: Value, low: Value, high: Value, start: Value, end: Value, *steps: Value
    ) -> Value:
        result = start + ease(kind, divide(value - low, high - low), *steps) * (end - start)
        if is_float:
            result = where(low != high, result, 0.0)
        return clamp_between(result, start, end) if node.node.clamp else result

    return remap(*node.inputs()) if is_float else each(remap, *node.inputs())


def _mix(node: NodeReader) -> Value:
    settings, (factor, a, b) = node.node, node.inputs()
    if settings.clamp_factor:
        factor = each(clamp, factor) if isinstance(factor, tuple) else clamp(factor)
    if settings.data_type != "RGBA":
        return each(lerp, a, b, factor) if isinstance(a, tuple) else lerp(a, b, factor)
    result = blend(settings.blend_type, a, b, factor)
    return each(clamp, result) if settings.clamp_result else result


def _legacy_mix(node: NodeReader) -> Triple:
    factor, a, b = node.inputs()
    result = blend(node.node.blend_type, a, b, clamp(factor))
    return each(clamp, result) if node.node.use_clamp else result


def _invert(node: NodeReader) -> Triple:
    factor, color = node.inputs()
    return each(lerp, color, each(np.subtract, 1.0, color), factor)


def _gamma(node: NodeReader) -> Triple:
    color, gamma = node.inputs()
    return tuple(where((c > 0) | (gamma == 0), power(c, gamma), c) for c in color)


def _brightness_contrast(node: NodeReader) -> Triple:
    color, brightness, contrast = node.inputs()
    return tuple(np.maximum((1 + contrast) * c + brightness - contrast / 2, 0.0) for c in color)


def _hue_saturation(node: NodeReader) -> Triple:
    turn, saturate, brighten, factor, color = node.inputs()
    hue, saturation, value = rgb_to_hsv(color)
    hsv = fraction(hue + turn + 0.5), clamp(saturation * saturate), value * brighten
    return each(np.maximum, each(lerp, color, hsv_to_rgb(hsv), factor), 0.0)


def _color_ramp(node: NodeReader) -> Value:
    ramp = node.node.color_ramp
    table = np.array(
        [ramp.evaluate(step / RAMP_STEPS) for step in range(RAMP_STEPS + 1)], np.float32
    )
    place = clamp(node.input(0)) * RAMP_STEPS
    if ramp.interpolation == "CONSTANT":
        place = np.floor(place)
    channels = [apply(look_up, column.tobytes(), place) for column in table.T]
    return channels[3] if node.output == "Alpha" else tuple(channels[:3])


def look_up(table: bytes, place: Any) -> Any:
    values = np.frombuffer(table, np.float32)
    return np.float32(np.interp(place, np.arange(len(values)), values))


def _separate_color(node: NodeReader) -> Value:
    return FROM_RGB[node.node.mode](node.input(0))[("Red", "Green", "Blue").index(node.output)]


# Inputs


def _constant(node: NodeReader) -> Value:
    value = node.node.outputs[0].default_value
    return value if isinstance(value, float) else value[:3]


def _texture_coordinate(node: NodeReader) -> Value:
    output, target = node.output, node.node.object
    if node.node.from_instancer and output in ("Generated", "UV"):
        return node.unknown("which takes them From Instancer")
    if output == "Object" and target is not None:
        matrix = [row[:] for row in target.matrix_world.inverted_safe()]
        return transform_point(matrix, node.rows_at_hit(3, "position"))
    if output == "Reflection":
        return reflect(node.rows_at_hit(3, "direction"), node.rows_at_hit(3, "normal"))
    if output in ("Camera", "Window"):
        return node.rows_at_hit(3, f"{output.lower()}_position", node.description)
    if kind := {"Generated": "Generated", "Object": "Positions"}.get(output):
        return node.rows_at_hit(3, "interpolated", kind)
    return node.uv() if output == "UV" else node.rows_at_hit(3, "local_normal")


def _uv_map(node: NodeReader) -> Value:
    if node.node.from_instancer:
        return node.unknown("which takes them From Instancer")
    return node.uv(node.node.uv_map)


def _attribute(node: NodeReader) -> Value:
    if node.node.attribute_type != "GEOMETRY":
        return node.unknown("which reads no attribute of the geometry")
    *vector, alpha, factor = node.rows_at_hit(
        5, "interpolated", "Attribute", node.node.attribute_name
    )
    return {"Alpha": alpha, "Fac": factor}.get(node.output, tuple(vector))


def _color_attribute(node: NodeReader) -> Value:
    *color, alpha = node.rows_at_hit(4, "interpolated", "Color", node.node.layer_name)
    return alpha if node.output == "Alpha" else tuple(color)


def _geometry(node: NodeReader) -> Value:
    if node.output == "Backfacing":
        return node.at_hit("backfacing")
    if node.output == "Incoming":
        return each(np.negative, node.rows_at_hit(3, "direction"))
    if node.output in ("Position", "Normal"):
        return node.rows_at_hit(3, node.output.lower())
    return node.unknown()


def _light_path(node: NodeReader) -> Value:
    if node.output == "Is Camera Ray":
        return node.at_hit("is_camera_ray")
    # No ray here has bounced, and none is a shadow ray.
    return node.unknown() if node.output in ("Ray Length", "Transparent Depth") else 0.0


NODES: dict[str, Callable[[NodeReader], Value]] = {
    "BSDF_PRINCIPLED": lambda node: 1 - clamp(node.input("Alpha")),
    "BSDF_TRANSPARENT": lambda node: node.input("Color"),
    "MIX_SHADER": _mix_shader,
    "ADD_SHADER": lambda node: each(np.add, *node.inputs()),
    "MATH": _math,
    "VECT_MATH": _vector_math,
    "CLAMP": _clamp,
    "MAP_RANGE": _map_range,
    "MAPPING": lambda node: transform(node.node.vector_type, *map(node.input, range(4))),
    "MIX": _mix,
    "MIX_RGB": _legacy_mix,
    "INVERT": _invert,
    "GAMMA": _gamma,
    "BRIGHTCONTRAST": _brightness_contrast,
    "HUE_SAT": _hue_saturation,
    "VALTORGB": _color_ramp,
    "RGBTOBW": lambda node: luminance(node.input(0)),
    "SEPARATE_COLOR": _separate_color,
    "COMBINE_COLOR": lambda node: TO_RGB[node.node.mode](tuple(node.inputs())),
    "SEPXYZ": lambda node: node.input(0)["XYZ".index(node.output)],
    "COMBXYZ": lambda node: tuple(node.inputs()),
    "VALUE": _constant,
    "RGB": _constant,
    "TEX_IMAGE": image_texture,
    "TEX_COORD": _texture_coordinate,
    "UVMAP": _uv_map,
    "ATTRIBUTE": _attribute,
    "VERTEX_COLOR": _color_attribute,
    "NEW_GEOMETRY": _geometry,
    "LIGHT_PATH": _light_path,
}
