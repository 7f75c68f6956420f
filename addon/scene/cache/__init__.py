"""Keeps snapshots until the scene changes."""
