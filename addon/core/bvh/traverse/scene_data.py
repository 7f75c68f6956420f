"""What both searching kernels are given, and its Numba types."""

from typing import Any, NamedTuple

from numba import boolean, float64, int32, types

from ...jit.kernel_cache import array_of, inline
from ...jit.simd import maximum
from ...jit.span import span_of, tuple_reader
from ...pipeline import CameraParams, Ray, clip
from ...rays import HitRecords
from ..node import TREES

NOTHING = (1 << 31) - 1  # an index that loses every tie


class Scene(NamedTuple):
    """A world's arrays, with a tree for each geometry and last the tree of the instances."""

    trees: Any
    bounds: Any  # each tree's low and high corner, in float64
    geometry_index: Any
    inverses: Any
    cull_backfaces: Any


_MATRIX = types.UniTuple(types.UniTuple(float64, 4), 4)
_STACK = array_of(float64, 3)
SCENE = types.NamedTuple((TREES, _STACK, array_of(int32), _STACK, array_of(boolean)), Scene)
_FROM_NDC = types.UniTuple(types.UniTuple(float64, 3), 2)
LENS = types.NamedTuple((*[float64] * 5, _FROM_NDC, _FROM_NDC, _MATRIX), CameraParams)
PLANES = array_of(float64, 2)
CROSSINGS = types.NamedTuple((float64[::1], int32[::1], int32[::1], boolean[::1]), HitRecords)

_planes_of = tuple_reader(4)


@inline
def clip_to_planes(ray: Ray, planes: Any) -> Ray:
    for index in range(len(planes)):
        ray = clip(ray, _planes_of(planes)[index])
    return ray


@inline
def mark_touched(found: HitRecords, instance: int) -> None:
    # Reading first keeps threads from fighting over the cache line.
    if (
        len(found.instance_was_hit)
        and (instance >= 0) > span_of(found.instance_was_hit)[maximum(instance, 0)]
    ):
        span_of(found.instance_was_hit)[instance] = True
