"""Where world points land in a view, and whether it sees them."""

import numpy as np
from numpy.typing import NDArray

from ..core.elementwise import dot, subtract
from ..core.rays import PixelRays
from ..results.hit_data import ManyHits
from ..scene.host import blender_host
from .context import QueryContext


def project(
    context: QueryContext, points: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    pixels = context.view.camera.world_to_pixel(points)
    visible = context.view.contains(pixels)
    points = points[visible]
    rays = PixelRays(context.view.camera, pixels[visible], context.planes)
    hits = ManyHits(context.filtered, rays, context.closest_hits(rays), blender_host())
    ray = rays.take(np.arange(len(rays)))
    t = dot(subtract(tuple(points.T), ray.origin), ray.direction)

    # A point on a surface has been through float32, so it may lie just under it.
    tolerance = 2.0**-22 * abs(points).max(axis=1) + 1e-6 * abs(t)
    depth_under_surface = (t - hits.records.t) * abs(dot(tuple(hits.normal().T), ray.direction))
    visible[visible] = (ray.near <= t) & (t <= ray.far) & ~(depth_under_surface > tolerance)
    return pixels, visible
