"""Cameras: from a pixel to a ray, and from a point to a pixel."""
