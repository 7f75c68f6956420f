"""The choice between the two searches. Both give the same answers, so only cost decides."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import sweep
from .pipeline import Ray
from .rays import Crossing, Crossings, Rays
from .world import World


class Host(NamedTuple):
    """What a batch needs from the program that it runs in."""

    threads: int
    cache_folder: Path
    notify: Callable[[str], None]


def nearest(world: World, rays: Rays, host: Callable[[], Host]) -> Crossings:
    """The first crossing of each ray."""
    return sweep.nearest(world, rays)


def crossings(world: World, ray: Ray, first_only: bool) -> list[Crossing]:
    """One ray's crossings, nearest first. Never imports, compiles or builds."""
    return sweep.crossings(world, ray, first_only)
