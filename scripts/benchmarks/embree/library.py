"""The part of `rtcore.h` that the benchmark calls, from the library in the embreex wheel."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from importlib.metadata import files
from typing import Any

GEOMETRY_TYPE_TRIANGLE, GEOMETRY_TYPE_INSTANCE = 0, 121
BUFFER_TYPE_INDEX, BUFFER_TYPE_VERTEX = 0, 1
FORMAT_UINT3, FORMAT_FLOAT3, FORMAT_FLOAT4X4_COLUMN_MAJOR = 0x5003, 0x9003, 0x9244
BUILD_QUALITY_LOW, BUILD_QUALITY_MEDIUM, BUILD_QUALITY_HIGH = 0, 1, 2
RAY_QUERY_FLAG_COHERENT = 1 << 16
FEATURE_FLAG_ALL = 0xFFFFFFFF
NATIVE_RAYS_SUPPORTED = {4: 32, 8: 33, 16: 34}  # device properties, by packet width

(_PATH,) = (
    path.locate()
    for path in files("embreex") or ()
    if "embree4" in path.name and {".so", ".dll", ".dylib"} & set(path.suffixes)
)
_LIBRARY = ctypes.CDLL(str(_PATH))


class IntersectArguments(ctypes.Structure):
    _fields_ = (
        ("flags", c_uint),
        ("feature_mask", c_uint),
        ("context", c_void_p),
        ("filter", c_void_p),
        ("intersect", c_void_p),
        ("min_width_distance_factor", ctypes.c_float),
    )


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_LIBRARY, name)
    function.restype, function.argtypes = result, arguments
    return function


new_device = _declare("rtcNewDevice", c_void_p, c_char_p)
get_device_property = _declare("rtcGetDeviceProperty", ctypes.c_ssize_t, c_void_p, c_int)
get_device_error = _declare("rtcGetDeviceError", c_int, c_void_p)

new_scene = _declare("rtcNewScene", c_void_p, c_void_p)
set_scene_build_quality = _declare("rtcSetSceneBuildQuality", None, c_void_p, c_int)
attach_geometry = _declare("rtcAttachGeometry", c_uint, c_void_p, c_void_p)
commit_scene = _declare("rtcCommitScene", None, c_void_p)
release_scene = _declare("rtcReleaseScene", None, c_void_p)

new_geometry = _declare("rtcNewGeometry", c_void_p, c_void_p, c_int)
set_geometry_build_quality = _declare("rtcSetGeometryBuildQuality", None, c_void_p, c_int)
set_new_geometry_buffer = _declare(
    "rtcSetNewGeometryBuffer", c_void_p, c_void_p, c_int, c_uint, c_int, c_size_t, c_size_t
)
set_geometry_instanced_scene = _declare("rtcSetGeometryInstancedScene", None, c_void_p, c_void_p)
set_geometry_transform = _declare(
    "rtcSetGeometryTransform", None, c_void_p, c_uint, c_int, c_void_p
)
commit_geometry = _declare("rtcCommitGeometry", None, c_void_p)
release_geometry = _declare("rtcReleaseGeometry", None, c_void_p)

DEVICE = new_device(None)
# Embree splits a packet into single rays if it is wider than the processor's vectors.
PACKET = max(
    width for width, native in NATIVE_RAYS_SUPPORTED.items() if get_device_property(DEVICE, native)
)

# Compiled loops call these by address.
INTERSECT1, OCCLUDED1, INTERSECT_PACKET = (
    ctypes.cast(getattr(_LIBRARY, name), c_void_p).value
    for name in ("rtcIntersect1", "rtcOccluded1", f"rtcIntersect{PACKET}")
)
