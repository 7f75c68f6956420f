"""Reads and writes Blender data."""

ADDON = __name__.rpartition(".")[0]  # "raypick", or "bl_ext.<repository>.raypick"
