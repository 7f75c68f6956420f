"""What a ray may accept, and the one order of hits. Every search applies these rules.

Hits are ordered by distance, then front before back, then instance, then triangle. A back face's
distance counts as longer by float32's rounding, so of coincident faces the one that faces the ray
wins however each rounds. The order is total, so a search can resume exactly after any hit. The
functions are elementwise.
"""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementwise import Mask, Number, Rows, Vec3, cross, dot, l1_norm, magnitudes, select, subtract
from .error_bounds import COINCIDENT_LIMIT, ON_SURFACE, ON_SURFACE_FLOOR
from .pipeline import Ray
from .rays import HitRecord, HitRecords
from .triangle import Intersection

INDEX_BITS = 31
INDEX_MASK = (1 << INDEX_BITS) - 1
BACK = 1 << 2 * INDEX_BITS


class LineWidth(NamedTuple):
    """Hair is no thicker than a radius of `base + spread * t`, for views that draw it as lines."""

    base: float = inf
    spread: float = 0.0


class Query(NamedTuple):
    any_hit: bool = False  # any accepted hit will do, so only whether there is one is defined
    mask: NDArray[np.bool_] | None = None  # for each instance: may it be hit?
    after: HitRecords | HitRecord | None = None  # each ray's last hit; nothing follows a miss
    leave_surface: bool = False  # pass through the triangles whose plane the origin lies on
    line_width: LineWidth = LineWidth()
    only_identity: bool = False  # of a batch's hits, only the instance and triangle are defined

    def subset(self, rows: NDArray[np.intp]) -> "Query":
        """For some of a batch's rays."""
        after = self.after
        return self._replace(after=after.subset(rows)) if isinstance(after, HitRecords) else self


class RankedHit(NamedTuple):
    """A hit, led by its place in the order."""

    rank: Number
    tiebreak: Number  # 64 bits, which hold the side, the instance and the triangle
    t: Number
    u: Number
    v: Number


CLOSEST = Query()
NO_HIT = RankedHit(inf, -1, inf, 0.0, 0.0)
BEFORE_ALL = RankedHit(-inf, 0, -inf, 0.0, 0.0)
RAY_START = HitRecord(-inf, 0, 0, 0.0, 0.0, True)  # as a query's `after`, it ranks as BEFORE_ALL


def ranked(
    isect: Intersection | HitRecord,
    instance: Number,
    triangle: Number,
    near: Number,
    margin: Number,
) -> RankedHit:
    """`near` is the ray's, and `margin` is the instance's `World.back_face_margins`."""
    limit = COINCIDENT_LIMIT * (isect.t - near)
    rank = select(isect.front, isect.t, isect.t + select(limit < margin, limit, margin))
    primitive = instance << INDEX_BITS | triangle
    return RankedHit(
        rank, select(isect.front, primitive, primitive | BACK), isect.t, isect.u, isect.v
    )


def record_of(hit: RankedHit) -> HitRecord:
    found = hit.tiebreak >= 0
    instance = select(found, hit.tiebreak >> INDEX_BITS & INDEX_MASK, -1)
    triangle = select(found, hit.tiebreak & INDEX_MASK, -1)
    return HitRecord(hit.t, instance, triangle, hit.u, hit.v, hit.tiebreak & BACK == 0)


def precedes(a: RankedHit, b: RankedHit) -> Mask:
    return (a.rank < b.rank) | ((a.rank == b.rank) & (a.tiebreak < b.tiebreak))


def accepts(
    isect: Intersection, hit: RankedHit, two_sided: Mask, after: RankedHit, best: RankedHit
) -> Mask:
    """Whether a triangle test gave a hit that replaces the best so far."""
    return isect.hit & (isect.front | two_sided) & precedes(after, hit) & precedes(hit, best)


def remaining(ray: Ray, after: RankedHit, best: RankedHit) -> Ray:
    """The part of a ray that can hold a hit between these two. Boxes outside it are culled."""
    near = after.rank * (1.0 - 2.0 * COINCIDENT_LIMIT) + 2.0 * COINCIDENT_LIMIT * ray.near
    near = select(near > ray.near, near, ray.near)
    return Ray(ray.origin, ray.direction, near, select(best.rank < ray.far, best.rank, ray.far))


def origin_error(world_to_local: Rows, origin: Vec3) -> Vec3:
    """How far, along each local axis, float32 may have moved a world point off its surface."""
    x, y, z = world_to_local
    size = magnitudes(origin)
    return (
        ON_SURFACE * (dot(magnitudes(x), size) + abs(x[3])),
        ON_SURFACE * (dot(magnitudes(y), size) + abs(y[3])),
        ON_SURFACE * (dot(magnitudes(z), size) + abs(z[3])),
    )


def starts_on(origin: Vec3, error: Vec3, a: Vec3, b: Vec3, c: Vec3) -> Mask:
    """Whether a local origin lies on the triangle's plane, within rounding. The direction has no
    say, so this holds at grazing angles too.
    """
    edge = subtract(b, a)
    normal = cross(edge, subtract(c, a))
    weights = magnitudes(normal)
    corners = (
        dot(weights, magnitudes(a)) + dot(weights, magnitudes(b)) + dot(weights, magnitudes(c))
    )
    any_axis = ON_SURFACE * l1_norm(origin) + ON_SURFACE_FLOOR * l1_norm(edge)
    allowed = dot(weights, error) + ON_SURFACE / 2 * corners + any_axis * l1_norm(normal)
    return abs(dot(normal, subtract(origin, a))) <= allowed
