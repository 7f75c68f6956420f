"""Changes to the scene. Blender has evaluated each by the time that it returns."""

import bpy  # isort: skip  # bmesh exists only once bpy is imported
import bmesh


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
