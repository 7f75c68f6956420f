"""Where world points land in a view, and whether it sees them."""

import numpy as np
from numpy.typing import NDArray

from ..core.cameras.camera import Floats
from ..core.elementwise import dot, subtract
from ..core.rays import PixelRays
from ..results.hit_data import ManyHits
from ..scene.host import blender_host
from .context import QueryContext


def project(context: QueryContext, points: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    pixels = context.view.camera.world_to_pixel(points)
    visible = context.view.contains(pixels)
    points = points[visible]
    rays = PixelRays(context.view.camera, pixels[visible], context.planes)
    hits = ManyHits(context.filtered, rays, context.closest_hits(rays), blender_host())
    ray = rays.take(np.arange(len(rays)))
    t = dot(subtract(tuple(points.T), ray.origin), ray.direction)

    normals = hits.field("normal")
    depth_under_surface = (t - hits.records.t) * abs(dot(tuple(normals.T), ray.direction))
    hidden = depth_under_surface > _rounding(points, normals, abs(t))
    visible[visible] = (ray.near <= t) & (t <= ray.far) & ~hidden
    return pixels, visible


def _rounding(points: Floats, normals: NDArray[np.float32], distances: Floats) -> Floats:
    """How far under its surface float32 may have put a point."""
    # Far from the origin that is metres, so it counts only along the normal, and only for a
    # point that is float32 now. Any other gets at most a fraction of a pixel.
    with np.errstate(over="ignore"):
        is_float32 = (points.astype(np.float32) == points).all(axis=1)
    own = 2.0**-23 * abs(points * normals).sum(axis=1) * is_float32
    earlier = np.minimum(2.0**-22 * abs(points).max(axis=1), 1e-4 * distances)
    return own + earlier + 1e-6 * distances
