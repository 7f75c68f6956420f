"""Compiled loops around Embree's queries, as a C program would have them.

A query's record is `RTCRayHit` or a packet's: a row for each member, a column for each ray.
Each loop takes its query's address as an argument, so that Numba can cache it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from .library import PACKET

ORIGIN, TNEAR, DIRECTION, TIME, TFAR, MASK = 0, 3, 4, 7, 8, 9
NORMAL, U, V, PRIM_ID, GEOM_ID, INST_ID = 12, 15, 16, 17, 18, 19
MEMBERS = 24  # with room for the members that only some builds of Embree have
INVALID_ID = -1
TILE_WIDTH = 4
TILE_HEIGHT = PACKET // TILE_WIDTH

compiled = njit(nogil=True, cache=True, error_model="numpy")
inlined = njit(inline="always")


class Faces(NamedTuple):
    of_triangle: NDArray[np.int32]
    first_triangle: NDArray[np.int32]  # of each instance, and a last 0 for triangles in none


class Fields(NamedTuple):
    """Ray Pick's arrays, in its types."""

    distance: NDArray[np.float64]
    depth: NDArray[np.float64]
    location: NDArray[np.float64]
    normal: NDArray[np.float32]
    barycentric: NDArray[np.float32]


@intrinsic
def _call(_: Any, address: Any, pointers: Any) -> Any:
    """Call the C function at `address`, which takes pointers and returns nothing."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> None:
        arguments = [builder.extract_value(values[1], index) for index in range(len(pointers))]
        prototype = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), arguments)

    return types.void(address, pointers), generate


@inlined
def _new_record(rays: int) -> Any:
    memory = np.zeros(MEMBERS * rays + 16, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % 16  # to a multiple of 64 bytes
    reals = memory[skip : skip + MEMBERS * rays].reshape(MEMBERS, rays)
    integers = reals.view(np.int32)
    integers[MASK] = -1
    return reals, integers


@inlined
def _load_ray(reals: Any, rays: Any, row: int) -> None:
    for axis in range(3):
        reals[ORIGIN + axis, 0] = rays[row, axis]
        reals[DIRECTION + axis, 0] = rays[row, 3 + axis]
    reals[TFAR, 0] = math.inf


@inlined
def _face_hit(integers: Any, lane: int, of_triangle: Any, first_triangle: Any) -> Any:
    if integers[GEOM_ID, lane] == INVALID_ID:
        return -1
    return of_triangle[first_triangle[integers[INST_ID, lane]] + integers[PRIM_ID, lane]]


@compiled
def cast_rays(
    start: int, stop: int, query: int, scene: int, faces: Faces, rays: Any, distance: Any, face: Any
) -> None:
    reals, integers = _new_record(1)
    of_triangle, first_triangle = faces
    for row in range(start, stop):
        _load_ray(reals, rays, row)
        integers[GEOM_ID, 0] = INVALID_ID
        _call(query, (scene, reals.ctypes.data, 0))
        distance[row] = reals[TFAR, 0]
        face[row] = _face_hit(integers, 0, of_triangle, first_triangle)


@compiled
def occlude_rays(start: int, stop: int, query: int, scene: int, rays: Any, occluded: Any) -> None:
    reals, _ = _new_record(1)
    for row in range(start, stop):
        _load_ray(reals, rays, row)
        _call(query, (scene, reals.ctypes.data, 0))
        occluded[row] = reals[TFAR, 0] < 0


@compiled
def trace_tile_rows(
    start: int,
    stop: int,
    query: int,
    scene: int,
    arguments: int,
    faces: Faces,
    frame: Any,
    face: Any,
    fields: Fields,
) -> None:
    """`fields` are filled unless they are empty, and their normals are right without instances."""
    reals, integers = _new_record(PACKET)
    valid = _new_record(PACKET)[1][MASK]
    of_triangle, first_triangle = faces
    distance, depth, location, normal, barycentric = fields
    eye, first, across, down = frame[0], frame[1], frame[2], frame[3]
    height, width = face.shape
    in_tile = np.empty((3, PACKET), np.float32)
    for axis in range(3):
        reals[ORIGIN + axis] = eye[axis]
        for lane in range(PACKET):
            in_tile[axis, lane] = lane % TILE_WIDTH * across[axis] + lane // TILE_WIDTH * down[axis]

    for top in range(start * TILE_HEIGHT, stop * TILE_HEIGHT, TILE_HEIGHT):
        for left in range(0, width, TILE_WIDTH):
            for axis in range(3):
                corner = np.float32(first[axis] + left * across[axis] + top * down[axis])
                for lane in range(PACKET):
                    reals[DIRECTION + axis, lane] = corner + in_tile[axis, lane]
            for lane in range(PACKET):
                reals[TFAR, lane], integers[GEOM_ID, lane] = math.inf, INVALID_ID
            _call(query, (valid.ctypes.data, scene, reals.ctypes.data, arguments))

            for lane in range(PACKET):
                y, x = top + lane // TILE_WIDTH, left + lane % TILE_WIDTH
                if y >= height or x >= width:
                    continue
                face[y, x] = _face_hit(integers, lane, of_triangle, first_triangle)
                if not distance.size:
                    continue
                # A direction reaches one unit along the view's axis, so t is the depth.
                t = reals[TFAR, lane]
                depth[y, x], distance[y, x] = t, t * _length(reals, DIRECTION, lane)
                one_if_hit = np.float32(1 if t < math.inf else math.nan)
                to_unit = one_if_hit / _length(reals, NORMAL, lane)
                for axis in range(3):
                    location[y, x, axis] = (
                        eye[axis] + t * one_if_hit * reals[DIRECTION + axis, lane]
                    )
                    normal[y, x, axis] = to_unit * reals[NORMAL + axis, lane]
                barycentric[y, x, 0] = one_if_hit * reals[U, lane]
                barycentric[y, x, 1] = one_if_hit * reals[V, lane]


@inlined
def _length(reals: Any, member: int, lane: int) -> Any:
    x, y, z = reals[member, lane], reals[member + 1, lane], reals[member + 2, lane]
    return math.sqrt(x * x + y * y + z * z)
