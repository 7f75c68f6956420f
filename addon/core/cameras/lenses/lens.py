"""What every lens provides, and the arithmetic that lenses share."""

import math
from typing import Protocol

import numpy as np

from ...elementwise import Mask, Number, Vec3, select
from ..camera import Floats

_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(11))
_ROUNDER = 1.5 * 2.0**52  # a sum of this size keeps no fraction


class Lens(Protocol):
    """A NamedTuple of floats, so that compiled code can take it too.

    The sensor's u is to the right and its v up. The view's projection matrix says which part of
    the sensor the image shows: (u, v) is where a pinhole's ray would be at depth 1.
    """

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        """Elementwise: the view-space direction, and whether there is one.

        The clipping range counts in its length, so z = -1 clips at planes and length 1 at spheres.
        """

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Where view-space points land. NaN for those that no point of the sensor looks at."""


def polynomial(coefficients: tuple[float, ...], x: Number) -> Number:
    """By Horner's rule, from two or more coefficients. The constant comes first."""
    value = x * coefficients[-1] + coefficients[-2]
    for index in range(len(coefficients) - 3, -1, -1):
        value = value * x + coefficients[index]
    return value


def sin_cos(angle: Number) -> tuple[Number, Number]:
    """By Taylor series, as no two libraries' sines agree in the last bit."""
    half_turns = angle * (1 / math.pi) + _ROUNDER - _ROUNDER
    sign = 1.0 - 2.0 * abs(half_turns - 2.0 * (0.5 * half_turns + _ROUNDER - _ROUNDER))
    rest = angle - half_turns * math.pi
    square = rest * rest
    return sign * rest * polynomial(_SINE, square), sign * polynomial(_COSINE, square)


def quotient(numerator: Number, denominator: Number) -> Number:
    """The numerator itself where the denominator is zero, at which Python's floats would raise."""
    return numerator / select(denominator == 0.0, 1.0, denominator)


def off_axis(u: Number, v: Number, radius: Number, angle: Number) -> Vec3:
    """The unit direction at this angle from the view axis, on the side where (u, v) is."""
    sine, cosine = sin_cos(angle)
    factor = quotient(sine, radius)
    return u * factor, v * factor, -cosine


def angle_from_axis(x: Floats, y: Floats, z: Floats) -> Floats:
    return np.arctan2(np.hypot(x, y), -z)


def at_radius(x: Floats, y: Floats, radius: Floats) -> tuple[Floats, Floats]:
    """The point of the sensor that is so far from its centre, on the side where (x, y) is."""
    side = np.arctan2(y, x)
    return radius * np.cos(side), radius * np.sin(side)
