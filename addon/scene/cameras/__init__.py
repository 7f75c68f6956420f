"""Blender's cameras and viewports as Views."""
