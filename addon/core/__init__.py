"""Rays, triangles and the searches over them. Arrays only: nothing here imports bpy."""
