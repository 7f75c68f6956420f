"""The operations of the Math, Vector Math, Map Range and Mapping nodes, as Cycles defines them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.elementwise import cross, dot, scale, subtract
from .program import Triple, Value, same, where

FLOAT_EPSILON = 2.0**-23


def each(function: Callable[..., Value], *arguments: Triple | Value) -> Triple:
    """Component by component. A single value serves for all three."""
    return tuple(map(function, *(a if isinstance(a, tuple) else (a,) * 3 for a in arguments)))


def clamp(value: Value, low: Value = 0.0, high: Value = 1.0) -> Value:
    return np.minimum(np.maximum(value, low), high)


def clamp_between(value: Value, a: Value, b: Value) -> Value:
    return clamp(value, np.minimum(a, b), np.maximum(a, b))


def lerp(a: Value, b: Value, factor: Value) -> Value:
    return a if same(a, b) else (1 - factor) * a + factor * b


def weighted_sum(values: Triple, weights: Triple) -> Value:
    """For weights that add up to 1, so that three equal values give that value exactly."""
    x, y, z = values
    return x if same(x, y) and same(y, z) else dot(values, weights)


def average(values: Triple) -> Value:
    return weighted_sum(values, (1 / 3,) * 3)


def divide(a: Value, b: Value) -> Value:
    return where(b != 0, np.divide(a, b), 0.0)


def fraction(value: Value) -> Value:
    return value - np.floor(value)


def power(base: Value, exponent: Value) -> Value:
    undefined = ((base < 0) & (exponent != np.trunc(exponent))) | ((base == 0) & (exponent < 0))
    return where(undefined, 0.0, np.power(base, exponent))


def length(vector: Any) -> Value:
    return np.sqrt(dot(vector, vector))


def normalise(vector: Triple) -> Triple:
    return each(divide, vector, length(vector))


def reflect(vector: Any, normal: Any) -> Triple:
    return subtract(vector, scale(normal, 2 * dot(vector, normal)))


def _smooth_minimum(a: Value, b: Value, distance: Value) -> Value:
    closeness = divide(np.maximum(distance - abs(a - b), 0.0), distance)
    return np.minimum(a, b) - closeness * closeness * closeness * distance / 6


def _wrap(value: Value, high: Value, low: Value) -> Value:
    span = high - low
    return where(span != 0, value - span * np.floor(np.divide(value - low, span)), low)


def _ping_pong(value: Value, peak: Value) -> Value:
    return abs(fraction(divide(value - peak, 2 * peak)) * 2 * peak - peak) * where(peak != 0, 1, 0)


MATH: dict[str, Callable[..., Value]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": divide,
    "MULTIPLY_ADD": lambda a, b, c: a * b + c,
    "POWER": power,
    "LOGARITHM": lambda a, b: where((a > 0) & (b > 0), divide(np.log(a), np.log(b)), 0.0),
    "SQRT": lambda a: np.sqrt(np.maximum(a, 0.0)),
    "INVERSE_SQRT": lambda a: where(a > 0, 1 / np.sqrt(a), 0.0),
    "ABSOLUTE": np.abs,
    "EXPONENT": np.exp,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": lambda a, b: where(a < b, 1.0, 0.0),
    "GREATER_THAN": lambda a, b: where(a > b, 1.0, 0.0),
    "SIGN": np.sign,
    "COMPARE": lambda a, b, c: where(abs(a - b) <= np.maximum(c, FLOAT_EPSILON), 1.0, 0.0),
    "SMOOTH_MIN": _smooth_minimum,
    "SMOOTH_MAX": lambda a, b, c: -_smooth_minimum(-a, -b, c),
    "ROUND": lambda a: np.floor(a + 0.5),
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "FRACT": fraction,
    "MODULO": lambda a, b: where(b != 0, np.fmod(a, b), 0.0),
    "FLOORED_MODULO": lambda a, b: where(b != 0, a - np.floor(np.divide(a, b)) * b, 0.0),
    "WRAP": _wrap,
    "SNAP": lambda a, b: np.floor(divide(a, b)) * b,
    "PINGPONG": _ping_pong,
    "SINE": np.sin,
    "COSINE": np.cos,
    "TANGENT": np.tan,
    "ARCSINE": lambda a: np.arcsin(clamp(a, -1.0)),
    "ARCCOSINE": lambda a: np.arccos(clamp(a, -1.0)),
    "ARCTANGENT": np.arctan,
    "ARCTAN2": np.arctan2,
    "SINH": np.sinh,
    "COSH": np.cosh,
    "TANH": np.tanh,
    "RADIANS": np.radians,
    "DEGREES": np.degrees,
}

# Those that are not one of the above on each component.
VECTOR_MATH: dict[str, Callable[..., Triple | Value]] = {
    "CROSS_PRODUCT": cross,
    "PROJECT": lambda a, b: scale(b, divide(dot(a, b), dot(b, b))),
    "REFLECT": lambda a, b: reflect(a, normalise(b)),
    "FACEFORWARD": lambda a, b, c: scale(a, where(dot(b, c) < 0, 1.0, -1.0)),
    "DOT_PRODUCT": dot,
    "DISTANCE": lambda a, b: length(subtract(a, b)),
    "LENGTH": length,
    "SCALE": scale,
    "NORMALIZE": normalise,
    "FRACTION": lambda a: each(fraction, a),
}


def ease(kind: str, factor: Value, steps: Value = 0.0) -> Value:
    """Map Range's curve from the place in one range to the place in the other."""
    if kind == "LINEAR":
        return factor
    if kind == "STEPPED":
        return where(steps > 0, divide(np.floor(factor * (steps + 1)), steps), 0.0)
    x = clamp(factor)
    return x * x * (3 - 2 * x if kind == "SMOOTHSTEP" else x * (x * (6 * x - 15) + 10))


def transform(kind: str, vector: Triple, location: Triple, angles: Triple, size: Triple) -> Triple:
    """The Mapping node."""
    if kind == "TEXTURE":
        vector = each(np.subtract, vector, location)
        for axis in 2, 1, 0:
            vector = _rotate(vector, axis, -angles[axis])
        return each(divide, vector, size)
    vector = each(divide if kind == "NORMAL" else np.multiply, vector, size)
    for axis in 0, 1, 2:
        vector = _rotate(vector, axis, angles[axis])
    if kind == "NORMAL":
        return normalise(vector)
    return each(np.add, vector, location) if kind == "POINT" else vector


def _rotate(vector: Triple, axis: int, angle: Value) -> Triple:
    first, second, cosine, sine = (axis + 1) % 3, (axis + 2) % 3, np.cos(angle), np.sin(angle)
    turned = list(vector)
    turned[first] = cosine * vector[first] - sine * vector[second]
    turned[second] = sine * vector[first] + cosine * vector[second]
    return tuple(turned)
