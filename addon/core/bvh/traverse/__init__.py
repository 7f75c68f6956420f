"""Traversal for one ray, for ray streams and for packets. Read `single` first."""
