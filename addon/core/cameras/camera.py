"""What every camera model provides."""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..elementwise import Number
from ..pipeline import CameraParams, Ray

Floats: TypeAlias = NDArray[np.float64]


class Camera(Protocol):
    """Immutable. Methods that take a `Number` are elementwise."""

    params: CameraParams  # its image and its pose

    def view_ray(self, x: Number, y: Number) -> Ray:
        """The pipeline's first two steps: a pixel's ray in view space."""

    def pixel_to_ray(self, x: Number, y: Number) -> Ray:
        """In world space, with a unit direction. Its range is empty where nothing can be seen."""

    def world_to_pixel(self, points: Floats) -> Floats:
        """From (N, 3) to (N, 2). NaN for a point that no pixel looks at, in the view or out."""

    def depth(self, ray: Ray, t: Number) -> Number:
        """What a render's Z pass holds for this point of a pixel's ray."""

    def may_see(self, boxes: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
        """For (N, 2, 3) world boxes: False only if no ray of this rectangle of pixels meets it."""
