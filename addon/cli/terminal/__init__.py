"""Streams, progress and signals."""
