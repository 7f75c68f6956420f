"""What both searching kernels are given, and its Numba types."""

from typing import Any, NamedTuple

from numba import boolean, float64, int32, types

from ..pipeline import Lens, Ray, clip
from ..rays import Crossings
from .compiler import array_of, inline
from .lanes import maximum
from .layout import TREES
from .spans import span_of, tuple_reader

NOTHING = (1 << 31) - 1  # an index that loses every tie


class Scene(NamedTuple):
    """A world's arrays, with a tree for each geometry and last the tree of the instances."""

    trees: Any
    bounds: Any  # each tree's low and high corner, in float64
    geometry_index: Any
    inverses: Any
    one_sided: Any


_MATRIX = types.UniTuple(types.UniTuple(float64, 4), 4)
_STACK = array_of(float64, 3)
SCENE = types.NamedTuple((TREES, _STACK, array_of(int32), _STACK, array_of(boolean)), Scene)
LENS = types.NamedTuple((*[float64] * 3, boolean, float64, float64, _MATRIX, _MATRIX), Lens)
PLANES = array_of(float64, 2)
CROSSINGS = types.NamedTuple((float64[::1], int32[::1], int32[::1], boolean[::1]), Crossings)

_planes_of = tuple_reader(4)


@inline
def clip_to_planes(ray: Ray, planes: Any) -> Ray:
    for index in range(len(planes)):
        ray = clip(ray, _planes_of(planes)[index])
    return ray


@inline
def mark_touched(found: Crossings, instance: int) -> None:
    # Reading first keeps threads from fighting over the cache line.
    if len(found.touched) and (instance >= 0) > span_of(found.touched)[maximum(instance, 0)]:
        span_of(found.touched)[instance] = True
