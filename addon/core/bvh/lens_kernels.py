"""A kernel for each kind of lens, which makes a LensCamera's rays eight at a time."""

import math

import numpy as np
from numba import float64, typeof

from ..cameras.camera import Floats
from ..cameras.lens_camera import LENS_KERNELS, pixel_to_sensor, ray_from_eye
from ..cameras.lenses.distortion import distort_with_jacobian, undistort
from ..cameras.lenses.fisheye import fisheye_direction
from ..cameras.lenses.lens import Lens, off_axis, polynomial, quotient, sin_cos
from ..jit.kernel_cache import Kernel, inline
from ..jit.signatures import numba_type
from ..jit.simd import WIDTH
from ..jit.span import load, span_of, store
from ..pipeline import CameraParams, Ray, is_in_view, view_to_world

# What a lens's `to_direction` may call, beside the pipeline's and the elementwise functions.
SHARED = (
    polynomial,
    sin_cos,
    quotient,
    off_axis,
    distort_with_jacobian,
    undistort,
    fisheye_direction,
)
for _function in (*SHARED, pixel_to_sensor, ray_from_eye):
    inline(_function)


class LensKernel(Kernel):
    def __init__(self, example: Lens) -> None:
        to_direction = inline(type(example).to_direction)

        def make_rays(params: CameraParams, lens: Lens, table: Floats) -> None:
            """The first two rows come in as pixels. All five go out as direction and range."""
            words, count = span_of(table), table.shape[1]
            for start in range(0, count, WIDTH):
                x, y = load(words, start), load(words, count + start)
                u, v = pixel_to_sensor(params, x, y)
                direction, seen = to_direction(lens, u, v)
                seen = seen & is_in_view(params, x, y)
                ray = view_to_world(params, ray_from_eye(params, direction, seen))
                values = (*ray.direction, ray.near, ray.far)
                for row in range(len(values)):
                    store(words, row * count + start, values[row])

        make_rays.__name__ += f"_{type(example).__name__}"
        super().__init__(make_rays, (numba_type(CameraParams), typeof(example), float64[:, ::1]))

    def pixel_to_ray(self, params: CameraParams, lens: Lens, x: Floats, y: Floats) -> Ray:
        shape = np.broadcast_shapes(x.shape, np.shape(y))
        count = math.prod(shape)
        table = np.empty((5, -(-count // WIDTH) * WIDTH))
        rows = [row[:count].reshape(shape) for row in table]
        rows[0][...], rows[1][...], table[:2, count:] = x, y, 0
        self.run(params, lens, table)
        eye_x, eye_y, eye_z = (np.broadcast_to(row[3], shape) for row in params.inverse_view[:3])
        return Ray((eye_x, eye_y, eye_z), (rows[0], rows[1], rows[2]), rows[3], rows[4])


def kernel_of(lens: Lens) -> Kernel:
    """Once it is ready, every camera with this kind of lens uses it."""
    if type(lens) not in LENS_KERNELS:
        LENS_KERNELS[type(lens)] = LensKernel(lens)
    return LENS_KERNELS[type(lens)]
