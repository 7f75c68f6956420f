"""Which triangles a closed mesh hides by itself, from any eye outside its box."""

import numpy as np
from numpy.typing import NDArray

from ..core import dispatch
from ..core.cameras.linear import LinearCamera
from ..core.geometry import Geometry
from ..core.query import Query
from ..core.rays import WorldRays
from ..core.world import World
from ..scene.host import blender_host
from .context import QueryContext

# For fewer, or fewer triangles in them all, their own rays cost less than this does.
FEWEST_INSTANCES, FEWEST_TRIANGLES = 32, 1 << 16
EDGE_ON = 1e-4  # relative; a plane that passes this near the eye is not trusted to face away


class SelfOcclusion:
    """A point with a winding number other than 0 is enclosed, so no ray from outside gets there.

    A triangle can so be seen only from a side on which the winding number is 0.
    """

    def __init__(
        self, world: World, camera: LinearCamera, geometry: Geometry, triangles: NDArray[np.intp]
    ) -> None:
        self._world, self._camera, self._geometry = world, camera, geometry
        a, b, c = geometry.vertices.of(triangles).astype(np.float64).transpose(1, 0, 2)
        normals, centroids = np.cross(b - a, c - a), (a + b + c) / 3
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
        # A slant keeps rays off the edges of a symmetric mesh, where they would count twice.
        slanted = normals + np.array([0.1237, 0.2713, 0.3571])
        front, back = (
            _winding_numbers(geometry, centroids, side) == 0 for side in (slanted, -slanted)
        )
        # Each plane's positive side is that of the eyes which may see its triangle.
        planes = np.column_stack([normals, -(normals * centroids).sum(axis=1)])
        planes *= (front.astype(np.int8) - back)[:, None]
        self._planes = np.zeros((len(geometry.triangles), 5), np.float32)
        self._planes[triangles] = np.column_stack([planes, np.where(front | back, 1, -1)])

    @classmethod
    def of(
        cls,
        context: QueryContext,
        geometry: Geometry,
        instances: NDArray[np.intp],
        triangles: NDArray[np.intp],
    ) -> "SelfOcclusion | None":
        """None unless there are many instances, and each is a whole, closed and solid surface."""
        world, camera = context.filtered.world, context.view.camera
        fewest = max(FEWEST_INSTANCES, FEWEST_TRIANGLES / len(triangles))
        if len(instances) < fewest or context.planes or type(camera) is not LinearCamera:
            return None
        shown = [world.geometries[index] for index in np.unique(world.geometry_index[instances])]
        lets_through = world.cull_backfaces
        if context.alpha:
            lets_through = lets_through | context.filtered.table.materials.may_pass
        if shown != [geometry] or lets_through[instances].any() or not _is_closed(geometry):
            return None
        return cls(world, camera, geometry, triangles)

    def may_show(
        self, instances: NDArray[np.intp], triangles: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """Indexed [instance, triangle]."""
        camera, pose = self._camera, np.array(self._camera.params.inverse_view)
        eye = pose[:, 3] if camera.has_eye else pose[:, 2]  # for parallel rays, at infinity
        eyes = self._world.world_to_local[instances] @ eye
        margins = EDGE_ON * (abs(eyes).sum(axis=1) + self._geometry.max_abs_coordinate * eye[3])
        rows = np.column_stack([eyes, np.full(len(eyes), eye[3]), margins]).astype(np.float32)
        shows = rows @ self._planes[triangles].T > 0
        # Where the near plane cuts a mesh open, its inside shows.
        depth = camera.to_pixels[3]
        least_depth = (self._world.boxes[instances] * depth[:3]).min(axis=1).sum(axis=1) + depth[3]
        shows[least_depth <= camera.params.near] = True
        return shows


def _is_closed(geometry: Geometry) -> bool:
    """Whether each edge is run along as often one way as the other, once welded by position."""
    if not np.isfinite(geometry.positions).all():
        return False
    _, welded = np.unique((geometry.positions + 0.0).view("V12").ravel(), return_inverse=True)
    starts = welded[geometry.triangles].astype(np.int64)
    ends = np.roll(starts, 1, axis=1)
    return np.array_equal(np.sort(starts << 32 | ends, None), np.sort(ends << 32 | starts, None))


def _winding_numbers(
    geometry: Geometry,
    points: NDArray[np.float64],
    directions: NDArray[np.float64],
) -> NDArray[np.intp]:
    """Just off the surface: a ray's exits from the mesh less its entries."""
    world = World([geometry], np.zeros(1, np.int32), np.eye(4)[None], np.zeros(1, np.bool_))
    rays = WorldRays(points, directions, np.zeros(len(points)), np.full(len(points), np.inf))
    numbers, rows, after = np.zeros(len(points), np.intp), np.arange(len(points)), None
    while len(rows):
        query = Query(after=after, leave_surface=True)
        found = dispatch.closest_hits(world, rays.subset(rows), blender_host, query)
        met = np.flatnonzero(found.instance >= 0)
        rows, after = rows[met], found.subset(met)
        numbers[rows] += np.where(after.front, -1, 1)
    return numbers
