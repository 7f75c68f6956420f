"""Copies point clouds, curves objects and particle hair, in the shapes that Cycles gives them."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Curves, PointCloud, Scene
from numpy.typing import NDArray

from ...core.swept_spheres.geometry import SweptSpheres
from ...core.swept_spheres.strands import Keys, catmull_rom, polylines
from .mesh import CURVE, POINT, MeshCopy, read

POINT_RADIUS, CURVE_RADIUS = 0.01, 0.005  # without a radius attribute
POLY = 1  # in the curve_type attribute
STRAIGHT, USUAL_SEGMENTS, MOST_SEGMENTS = 0, 5, 16  # between two control points


class ControlPoints(NamedTuple):
    """All that the shape of points or hair follows from."""

    points: Keys
    ends: NDArray[np.intp] | None = None  # of each hair's points
    segments: int = STRAIGHT
    materials: NDArray[np.int32] | None = None  # the slot of each element, if not the first

    def equals(self, other: "ControlPoints") -> bool:
        pairs: Any = zip(self, other, strict=True)
        return all(np.array_equal(*pair) for pair in pairs)

    def shape(self) -> SweptSpheres:
        if self.ends is None:
            return SweptSpheres(self.points)
        if self.segments == STRAIGHT:
            return SweptSpheres(*polylines(self.points, self.ends))
        return SweptSpheres(*catmull_rom(self.points, self.ends, self.segments))


class SweptCopy(MeshCopy):
    """Points or hair, standing where a mesh does. Its primitives belong to no face."""

    def __init__(self, control: ControlPoints, predecessor: MeshCopy | None) -> None:
        self._control = control
        same = isinstance(predecessor, SweptCopy) and predecessor._control.equals(control)
        self.geometry: Any = predecessor.geometry if predecessor and same else control.shape()
        self.kind = POINT if control.ends is None else CURVE
        self.faces = np.broadcast_to(np.int32(-1), self.geometry.primitive_count)
        self._slots, self.hidden_faces, self.uvs = control.materials, None, None

    @property
    def elements(self) -> NDArray[np.int32]:
        return self.geometry.elements


def read_point_cloud(cloud: PointCloud) -> ControlPoints | None:
    if not len(cloud.points) or getattr(cloud, "type", "POINTS") != "POINTS":  # splats are a haze
        return None
    return ControlPoints(_read_keys(cloud, POINT_RADIUS))


def read_curves(curves: Curves, segments: int) -> ControlPoints | None:
    """Cycles ignores handles, knots and Cyclic, and takes the first curve's type for all."""
    if not len(curves.points):
        return None
    ends = read(curves.curve_offset_data, "value", np.int32)[1:].astype(np.intp)
    types = curves.attributes.get("curve_type")
    straight = bpy.app.version >= (5, 0) and types is not None and types.data[0].value == POLY
    return ControlPoints(_read_keys(curves, CURVE_RADIUS), ends, STRAIGHT if straight else segments)


def segments_of_a_span(scene: Scene, render: bool) -> int:
    settings = getattr(scene, "cycles_curves", None)  # Cycles may be switched off
    if settings is None or not render:
        return USUAL_SEGMENTS
    if settings.shape == "RIBBONS":
        return min(2**settings.subdivisions + 1, MOST_SEGMENTS)  # as on a CPU; a GPU has one fewer
    return STRAIGHT if settings.shape == "THICK_LINEAR" else MOST_SEGMENTS


def _read_keys(data: PointCloud | Curves, usual_radius: float) -> Keys:
    positions = read(data.attributes["position"].data, "vector", np.float32, 3)
    keys = np.full((len(positions), 4), usual_radius, np.float32)
    keys[:, :3] = positions
    radius = data.attributes.get("radius")
    if radius is not None and radius.data_type in ("FLOAT", "INT"):
        radii = read(radius.data, "value", np.float32)
        if radius.domain == "CURVE":
            radii = radii.repeat(np.diff(read(data.curve_offset_data, "value", np.int32)))
        keys[:, 3] = radii
    return keys
