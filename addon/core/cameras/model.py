"""What a view has beyond its two matrices."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from ..pipeline import CameraParams
from ..validation import as_array, as_numbers
from .camera import Camera
from .lens_camera import LensCamera
from .lenses.distortion import distortion_of
from .lenses.fisheye import Fisheye
from .lenses.lens import Lens
from .lenses.pinhole import DistortedPinhole
from .linear import LinearCamera
from .spherical_stereo import SphericalStereo, SphericalStereoCamera


@dataclass(frozen=True, eq=False)
class CameraModel:
    lens: Lens | None = None
    panoramic: bool = False
    stereo: SphericalStereo | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Lenses of different kinds can be equal as tuples."""
        return type(self.lens), self.lens, self.panoramic, self.stereo

    def camera(self, params: CameraParams) -> Camera:
        if self.stereo is not None:
            lens = self.lens or DistortedPinhole(distortion_of())
            return SphericalStereoCamera(params, lens, self.panoramic, self.stereo)
        if self.lens is not None:
            return LensCamera(params, self.lens, self.panoramic)
        return LinearCamera(params)


LINEAR = CameraModel()


def pinhole_model(
    radial: tuple[float, ...] = (),
    rational: tuple[float, ...] = (),
    tangential: tuple[float, ...] = (),
    prism: tuple[float, ...] = (),
) -> CameraModel:
    if not any((*radial, *rational, *tangential, *prism)):
        return LINEAR
    return CameraModel(DistortedPinhole(distortion_of(radial, rational, tangential, prism)))


def fisheye_model(
    radial: tuple[float, ...] = (),
    tangential: tuple[float, ...] = (),
    prism: tuple[float, ...] = (),
) -> CameraModel:
    return CameraModel(Fisheye(distortion_of(radial, (), tangential, prism, math.pi)))


def opencv_model(distortion: ArrayLike | None, fisheye: bool) -> CameraModel:
    """From coefficients in OpenCV's order, as a list, a row or a column."""
    if fisheye not in (True, False):
        raise TypeError(f"fisheye must be True or False, not {fisheye!r:.60}")
    given = as_numbers(() if distortion is None else distortion, "distortion")
    count = given.size
    terms = tuple(as_array(given, "distortion", (count,), (1, count), (count, 1)).ravel().tolist())
    if fisheye:
        if count not in (0, 4):
            raise ValueError(f"a fisheye's distortion must be k1, k2, k3, k4, not {count} numbers")
        return fisheye_model(terms)
    if count not in (0, 4, 5, 8, 12, 14):
        raise ValueError(
            "distortion must be k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4]]], "
            f"not {count} numbers"
        )
    if any(terms[12:]):
        raise ValueError("distortion has a tilted sensor (tauX, tauY), which cannot be applied")
    return pinhole_model(terms[:2] + terms[4:5], terms[5:8], terms[2:4], terms[8:12])
