"""Cuts what is drawn to a viewport's Alt+B region, which Blender does only for its own drawing."""

import numpy as np
from bpy.types import Context
from numpy.typing import NDArray

from ...core.cameras.camera import Floats
from ...scene.cameras.viewport import ViewportLocator, clipping_planes


def planes_of(context: Context) -> Floats:
    """A row (a, b, c, d) for each plane, in world space. Inside, ax + by + cz + d >= 0."""
    return np.array(clipping_planes(ViewportLocator(context).find())).reshape(-1, 4)


def cut_edges(edges: Floats, planes: Floats) -> Floats:
    for plane in planes:
        inside = _height(edges, plane) >= 0
        crossing = inside[:, 0] != inside[:, 1]
        a, b = _starting_at(edges[crossing], inside[crossing])
        edges = np.concatenate([edges[inside.all(1)], np.stack([a, _meeting(a, b, plane)], 1)])
    return edges


def cut_triangles(triangles: Floats, planes: Floats) -> Floats:
    for plane in planes:
        inside = _height(triangles, plane) >= 0
        count = inside.sum(1)
        crossing, has_one = count % 3 > 0, count == 1
        # The corner that is alone on its side leaves a triangle if it is inside, or else a quad.
        a, b, c = _starting_at(triangles[crossing], (inside == has_one[:, None])[crossing])
        ab, ac, tip = _meeting(a, b, plane), _meeting(a, c, plane), has_one[crossing]
        quads = (np.stack(half, 1)[~tip] for half in ((ab, b, c), (ab, c, ac)))
        triangles = np.concatenate([triangles[count == 3], np.stack([a, ab, ac], 1)[tip], *quads])
    return triangles


def _height(points: Floats, plane: Floats) -> Floats:
    return np.asarray(points @ plane[:3] + plane[3])


def _starting_at(shapes: Floats, marked: NDArray[np.bool_]) -> Floats:
    """Indexed [corner][shape], with each shape's marked corner first."""
    corners = shapes.shape[1]
    order = (marked.argmax(1) + np.arange(corners)[:, None]) % corners
    return shapes[np.arange(len(shapes)), order]


def _meeting(a: Floats, b: Floats, plane: Floats) -> Floats:
    start, end = _height(a, plane), _height(b, plane)
    return np.asarray(a + (b - a) * (start / (start - end))[:, None])
