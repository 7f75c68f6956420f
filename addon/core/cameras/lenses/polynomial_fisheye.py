"""A fisheye whose angle from the axis is a polynomial in the radius on the sensor."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from ...elementwise import Mask, Number, Vec3, sqrt
from ..camera import Floats
from .lens import angle_from_axis, at_radius, off_axis, polynomial

LARGEST_RADIUS = 1e4  # millimetres, far beyond any sensor
HALVINGS = 52


class PolynomialFisheye(NamedTuple):
    """Cycles renders it where it folds over too. A point seen twice lands nearest the centre."""

    terms: tuple[float, ...]
    widest: float  # angle from the axis

    def to_direction(self, u: Number, v: Number) -> tuple[Vec3, Mask]:
        radius = sqrt(u * u + v * v)
        angle = polynomial(self.terms, radius)
        return off_axis(u, v, radius, angle), abs(angle) <= self.widest

    def to_sensor(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
        angle = angle_from_axis(x, y, z)
        turns = Polynomial(self.terms).trim().deriv().roots()
        turns = turns.real[(turns.imag == 0) & (turns.real > 0) & (turns.real < LARGEST_RADIUS)]
        radius = np.full_like(angle, np.nan)
        for start, end in pairwise([0.0, *sorted(turns), LARGEST_RADIUS]):
            low, high = sorted(polynomial(self.terms, each) for each in (start, end))
            for side in (1, -1):  # a negative angle looks across the axis
                here = (low <= side * angle) & (side * angle <= high) & np.isnan(radius)
                radius[here] = side * self._bisect(side * angle[here], start, end)
        # Blender's default terms leave a hole of a thousandth of a degree around the axis.
        radius[np.isnan(radius) & (angle < min(abs(self.terms[0]), 1e-4))] = 0
        return at_radius(x, y, np.where(angle <= self.widest, radius, np.nan))

    def _bisect(self, angle: Floats, start: float, end: float) -> Floats:
        rising = polynomial(self.terms, end) > polynomial(self.terms, start)
        radius, step = np.full_like(angle, start), end - start
        for _ in range(HALVINGS):
            step /= 2
            radius += step * ((polynomial(self.terms, radius + step) < angle) == rising)
        return radius
