"""Changes to the scene. Blender has evaluated each by the time that it returns."""

import bpy  # isort: skip  # bmesh exists only once bpy is imported
import bmesh


def renew_meshes() -> None:
    """Have Blender forget its triangles and trees, as any edit does. The surface stays the same."""
    for mesh in bpy.data.meshes:
        mesh.update()
    for each in bpy.context.evaluated_depsgraph_get().objects:
        if each.type == "MESH" and each.modifiers:
            len(each.data.polygons)  # Blender puts off a last Subdivision until it is asked for


def change_topology() -> None:
    """Reverse one face of every mesh. Its triangles differ then, so no tree can be refitted."""
    for mesh in bpy.data.meshes:
        if mesh.is_editmode:
            next(iter(bmesh.from_edit_mesh(mesh).faces)).normal_flip()
            bmesh.update_edit_mesh(mesh)
        elif mesh.polygons:
            mesh.polygons[0].flip()
    renew_meshes()
