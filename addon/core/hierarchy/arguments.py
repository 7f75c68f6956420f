"""What both searching kernels are given, and its Numba types."""

from typing import Any, NamedTuple

from numba import boolean, float64, int32, types

from ..pipeline import Lens, Ray, clip
from ..rays import Crossings
from .compiler import array_of, inline
from .layout import TREES, matrix_row
from .spans import span_of


class Scene(NamedTuple):
    """A world's arrays, with a tree for each geometry and last the tree of the instances."""

    trees: Any
    geometry_index: Any
    inverses: Any
    one_sided: Any


_MATRIX = types.UniTuple(types.UniTuple(float64, 4), 4)
SCENE = types.NamedTuple((TREES, array_of(int32), array_of(float64, 3), array_of(boolean)), Scene)
LENS = types.NamedTuple((*[float64] * 3, boolean, float64, float64, _MATRIX, _MATRIX), Lens)
PLANES = array_of(float64, 2)
CROSSINGS = types.NamedTuple((float64[::1], int32[::1], int32[::1], boolean[::1]), Crossings)


@inline
def clip_to_planes(ray: Ray, planes: Any) -> Ray:
    for index in range(len(planes)):
        ray = clip(ray, matrix_row(span_of(planes), 4 * index))
    return ray


@inline
def mark_touched(found: Crossings, start: int, end: int) -> None:
    for row in range(start, end):
        instance = span_of(found.instance)[row]
        # Reading first keeps threads from fighting over the cache line.
        if instance >= 0 and not found.touched[instance]:
            found.touched[instance] = True
