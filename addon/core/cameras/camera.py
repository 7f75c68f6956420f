"""What every camera model provides."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Number
from ..pipeline import Ray


class Camera(Protocol):
    """Immutable. Methods that take a `Number` are elementwise."""

    def pixel_to_ray(self, x: Number, y: Number) -> Ray:
        """In world space, with a unit direction. Its range is empty where nothing can be seen."""

    def world_to_pixel(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """From (N, 3) to (N, 2). NaN for a point that no pixel looks at, in the view or out."""

    def depth(self, ray: Ray, t: Number) -> Number:
        """What a render's Z pass holds for this point of a pixel's ray."""
