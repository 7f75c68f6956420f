"""Reading opacity micromaps in kernels, which get `Micromaps.addresses`."""

from numba import float32, int32, int64, uint8

from ..elementwise import Mask, Number, Vec3, select
from ..jit.kernel_cache import inline
from ..jit.simd import convert
from ..jit.span import span_at, triples_at
from ..micromaps import Addresses, place_along
from ..query import INDEX_MASK

inline(place_along)


@inline
def first_row_of(micromaps: Addresses, instance: Number) -> Number:
    """Negative for an instance that has none."""
    return span_at(micromaps[0], INDEX_MASK, int32)[instance]


@inline
def placement_of(micromaps: Addresses, first_row: Number, triangle: Number) -> tuple[Vec3, Vec3]:
    axes = triples_at(micromaps[1], INDEX_MASK, float32)
    row = 2 * select(first_row >= 0, convert(first_row, int64) + triangle, 0)
    return axes[row], axes[row + 1]


@inline
def opacity_at(
    micromaps: Addresses, placement: tuple[Vec3, Vec3], u: Number, v: Number, wanted: Mask
) -> Number:
    """At points on the triangle, in float32. UNKNOWN where it is not wanted."""
    x = convert(select(wanted, place_along(placement[0], u, v), 0.0), int32)
    y = convert(select(wanted, place_along(placement[1], u, v), 0.0), int32)
    return span_at(micromaps[2], INDEX_MASK, uint8)[y * micromaps[3] + x]
