"""The peer for batches: Intel's Embree, through Open3D's RaycastingScene."""

import bpy  # noqa: F401  # first, or Open3D loads a TBB library that is too old for Blender
import numpy as np
from open3d.core import Tensor
from open3d.t.geometry import RaycastingScene

from .agreement import Answers
from .mesh_arrays import placed_meshes
from .rays import Rays

NAME = "Open3D"


class EmbreeScene:
    """Blender's scene as it is now, in world space, since Open3D has no instances."""

    def __init__(self) -> None:
        positions, triangles, faces = [], [], []
        vertex_count = 0
        for mesh in placed_meshes():
            copies = len(mesh.matrices)
            firsts = vertex_count + len(mesh.positions) * np.arange(copies, dtype=np.uint32)
            positions.append(mesh.in_world(mesh.positions))
            triangles += [mesh.triangles + first if first else mesh.triangles for first in firsts]
            faces += [mesh.faces] * copies
            vertex_count += copies * len(mesh.positions)
        self._faces = np.concatenate([*faces, np.full(1, -1, np.int32)])
        self._scene = RaycastingScene()
        arrays = (np.concatenate(each) if each[1:] else each[0] for each in (positions, triangles))
        self._scene.add_triangles(*map(Tensor.from_numpy, arrays))

    def cast(self, rays: Rays) -> Answers:
        """On all cores. The first call builds the tree."""
        found = self._scene.cast_rays(Tensor.from_numpy(rays))
        triangles = found["primitive_ids"].numpy().view(np.int32)  # a miss becomes -1
        return Answers(found["t_hit"].numpy(), self._faces.take(triangles, mode="wrap"))
