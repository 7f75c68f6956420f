"""From an instance's space out to the world's, with bounds on the rounding.

Rays go the other way, through the inverse matrix, and only that decides a hit. What is here only
rules things out, so it has to be cautious but not exact.
"""

from typing import NamedTuple

from ..elementwise import Number, Rows, Vec3, cross, dot, l1_norm, magnitudes, scale, subtract
from ..error_bounds import ROUNDING
from ..jit.kernel_cache import inline
from ..jit.simd import multiply_add


class InstanceTransform(NamedTuple):
    """A local `p` lies at `columns * (p - shift)`, within `abs_error + rel_error * l1_norm(p)`."""

    columns: Rows
    shift: Vec3
    abs_error: float
    rel_error: float


@inline
def transform_of(inverse: Rows, world_error: float) -> InstanceTransform:
    x, y, z = inverse
    across = cross(y, z)
    factor = 1.0 / dot(x, across)
    columns = (scale(across, factor), scale(cross(z, x), factor), scale(cross(x, y), factor))
    shift = (x[3], y[3], z[3])
    lengths = (l1_norm(columns[0]), l1_norm(columns[1]), l1_norm(columns[2]))
    # Shear magnifies rounding, once in the ray's way in and once in this inversion.
    skew = dot(lengths, (l1_norm(x), l1_norm(y), l1_norm(z))) / 3.0
    abs_error = skew * skew * (world_error + ROUNDING * dot(lengths, magnitudes(shift)))
    return InstanceTransform(columns, shift, abs_error, skew * skew * ROUNDING * l1_norm(lengths))


@inline
def apply_row(row: Rows, point: Vec3) -> Number:
    partial = multiply_add(point[0], row[0], row[3])
    return multiply_add(point[2], row[2], multiply_add(point[1], row[1], partial))


@inline
def centre_and_half(low: Vec3, high: Vec3) -> tuple[Vec3, Vec3]:
    centre = scale((low[0] + high[0], low[1] + high[1], low[2] + high[2]), 0.5)
    return centre, subtract(high, centre)


@inline
def interval_of(row: Rows, centre: Vec3, half: Vec3, abs_error: Number) -> tuple[Number, Number]:
    """The least and the most that a row gives within each of eight boxes."""
    middle, radius = apply_row(row, centre), apply_row((*magnitudes(row), abs_error), half)
    return middle - radius, middle + radius
