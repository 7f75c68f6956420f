"""Scenes, cameras and frames."""
