"""Run code in a Blender executable that has the built extension installed."""

from .blender import EXECUTABLE_VARIABLE, Blender, BlenderError

__all__ = ["EXECUTABLE_VARIABLE", "Blender", "BlenderError"]
