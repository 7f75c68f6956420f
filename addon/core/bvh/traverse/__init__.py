"""Traversal for single rays, ray streams and packets."""
