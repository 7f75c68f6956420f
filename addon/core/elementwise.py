"""Arithmetic that gives the same bits on floats, NumPy arrays and compiled vector lanes.

The pipeline and the triangle test use only operators and these functions, which is what lets
one definition of each serve a click, an array of results and the compiled kernels.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

Number: TypeAlias = Any  # a float, or one float64 for each of many rays or triangles
Mask: TypeAlias = Any  # a bool, or one for each
Vec3: TypeAlias = tuple[Number, Number, Number]
Rows: TypeAlias = Any  # a matrix indexed [row][column], each entry a Number
Matrix: TypeAlias = Annotated[Rows, (4, 4)]


def select(condition: Mask, if_true: Number, if_false: Number) -> Number:
    if type(condition) is bool:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def any_of(mask: Mask) -> bool:
    return mask if type(mask) is bool else bool(mask.any())


def collapsed(value: Number) -> Number:
    """An array of one integer becomes that integer, so that selecting by it costs nothing."""
    if type(value) is np.ndarray and value.size and value.min() == value.max():
        return value.item(0)
    return value


def sqrt(value: Number) -> Number:
    return math.sqrt(value) if type(value) is float else np.sqrt(value)


def subtract(a: Vec3, b: Vec3) -> Vec3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scale(a: Vec3, factor: Number) -> Vec3:
    return a[0] * factor, a[1] * factor, a[2] * factor


def magnitudes(a: Vec3) -> Vec3:
    return abs(a[0]), abs(a[1]), abs(a[2])


def l1_norm(a: Vec3) -> Number:
    return abs(a[0]) + abs(a[1]) + abs(a[2])


def dot(a: Vec3, b: Vec3) -> Number:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def transform_direction(matrix: Rows, direction: Vec3) -> Vec3:
    return dot(matrix[0], direction), dot(matrix[1], direction), dot(matrix[2], direction)


def transform_point(matrix: Rows, point: Vec3) -> Vec3:
    x, y, z = transform_direction(matrix, point)
    return x + matrix[0][3], y + matrix[1][3], z + matrix[2][3]
