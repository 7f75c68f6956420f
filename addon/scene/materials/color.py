"""Colour models and the Mix node's blend modes, as Cycles defines them."""

from collections.abc import Callable

import numpy as np

from .arithmetic import clamp, divide, each, fraction, lerp, weighted_sum
from .program import Triple, Value, where


def luminance(color: Triple) -> Value:
    return weighted_sum(color, (0.2126729, 0.7151522, 0.0721750))


def srgb_to_linear(value: Value) -> Value:
    return where(value < 0.04045, np.maximum(value, 0.0) / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(value: Value) -> Value:
    return where(value < 0.0031308, value * 12.92, 1.055 * abs(value) ** (1 / 2.4) - 0.055)


def _hue_and_extremes(color: Triple) -> Triple:
    r, g, b = color
    low, high = np.minimum(np.minimum(r, g), b), np.maximum(np.maximum(r, g), b)
    sector = where(r == high, 0.0, where(g == high, 2.0, 4.0))
    lean = where(r == high, g - b, where(g == high, b - r, r - g))
    return fraction((sector + divide(lean, high - low)) / 6), low, high


def _pure_color(hue: Value) -> Triple:
    sixths = hue * 6
    return clamp(abs(sixths - 3) - 1), clamp(2 - abs(sixths - 2)), clamp(2 - abs(sixths - 4))


def rgb_to_hsv(color: Triple) -> Triple:
    hue, low, high = _hue_and_extremes(color)
    return hue, divide(high - low, high), high


def hsv_to_rgb(hsv: Triple) -> Triple:
    hue, saturation, value = hsv
    return tuple(value * lerp(1.0, pure, saturation) for pure in _pure_color(hue))


def rgb_to_hsl(color: Triple) -> Triple:
    hue, low, high = _hue_and_extremes(color)
    lightness = np.minimum((low + high) / 2, 1.0)
    return hue, divide(high - low, where(lightness > 0.5, 2 - high - low, high + low)), lightness


def hsl_to_rgb(hsl: Triple) -> Triple:
    hue, saturation, lightness = hsl
    chroma = (1 - abs(2 * lightness - 1)) * saturation
    return tuple((pure - 0.5) * chroma + lightness for pure in _pure_color(hue))


FROM_RGB: dict[str, Callable[[Triple], Triple]] = {
    "RGB": tuple,
    "HSV": rgb_to_hsv,
    "HSL": rgb_to_hsl,
}
TO_RGB: dict[str, Callable[[Triple], Triple]] = {"RGB": tuple, "HSV": hsv_to_rgb, "HSL": hsl_to_rgb}

# Each gives a channel at full strength, which the factor then fades to from `a`.
_FADED: dict[str, Callable[[Value, Value], Value]] = {
    "MIX": lambda _, b: b,
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": lambda a, b: where(b != 0, np.divide(a, b), a),
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "DIFFERENCE": lambda a, b: abs(a - b),
    "SCREEN": lambda a, b: a + b - a * b,
    "OVERLAY": lambda a, b: where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: a * (a + 2 * b * (1 - a)),
    "LINEAR_LIGHT": lambda a, b: a + 2 * b - 1,
}


def _dodge(a: Value, b: Value, factor: Value) -> Value:
    rest = 1 - factor * b
    return where(a == 0, 0.0, where(rest > 0, np.minimum(np.divide(a, rest), 1.0), 1.0))


def _burn(a: Value, b: Value, factor: Value) -> Value:
    rest = lerp(1.0, b, factor)
    return where(rest > 0, clamp(1 - np.divide(1 - a, rest)), 0.0)


_UNEVEN: dict[str, Callable[[Value, Value, Value], Value]] = {
    "DODGE": _dodge,
    "BURN": _burn,
    "EXCLUSION": lambda a, b, factor: np.maximum(lerp(a, a + b - 2 * a * b, factor), 0.0),
}


def blend(mode: str, a: Triple, b: Triple, factor: Value) -> Triple:
    if mode in _FADED:
        return each(lerp, a, each(_FADED[mode], a, b), factor)
    if mode in _UNEVEN:
        return each(_UNEVEN[mode], a, b, factor)
    (hue, saturation, value), other = rgb_to_hsv(a), rgb_to_hsv(b)
    if mode == "VALUE":
        return hsv_to_rgb((hue, saturation, lerp(value, other[2], factor)))
    # A grey has no hue to give, nor one to saturate.
    if mode == "SATURATION":
        factor = where(saturation != 0, factor, 0.0)
        return hsv_to_rgb((hue, lerp(saturation, other[1], factor), value))
    tinted = hsv_to_rgb((other[0], other[1] if mode == "COLOR" else saturation, value))
    return each(lerp, a, tinted, where(other[1] != 0, factor, 0.0))
