"""A camera as two matrices, an image size and perhaps a lens."""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..elementwise import Rows
from ..pipeline import CameraParams, is_in_view
from ..validation import as_array, as_range, as_size
from .camera import Floats
from .linear import as_rows
from .model import LINEAR, CameraModel, opencv_model

Origin: TypeAlias = Literal["top-left", "bottom-left"]

MAX_PIXELS = 16384 * 16384

_Y_SIGNS = {"bottom-left": 1.0, "top-left": -1.0}
OPENCV_TO_BLENDER_AXES = np.diag([1.0, -1.0, -1.0, 1.0])  # and back


class View:
    """World-to-view and view-to-clip matrices in Blender's conventions, and a size in pixels.

    The view looks along its -Z, and the near plane is NDC z = -1. `origin` says where pixel
    (0, 0) is: "top-left" or "bottom-left". With a lens in its `model`, the projection matrix
    gives only the clipping range and the part of the sensor that the image shows.
    """

    def __init__(
        self,
        view_matrix: ArrayLike,
        projection_matrix: ArrayLike,
        size: tuple[int, int],
        *,
        origin: Origin,
        model: CameraModel = LINEAR,
    ) -> None:
        if origin not in tuple(_Y_SIGNS):
            raise ValueError(f"origin must be 'top-left' or 'bottom-left', not {origin!r}")
        self._origin, self._model = origin, model
        self._size = width, height = as_size(size)
        self._view = as_array(view_matrix, "view_matrix", (4, 4))
        self._projection = as_array(projection_matrix, "projection_matrix", (4, 4))
        self._view.flags.writeable = self._projection.flags.writeable = False

        inverse_view = _invert_affine(self._view, "view_matrix")
        params = CameraParams(
            float(width),
            float(height),
            _Y_SIGNS[origin],
            *_read_projection(self._projection),
            as_rows(inverse_view),
        )
        self.camera, self._key = model.camera(params), (params, model.key)

    @classmethod
    def from_intrinsics(
        cls,
        K: ArrayLike,
        world_to_camera: ArrayLike,
        size: tuple[int, int],
        *,
        distortion: ArrayLike | None = None,
        fisheye: bool = False,
        near: float = 1e-6,
        far: float = math.inf,
    ) -> "View":
        """An OpenCV camera: x right, y down, z forward, pixel centres at whole numbers.

        `world_to_camera` is [R | t], 3x4 or 4x4. `distortion` is in OpenCV's order.
        """
        model = opencv_model(distortion, fisheye)
        return calibrated_view(K, world_to_camera, size, model, near, far)

    def intrinsics(self) -> tuple[Floats, Floats]:
        """`K` and a 4x4 `world_to_camera`, as `from_intrinsics` takes them: row 0 is the top."""
        if self._model.panoramic or self._model.stereo or not self._projection[3, 2]:
            raise ValueError(f"{self!r} has no intrinsics: only perspective views and fisheyes do")
        (width, height), rows = self._size, self._projection[[0, 1, 3], :3]
        to_pixels = np.array([[width, 0, width - 1], [0, -height, height - 1], [0, 0, 2]]) / 2
        K = to_pixels @ rows @ OPENCV_TO_BLENDER_AXES[:3, :3]
        return K / K[2, 2], OPENCV_TO_BLENDER_AXES @ self._view

    def resized(self, size: tuple[int, int]) -> "View":
        """The same picture in another number of pixels, as when a photograph is scaled."""
        return View(self._view, self._projection, size, origin=self._origin, model=self._model)

    def reframed(
        self, low: ArrayLike, high: ArrayLike, size: tuple[int, int], origin: Origin
    ) -> "View":
        """The part of the picture between two corners in NDC, which may lie outside it."""
        span, window = np.subtract(high, low), np.eye(4)
        window[[0, 1], [0, 1]], window[:2, 3] = 2 / span, -np.add(low, high) / span
        return View(self._view, window @ self._projection, size, origin=origin, model=self._model)

    def turned(self, in_plane: Floats) -> "View":
        """The picture turned or mirrored about the image's middle, by a 2x2 matrix."""
        turn, projection = np.eye(4), self._projection.copy()
        turn[:2, :2], scales = in_plane, projection.diagonal()[:2, None]
        projection[:2, 2:] = scales * (in_plane @ (projection[:2, 2:] / scales))
        return View(
            turn @ self._view, projection, self._size, origin=self._origin, model=self._model
        )

    def transformed(self, matrix: ArrayLike) -> "View":
        """The same camera, once the world has been moved by this 4x4 matrix."""
        moved = self._view @ inverse_pose(matrix, "matrix")
        return View(moved, self._projection, self._size, origin=self._origin, model=self._model)

    @property
    def view_matrix(self) -> Floats:
        return self._view

    @property
    def projection_matrix(self) -> Floats:
        return self._projection

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    @property
    def origin(self) -> str:
        return self._origin

    def contains(self, pixels: Floats) -> NDArray[np.bool_]:
        return is_in_view(self.camera.params, *pixels.T)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        kind = "perspective" if self._projection[3, 2] else "orthographic"
        kind = type(self._model.lens).__name__ if self._model.lens else kind
        kind += " in spherical stereo" if self._model.stereo else ""
        return f"<View {kind}, {self._size[0]}x{self._size[1]}, origin {self._origin}>"


def calibrated_view(
    K: ArrayLike,
    world_to_camera: ArrayLike,
    size: tuple[int, int],
    model: CameraModel,
    near: float = 1e-6,
    far: float = math.inf,
) -> View:
    """`View.from_intrinsics`, for any model."""
    (fx, skew, cx), (below, fy, cy), last_row = as_array(K, "K", (3, 3)).tolist()
    if below or last_row != [0, 0, 1] or min(fx, fy) <= 0:
        raise ValueError("K must be [[fx, s, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0")
    pose = _as_pose(world_to_camera, "world_to_camera")
    _invert_affine(pose, "world_to_camera")
    width, height = as_size(size)
    near, far = (limit.item() for limit in as_range(near, far, 1))
    if not 0 < near < far:
        raise ValueError(f"near must be between 0 and far, not {near} with far {far}")
    projection = [
        [2 * fx / width, -2 * skew / width, 1 - (2 * cx + 1) / width, 0],
        [0, 2 * fy / height, (2 * cy + 1) / height - 1, 0],
        *depth_rows(True, near, far),
    ]
    return View(OPENCV_TO_BLENDER_AXES @ pose, projection, size, origin="top-left", model=model)


def depth_rows(perspective: bool, near: float, far: float) -> list[list[float]]:
    """The last two rows of a projection matrix."""
    if not perspective:
        return [[0, 0, -2 / (far - near), -(far + near) / (far - near)], [0, 0, 0, 1]]
    ratio = near / far  # stays finite when `far` is not
    return [[0, 0, (ratio + 1) / (ratio - 1), 2 * near / (ratio - 1)], [0, 0, -1, 0]]


def inverse_pose(matrix: ArrayLike, name: str) -> Floats:
    return _invert_affine(_as_pose(matrix, name), name)


def _as_pose(matrix: ArrayLike, name: str) -> Floats:
    return np.vstack([as_array(matrix, name, (3, 4), (4, 4)), [0, 0, 0, 1]])[:4]


def _invert_affine(matrix: Floats, name: str) -> Floats:
    if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise ValueError(f"{name} is singular")
    if abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise ValueError(f"{name} must end in the row (0, 0, 0, 1); is it transposed?")
    return np.linalg.inv(np.vstack([matrix[:3], [0, 0, 0, 1]]))


def _read_projection(matrix: Floats) -> tuple[float, float, Rows, Rows]:
    """The depths of its near and far planes, and its inverse as `CameraParams` holds it."""
    if np.linalg.det(matrix) == 0:
        raise ValueError("projection_matrix is singular")
    (z_scale, z_offset), (w_scale, w_offset) = matrix[2:, 2:].tolist()
    perspective = w_scale != 0
    if perspective:
        usual = w_scale < 0 and not matrix[[0, 1, 3], 3].any()
    else:
        usual = w_offset > 0 and not matrix[:2, 2].any()
    if not usual or matrix[2:, :2].any():
        raise ValueError(
            "projection_matrix must be a perspective or orthographic projection along -Z; "
            "is it transposed, or multiplied by the view matrix?"
        )

    def depth_at(ndc_z: float) -> float:
        slope = z_scale - ndc_z * w_scale
        depth = (z_offset - ndc_z * w_offset) / slope if slope else math.inf
        return math.inf if perspective and depth <= 0 else depth

    near, far = depth_at(-1.0), depth_at(1.0)
    if not near < far:
        raise ValueError("projection_matrix must have its near plane before its far plane")
    x, y, z, w = np.linalg.inv(matrix) @ [[1, 0, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]]
    zero = as_rows(np.zeros((2, 3)))
    if perspective:  # from the eye, so the divide by w cancels out of the direction
        return near, far, zero, as_rows(np.array([x, y]) / -z[2])
    return near, far, as_rows(np.array([x, y]) / w[2]), zero
