"""Reaches Blender's evaluated scene without changing the user's."""
