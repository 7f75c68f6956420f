"""Copies a depsgraph into arrays."""
