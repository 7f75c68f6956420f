"""Blender's float32 matrices as arrays, and their products with Blender's own rounding."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

Transforms = NDArray[np.float32]  # indexed [row, column, instance]; one instance may stand for all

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
    matrices, end = np.empty((4, 4, sum(each.size for each in chains)), np.float32), 0
    for size, transforms in chains:
        matrices[..., end : (end := end + size)] = reduce(product, transforms, matrix[..., None])
    return matrices.transpose(2, 0, 1)


@np.errstate(all="ignore")
def product(left: Transforms, right: Transforms) -> Transforms:
    (a, b, c, d), result = right, np.empty(np.broadcast_shapes(left.shape, right.shape), np.float32)
    for row, (x, y, z, w) in zip(result, left, strict=True):
        np.add(x * a + y * b, z * c + w * d, out=row)
    return result
