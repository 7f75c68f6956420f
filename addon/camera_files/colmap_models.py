"""COLMAP's camera models, as intrinsics and a lens."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.cameras.lenses.distortion import distortion_of
from ..core.cameras.lenses.division import Division
from ..core.cameras.lenses.equirectangular import Equirectangular
from ..core.cameras.lenses.field_of_view import FieldOfView
from ..core.cameras.lenses.fisheye import Fisheye624
from ..core.cameras.lenses.unified import EnhancedUnified
from ..core.cameras.model import LINEAR, CameraModel, fisheye_model, opencv_model, pinhole_model
from ..core.cameras.view import View, calibrated_view
from ..core.validation import as_size, as_vector

Terms = tuple[float, ...]
SPHERE = CameraModel(Equirectangular(0.0), panoramic=True)


class Calibration(NamedTuple):
    """In COLMAP's pixels, which NeRF's are too: the first one's centre is (0.5, 0.5)."""

    focal: Terms  # fx and fy, or one for both
    centre: Terms
    size: tuple[int, int]
    model: CameraModel

    def view(self, world_to_camera: ArrayLike) -> View:
        (cx, cy), fx, fy = self.centre, self.focal[0], self.focal[-1]
        if not min(fx, fy) > 0:
            raise ValueError(f"the focal length must be positive, not {min(fx, fy)}")
        K = np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])
        return calibrated_view(K, world_to_camera, self.size, self.model)


class Model(NamedTuple):
    """Its parameters are the focal lengths, the principal point and the lens's terms."""

    focal_count: int
    total: int
    lens: Callable[[Terms], CameraModel]


def _field_of_view(k: Terms) -> CameraModel:
    return CameraModel(FieldOfView(abs(k[0]))) if k[0] else LINEAR


def _fisheye_624(k: Terms) -> CameraModel:
    radial = distortion_of(k[:6], widest=math.pi)
    return CameraModel(Fisheye624(radial, distortion_of(tangential=(k[7], k[6]), prism=k[8:])))


# In the order of their numbers in a binary file.
MODELS = {
    "SIMPLE_PINHOLE": Model(1, 3, pinhole_model),
    "PINHOLE": Model(2, 4, pinhole_model),
    "SIMPLE_RADIAL": Model(1, 4, pinhole_model),
    "RADIAL": Model(1, 5, pinhole_model),
    "OPENCV": Model(2, 8, lambda k: opencv_model(k, fisheye=False)),
    "OPENCV_FISHEYE": Model(2, 8, fisheye_model),
    "FULL_OPENCV": Model(2, 12, lambda k: opencv_model(k, fisheye=False)),
    "FOV": Model(2, 5, _field_of_view),
    "SIMPLE_RADIAL_FISHEYE": Model(1, 4, fisheye_model),
    "RADIAL_FISHEYE": Model(1, 5, fisheye_model),
    "THIN_PRISM_FISHEYE": Model(
        2, 12, lambda k: fisheye_model(k[:2] + k[4:6], k[2:4], (k[6], 0, k[7], 0))
    ),
    "RAD_TAN_THIN_PRISM_FISHEYE": Model(2, 16, _fisheye_624),
    "SIMPLE_DIVISION": Model(1, 4, lambda k: CameraModel(Division(*k))),
    "DIVISION": Model(2, 5, lambda k: CameraModel(Division(*k))),
    "SIMPLE_FISHEYE": Model(1, 3, fisheye_model),
    "FISHEYE": Model(2, 4, fisheye_model),
    "EUCM": Model(2, 6, lambda k: CameraModel(EnhancedUnified(*k))),
    "EQUIRECTANGULAR": Model(0, 2, lambda _: SPHERE),  # a width and a height
}


def calibration_of(name: str, size: Sequence[float], params: Sequence[float]) -> Calibration:
    if name not in MODELS:
        raise ValueError(f"the camera model {name} is unknown")
    focal_count, count, lens = MODELS[name]
    if len(params) != count:
        raise ValueError(f"{name} has {count} parameters, not {len(params)}")
    terms = as_vector(params, "the parameters", count)
    focal, centre = terms[:focal_count], terms[focal_count : focal_count + 2]
    if not focal:
        width, height = terms
        focal, centre = (width / math.tau, height / math.pi), (width / 2, height / 2)
    return Calibration(focal, centre, as_size(size), lens(terms[focal_count + 2 :]))
