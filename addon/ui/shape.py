"""A box, a lasso or a circle's stroke, in a region's pixels."""

import math
from itertools import pairwise
from typing import NamedTuple

from .operators.shared import Pixel


class Shape(NamedTuple):
    kind: str
    path: list[Pixel]  # opposite corners, an outline or the circle's centres
    radius: int = 0

    def polygon(self) -> list[Pixel]:
        """A box's starts at its low corner, and takes in the pixels under its outline."""
        if self.kind != "BOX":
            return self.path
        xs, ys = zip(*self.path, strict=True)
        left, right, bottom, top = min(xs) - 0.5, max(xs) + 0.5, min(ys) - 0.5, max(ys) + 0.5
        return [(left, bottom), (right, bottom), (right, top), (left, top)]

    def centres(self) -> list[Pixel]:
        """Close enough together for circles around them to leave no gaps."""
        centres = []
        for (x0, y0), (x1, y1) in pairwise(self.path):
            steps = math.ceil(4 * math.dist((x0, y0), (x1, y1)) / self.radius)
            centres += [
                (x0 + (x1 - x0) * i / steps, y0 + (y1 - y0) * i / steps) for i in range(steps)
            ]
        return centres + self.path[-1:]
