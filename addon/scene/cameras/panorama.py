"""Blender's panoramas as Cycles renders them."""

import math
from typing import NamedTuple

import numpy as np
from bpy.types import Camera

from ...core.cameras.camera import Floats
from ...core.cameras.lenses.cubemap_face import CubemapFace
from ...core.cameras.lenses.cylindrical import Cylindrical
from ...core.cameras.lenses.distortion import distortion_of
from ...core.cameras.lenses.equirectangular import Equirectangular
from ...core.cameras.lenses.equisolid import Equisolid
from ...core.cameras.lenses.fisheye import Fisheye
from ...core.cameras.lenses.lens import Lens
from ...core.cameras.lenses.polynomial_fisheye import PolynomialFisheye


class Panorama(NamedTuple):
    type: str
    field_of_view: float
    focal_length: float
    sensor: float  # along the fitted side
    polynomial: tuple[float, ...]
    ranges: tuple[float, ...]  # left, right, bottom and top, for the two types that have them


def read_panorama(data: Camera, sensor: float) -> Panorama:
    ranges = data.longitude_min, data.longitude_max, data.latitude_min, data.latitude_max
    if data.panorama_type == "CENTRAL_CYLINDRICAL":
        ranges = (
            data.central_cylindrical_range_u_min,
            data.central_cylindrical_range_u_max,
            data.central_cylindrical_range_v_min / data.central_cylindrical_radius,
            data.central_cylindrical_range_v_max / data.central_cylindrical_radius,
        )
    terms = tuple(-getattr(data, f"fisheye_polynomial_k{power}") for power in range(5))
    return Panorama(data.panorama_type, data.fisheye_fov, data.fisheye_lens, sensor, terms, ranges)


def lens_of(panorama: Panorama, sides: Floats, shift: Floats) -> tuple[Lens, Floats, Floats]:
    """The lens, and the middle and half the size of the frame on its sensor.

    `sides` are the frame's, in units of the fitted one, and `shift` is in frames.
    """
    lens: Lens
    widest, middle, half = panorama.field_of_view / 2, np.zeros(2), np.ones(2)
    match panorama.type:
        case "EQUIRECTANGULAR" | "CENTRAL_CYLINDRICAL":
            low, high = np.reshape(panorama.ranges, (2, 2)).T
            middle, half = (low + high) / 2, (high - low) / 2
            kind = Equirectangular if panorama.type == "EQUIRECTANGULAR" else Cylindrical
            lens = kind(float(middle[0] + 2 * half[0] * shift[0]))
        case "EQUIANGULAR_CUBEMAP_FACE":
            lens = CubemapFace()
        case "MIRRORBALL":
            lens = Equisolid(1.0)
        case "FISHEYE_EQUIDISTANT":
            lens, half = Fisheye(distortion_of(widest=widest)), half * widest
        case "FISHEYE_EQUISOLID":
            lens = Equisolid(max(math.sin(widest / 2), 0.0))
            half = sides * panorama.sensor / (4 * panorama.focal_length)
        case "FISHEYE_LENS_POLYNOMIAL":
            half = sides * panorama.sensor / 2
            lens = PolynomialFisheye(panorama.polynomial, widest)
        case unknown:
            raise RuntimeError(f"the panorama type {unknown} is unknown")
    return lens, middle + 2 * half * shift, half
