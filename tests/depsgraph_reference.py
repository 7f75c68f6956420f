"""Every triangle of a depsgraph against every ray, with nothing kept."""

import bpy
import numpy as np


def world_triangles(render=None):
    """Shape (T, 3, 3). Of a render's depsgraph, or else of the viewports'."""
    found = [np.empty((0, 3, 3))]
    for each in (render or bpy.context.evaluated_depsgraph_get()).object_instances:
        holder = (each.parent or each.object).original
        if each.object.type == "MESH" and each.show_self and (render or holder.visible_get()):
            mesh, matrix = each.object.to_mesh(), np.array(each.matrix_world, float)
            points = np.array([vertex.co for vertex in mesh.vertices]).reshape(-1, 3)
            corners = np.array([triangle.vertices for triangle in mesh.loop_triangles], int)
            found.append((points @ matrix[:3, :3].T + matrix[:3, 3])[corners.reshape(-1, 3)])
            each.object.to_mesh_clear()
    return np.concatenate(found)


def distances(origins, directions, triangles=None):
    """To the nearest triangle along each ray, or infinity."""
    a, b, c = (world_triangles() if triangles is None else triangles).transpose(1, 0, 2)
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    offsets, normals = origins[:, None] - a, np.cross(b - a, c - a)
    swept = np.cross(offsets, directions[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        facing = -directions @ normals.T
        u, v = (swept * (c - a)).sum(axis=2) / facing, (swept * (a - b)).sum(axis=2) / facing
        t = (offsets * normals).sum(axis=2) / facing
        inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0)
    return np.where(inside, t, np.inf).min(axis=1, initial=np.inf)


def scattered_rays(count, seed=0, reach=2.5):
    """From outside, towards points around the origin."""
    random = np.random.default_rng(seed)
    origins = random.normal(size=(count, 3))
    origins *= 12 / np.linalg.norm(origins, axis=1, keepdims=True)
    return origins, random.uniform(-reach, reach, (count, 3)) - origins
