"""What a ray may accept, and the one order of hits. Every search applies these rules.

Hits are ordered by distance, then instance, then triangle. The order is total, so a search can
resume exactly after any hit, even among coincident faces. The functions are elementwise.
"""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementwise import Mask, Number, select
from .pipeline import Ray
from .rays import HitRecord, HitRecords
from .triangle import Intersection

INDEX_BITS = 31
INDEX_MASK = (1 << INDEX_BITS) - 1


class Query(NamedTuple):
    any_hit: bool = False  # any accepted hit will do, so only whether there is one is defined
    mask: NDArray[np.bool_] | None = None  # for each instance: may it be hit?
    after: HitRecords | HitRecord | None = None  # each ray's last hit; nothing follows a miss
    leave_surface: bool = False  # pass through the triangles whose plane the origin lies on


class RankedHit(NamedTuple):
    """A hit, led by its place in the order."""

    rank: Number
    tiebreak: Number  # 64 bits, which hold the instance, the triangle and its side
    t: Number
    u: Number
    v: Number


CLOSEST = Query()
NO_HIT = RankedHit(inf, -1, inf, 0.0, 0.0)
BEFORE_ALL = RankedHit(-inf, 0, -inf, 0.0, 0.0)
RAY_START = HitRecord(-inf, 0, 0, 0.0, 0.0, True)  # as `after`, this ranks as BEFORE_ALL


def ranked(met: Intersection | HitRecord, instance: Number, triangle: Number) -> RankedHit:
    primitive = (instance << INDEX_BITS | triangle) << 1
    return RankedHit(met.t, select(met.front, primitive, primitive | 1), met.t, met.u, met.v)


def record_of(hit: RankedHit) -> HitRecord:
    found = hit.tiebreak >= 0
    instance = select(found, hit.tiebreak >> INDEX_BITS + 1, -1)
    triangle = select(found, hit.tiebreak >> 1 & INDEX_MASK, -1)
    return HitRecord(hit.t, instance, triangle, hit.u, hit.v, hit.tiebreak & 1 == 0)


def precedes(a: RankedHit, b: RankedHit) -> Mask:
    return (a.rank < b.rank) | ((a.rank == b.rank) & (a.tiebreak < b.tiebreak))


def accepts(
    met: Intersection, hit: RankedHit, two_sided: Mask, after: RankedHit, best: RankedHit
) -> Mask:
    """Whether a triangle test gave a hit that replaces the best so far."""
    return met.hit & (met.front | two_sided) & precedes(after, hit) & precedes(hit, best)


def remaining(ray: Ray, after: RankedHit, best: RankedHit) -> Ray:
    """The part of a ray that can hold a hit between these two. Boxes outside it are culled."""
    near = select(after.rank > ray.near, after.rank, ray.near)
    return Ray(ray.origin, ray.direction, near, select(best.rank < ray.far, best.rank, ray.far))
