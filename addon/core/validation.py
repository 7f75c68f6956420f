"""Turns what callers pass into numbers, or into an error that names the argument."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .pipeline import Ray
from .rays import cast_ray


def as_ndarray(value: Any, name: str) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None


def as_numbers(value: Any, name: str, keep_float32: bool = False) -> NDArray[Any]:
    """A float64 copy, so that the caller's array stays the caller's."""
    array = as_ndarray(value, name)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be made of numbers, not {value!r:.60}")
    narrow = keep_float32 and array.dtype == np.float32
    return np.array(array, np.float32 if narrow else np.float64, order="C")


def as_array(value: Any, name: str, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """Finite numbers in one of the given shapes."""
    array = as_numbers(value, name)
    if array.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not {array.tolist()}")
    return array


def as_vector(value: Any, name: str, length: int) -> Any:
    """Finite Python floats. A click comes through here, so the usual case avoids NumPy."""
    try:
        if len(value) == length and all(map(math.isfinite, value)):
            return tuple(map(float, value))
    except TypeError:
        pass
    return tuple(as_array(value, name, (length,)).tolist())


def as_ray(origin: Any, direction: Any, near: Any, far: Any) -> Ray:
    """Loops of casts come through here, so one sum vouches for the usual case."""
    try:
        (x, y, z), (dx, dy, dz) = origin[:], direction[:]  # slicing a Vector is the quick way
        plain = type(total := x + y + z + dx + dy + dz) is float and math.isfinite(total)
        plain = plain and type(x) is type(y) is type(z) is float
    except (TypeError, ValueError, LookupError):
        plain = False
    if not plain:
        x, y, z = as_vector(origin, "origin", 3)
        dx, dy, dz = as_vector(direction, "direction", 3)
    if not (dx or dy or dz):
        raise ValueError("direction must not be zero")
    least = 0.0 if near is None else near
    if not (type(least) is type(far) is float and least <= far):
        least, far = (limit.item() for limit in as_range(least, far, 1))
    return cast_ray((x, y, z), (dx, dy, dz), least, far)


def as_rows(
    value: Any, name: str, width: int, *, or_one: bool = False, keep_float32: bool = False
) -> NDArray[Any]:
    """Finite numbers of shape (N, width). With `or_one`, a lone vector counts as one row."""
    array = as_numbers(value, name, keep_float32)
    if array.shape == (0,) or (or_one and array.shape == (width,)):
        array = array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"{name} must have shape (N, {width}), not {array.shape}")
    finite = np.isfinite(array)
    if not finite.all():
        row = finite.all(axis=1).argmin()
        raise ValueError(f"{name} must be finite, but row {row} is {array[row].tolist()}")
    return array


def as_size(value: Any) -> tuple[int, int]:
    width, height = as_vector(value, "size", 2)
    if min(width, height) < 1 or width % 1 or height % 1:
        raise ValueError(f"size must be a whole, positive width and height, not {value!r}")
    return int(width), int(height)


def as_threshold(value: Any) -> float | None:
    if value is None:
        return None
    threshold = as_array(value, "alpha_threshold", ()).item()
    if not 0 <= threshold <= 1:
        raise ValueError(f"alpha_threshold must be from 0 to 1, not {threshold}")
    return threshold


def as_range(near: Any, far: Any, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """One `near` and `far` for each of `count` rays, from one for all or one for each."""
    near, far = as_numbers(near, "near"), as_numbers(far, "far")
    for name, limit in (("near", near), ("far", far)):
        if limit.shape not in ((), (count,)):
            raise ValueError(f"{name} must be one number or one for each ray, not {limit.shape}")
        if np.isnan(limit).any():
            raise ValueError(f"{name} must not be NaN")
    if (near > far).any():
        raise ValueError("near must not be greater than far")
    return np.broadcast_to(near, count), np.broadcast_to(far, count)


def as_ray_rows(origins: Any, directions: Any) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Two arrays of shape (N, 3), from that or from one vector for all rays."""
    starts = as_rows(origins, "origins", 3, or_one=True, keep_float32=True)
    aims = as_rows(directions, "directions", 3, or_one=True, keep_float32=True)
    if len(starts) != len(aims) and 1 not in (len(starts), len(aims)):
        raise ValueError(f"origins has {len(starts)} rows, but directions has {len(aims)}")
    if not aims.all():  # rarely true of scattered rays, and far quicker than asking by row
        zero = (aims[:, 0] == 0) & (aims[:, 1] == 0) & (aims[:, 2] == 0)
        if zero.any():
            raise ValueError(f"directions must not be zero, but row {zero.argmax()} is")
    shape = np.broadcast_shapes(starts.shape, aims.shape)
    return np.broadcast_to(starts, shape), np.broadcast_to(aims, shape)
