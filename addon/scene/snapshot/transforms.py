"""Blender's float32 matrices as arrays, and their products with Blender's own rounding."""

from collections.abc import Sequence
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

Transforms = NDArray[np.float32]  # indexed [row, column, instance]; one instance may stand for all

CHUNK = 4096  # instances multiplied at a time, to stay in the processor's cache
IDENTITY: Transforms = np.eye(4, dtype=np.float32)[..., None]


class Chain(NamedTuple):
    """How some instances are placed within their instancer."""

    size: int
    transforms: tuple[Transforms, ...] = ()  # outermost first


def matrix_of(evaluated: Object) -> NDArray[np.float32]:
    """NumPy takes ten times as long over a Matrix."""
    transposed = np.empty((4, 4), np.float32)
    evaluated.path_resolve("matrix_world", False).foreach_get(transposed.ravel())
    return transposed.T


def placed(matrix: NDArray[np.float32], chains: Sequence[Chain]) -> NDArray[np.float32]:
    """The world matrices of the instances of an instancer with this matrix, shape (N, 4, 4)."""
    return placed_each(matrix[None], chains)[0]


def placed_each(instancers: NDArray[np.float32], chains: Sequence[Chain]) -> NDArray[np.float32]:
    """The same for M instancers at once, shape (M, N, 4, 4)."""
    count, outermost = len(instancers), instancers.transpose(1, 2, 0)
    matrices, end = np.empty((4, 4, count, sum(each.size for each in chains)), np.float32), 0
    for size, transforms in filter(attrgetter("size"), chains):
        factors = [outermost, *transforms]
        if count > 1:
            tiled = (np.tile(each, count) if each.shape[2] > 1 else each for each in transforms)
            factors = [outermost.repeat(size, axis=2), *tiled]
        rows = reduce(product, factors).reshape(4, 4, count, -1)
        matrices[..., end : (end := end + size)] = rows
    return matrices.transpose(2, 3, 0, 1)


@np.errstate(all="ignore")
def product(left: Transforms, right: Transforms) -> Transforms:
    result = np.empty((4, 4, right.shape[2] if left.shape[2] == 1 else left.shape[2]), np.float32)
    for start in range(0, result.shape[2], CHUNK):
        some = slice(start, start + CHUNK)
        a, b = (each[..., some] if each.shape[2] > 1 else each for each in (left, right))
        terms = a.swapaxes(0, 1)[:, :, None] * b[:, None]
        pairs = terms[::2] + terms[1::2]
        np.add(pairs[0], pairs[1], out=result[..., some])
    return result
