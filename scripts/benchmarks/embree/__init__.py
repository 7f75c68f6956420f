"""The peer for batches: Intel's Embree, through its C API."""

from .scene import FASTEST_BUILDS, FASTEST_SEARCHES, NAME, EmbreeScene, Setup

__all__ = ["FASTEST_BUILDS", "FASTEST_SEARCHES", "NAME", "EmbreeScene", "Setup"]
