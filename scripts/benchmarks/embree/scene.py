"""Blender's scene in Embree, and queries of it on all cores."""

import ctypes
import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agreement import Answers
from ..mesh_arrays import PlacedMesh, placed_meshes
from ..rays import Rays, camera_frame, image_size
from . import library as rtc
from . import loops

NAME = "Embree"
THREADS = os.cpu_count() or 1
TASKS = 8 * THREADS
POOL = ThreadPoolExecutor(THREADS)
COHERENT = rtc.IntersectArguments(rtc.RAY_QUERY_FLAG_COHERENT, rtc.FEATURE_FLAG_ALL)


class Setup(NamedTuple):
    quality: int = rtc.BUILD_QUALITY_MEDIUM
    instanced: bool = False  # or else all objects are copied into one mesh in world space


# Which is best depends on the scene, so a row tries each.
FASTEST_SEARCHES = (Setup(), Setup(rtc.BUILD_QUALITY_HIGH))
FASTEST_BUILDS = (Setup(), Setup(rtc.BUILD_QUALITY_LOW), Setup(instanced=True))


class EmbreeScene:
    """The viewport's geometry as it is now."""

    def __init__(self, setup: Setup = FASTEST_SEARCHES[0]) -> None:
        meshes = placed_meshes()
        if setup.instanced:
            self._scene = _scene_of_instances(meshes, setup.quality)
            starts = np.cumsum([0, *(len(mesh.faces) for mesh in meshes[:-1])])
            firsts = [*np.repeat(starts, [len(mesh.matrices) for mesh in meshes]), 0]
            faces = [mesh.faces for mesh in meshes]
        else:
            self._scene = _scene_of_triangles(*_in_world(meshes), setup.quality)
            firsts, faces = [0], [mesh.faces for mesh in meshes for _ in mesh.matrices]
        self._faces = loops.Faces(_joined(faces), np.array(firsts, np.int32))
        weakref.finalize(self, rtc.release_scene, self._scene)
        if error := rtc.get_device_error(rtc.DEVICE):
            raise RuntimeError(f"Embree failed with RTCError {error}")

    def cast(self, rays: Rays) -> Answers:
        found = Answers(np.empty(len(rays)), np.empty(len(rays), np.int32))
        _share(loops.cast_rays, len(rays), rtc.INTERSECT1, self._scene, self._faces, rays, *found)
        return found

    def occluded(self, rays: Rays) -> NDArray[np.bool_]:
        occluded = np.empty(len(rays), np.bool_)
        _share(loops.occlude_rays, len(rays), rtc.OCCLUDED1, self._scene, rays, occluded)
        return occluded

    def image(self, with_fields: bool = False, camera: Any = None) -> dict[str, NDArray[Any]]:
        """`face`, and the other arrays if asked, from packets of neighbouring pixels."""
        width, height = image_size()
        shape = (height, width) if with_fields else (0, 0)
        face = np.empty((height, width), np.int32)
        fields = loops.Fields(
            np.empty(shape),
            np.empty(shape),
            np.empty((*shape, 3)),
            np.empty((*shape, 3), np.float32),
            np.empty((*shape, 2), np.float32),
        )
        query = rtc.INTERSECT_PACKET, self._scene, ctypes.addressof(COHERENT), self._faces
        tile_rows = -(-height // loops.TILE_HEIGHT)
        _share(loops.trace_tile_rows, tile_rows, *query, camera_frame(camera), face, fields)
        return {"face": face} | (fields._asdict() if with_fields else {})


def _share(loop: Callable[..., None], count: int, *arguments: Any) -> None:
    bounds = np.linspace(0, count, TASKS + 1).astype(int).tolist()
    list(POOL.map(lambda span: loop(*span, *arguments), pairwise(bounds)))


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(arrays) if arrays[1:] else arrays[0]


def _in_world(meshes: list[PlacedMesh]) -> tuple[NDArray[Any], NDArray[Any]]:
    positions, triangles, vertex_count = [], [], 0
    for mesh in meshes:
        copies = len(mesh.matrices)
        firsts = vertex_count + len(mesh.positions) * np.arange(copies, dtype=np.uint32)
        positions.append(mesh.in_world(mesh.positions))
        triangles += [mesh.triangles + first if first else mesh.triangles for first in firsts]
        vertex_count += copies * len(mesh.positions)
    return _joined(positions), _joined(triangles)


def _scene_of_triangles(positions: NDArray[Any], triangles: NDArray[Any], quality: int) -> int:
    geometry = rtc.new_geometry(rtc.DEVICE, rtc.GEOMETRY_TYPE_TRIANGLE)
    rtc.set_geometry_build_quality(geometry, quality)
    for kind, row_format, rows in (
        (rtc.BUFFER_TYPE_VERTEX, rtc.FORMAT_FLOAT3, np.ascontiguousarray(positions, np.float32)),
        (rtc.BUFFER_TYPE_INDEX, rtc.FORMAT_UINT3, np.ascontiguousarray(triangles, np.uint32)),
    ):
        buffer = rtc.set_new_geometry_buffer(geometry, kind, 0, row_format, 12, len(rows))
        ctypes.memmove(buffer, rows.ctypes.data, rows.nbytes)
    return _scene_of([geometry], quality)


def _scene_of_instances(meshes: list[PlacedMesh], quality: int) -> int:
    instances = []
    for mesh in meshes:
        prototype = _scene_of_triangles(mesh.positions, mesh.triangles, quality)
        first, step = mesh.matrices.ctypes.data, mesh.matrices.strides[0]
        for matrix in range(first, first + mesh.matrices.nbytes, step):
            instance = rtc.new_geometry(rtc.DEVICE, rtc.GEOMETRY_TYPE_INSTANCE)
            rtc.set_geometry_instanced_scene(instance, prototype)
            rtc.set_geometry_transform(instance, 0, rtc.FORMAT_FLOAT4X4_COLUMN_MAJOR, matrix)
            instances.append(instance)
        rtc.release_scene(prototype)
    return _scene_of(instances, quality)


def _scene_of(geometries: list[int], quality: int) -> int:
    scene = rtc.new_scene(rtc.DEVICE)
    rtc.set_scene_build_quality(scene, quality)
    for geometry in geometries:
        rtc.commit_geometry(geometry)
        rtc.attach_geometry(scene, geometry)
        rtc.release_geometry(geometry)
    rtc.commit_scene(scene)
    return int(scene)
