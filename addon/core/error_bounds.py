"""Every margin for rounding, with its reason. float32 rounds by 2**-24, and float64 by 2**-53."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .cameras.linear import LinearCamera

# These decide answers.

# A back face counts as this much farther, as a share of its instance's largest coordinate, so that
# a front face in the same place wins: 16 roundings, to allow for a slanting view.
COINCIDENT = 2.0**-20
# But at most by this share of the way along the ray, so that a vast mesh hides no real gap.
COINCIDENT_LIMIT = 2.0**-16
# A point on a surface is off it by a few roundings of its own coordinates and the corners'.
ON_SURFACE = 2.0**-23
# Where those are all near zero, the rounding of the float64 hit that gave it is left.
ON_SURFACE_FLOOR = 2.0**-34

# These only cull, so they need be no more than cautious.

# Well above the relative rounding of a ray's whole way from its pixel to the triangle test.
ROUNDING = 2.0**-42
# An instance's box: far above float64's rounding from world to local space, far below float32's.
BOX_MARGIN = 1e-9
# The NumPy searches round freely, and leave these shares of the coordinates.
FLOAT32_MARGIN = 2e-6
FLOAT64_MARGIN = 1e-12
# A hit's distance is rounded in proportion to its triangle, so a leaf's box grows by this share of
# its size. It shows only in coordinates near zero, where float32 is finer than that.
LEAF_MARGIN = 2.0**-40
# A slice's box, as a share of its leaf's coordinates, which may have been rounded to float32.
SLICE_PAD = 2.0**-22
# Shear magnifies the rounding of a ray's way into an instance. Up to this much (a rotation has 3 at
# most), that stays within FLOAT64_SLACK of the ray's origin and ROUNDING of the instance.
MOST_FLATTENED_SKEW = 4.0
# The slab test: its start is moved out by these shares, and its exit distance stretched.
FLOAT32_SLACK = 2.0**-21
FLOAT64_SLACK = 2.0**-44
SMALLEST_PAD = 1e-20
STRETCH = 1.0 + 2.0**-20
# A corner in a stream's float32 edge test is off by 6 roundings of its distance along the ray, 3 of
# that from the ray, and twice the ray's pad: at most this share of their sum, `reach`. That counts
# the rounding of a flattened leaf. A weight is two products of corners, so it is off by under 5
# times that error times their `extent`.
EDGE_SLACK = 2.0**-21
SMALLEST_WEIGHT = 1e-37  # for products that underflow
# A packet's rasteriser rounds a weight 4 times and a depth 10 times, in float32.
RASTER_SLACK = 2.0**-20
RASTER_DEEPEST = 1e25  # beyond this a depth times a weight could overflow, so nothing is sure
# In the slab test a slope counts as at least this. Distances are scaled by it, so none overflows.
FLATTEST = 2.0**-50


def eye_distance(camera: "LinearCamera") -> float:
    """No ray of the camera starts farther than this from the world's origin."""
    params = camera.params
    x, y = (
        (0.0, 0.0)
        if camera.has_eye
        else abs(camera.pixel_to_view[:2]) @ (params.width, params.height, 1)
    )
    return float(sum(abs(a) * x + abs(b) * y + abs(d) for a, b, _, d in params.inverse_view[:3]))
