"""Changes to the scene. Blender has evaluated each by the time that it returns."""

import bpy  # isort: skip  # bmesh exists only once bpy is imported
import bmesh
import numpy as np


def renew_meshes() -> None:
    """Have Blender forget its triangles and trees, as any edit does. The surface stays the same."""
    for mesh in bpy.data.meshes:
        mesh.update()
    bpy.context.view_layer.update()


def change_topology() -> None:
    """Reverse one face of every mesh. Its triangles differ then, so no tree can be refitted."""
    for mesh in bpy.data.meshes:
        if mesh.is_editmode:
            next(iter(bmesh.from_edit_mesh(mesh).faces)).normal_flip()
            bmesh.update_edit_mesh(mesh)
        elif mesh.polygons:
            mesh.polygons[0].flip()
    renew_meshes()


def bend_meshes() -> None:
    """Move every vertex a little, and keep the faces."""
    for mesh in bpy.data.meshes:
        positions = np.empty((len(mesh.vertices), 3), np.float32)
        mesh.attributes["position"].data.foreach_get("vector", positions.ravel())
        positions[:, 2] += 0.01 * np.sin(2 * positions[:, 0])
        mesh.attributes["position"].data.foreach_set("vector", positions.ravel())
    renew_meshes()


def move_one_object() -> None:
    moved = bpy.context.scene.objects[0]
    moved.location.z += 0.01
    bpy.context.view_layer.update()


def next_frame() -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current + 1)
