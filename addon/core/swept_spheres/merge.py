"""Joins the hits on triangles with those on points and hair, by the one order of hits."""

import numpy as np

from ..pipeline import Ray
from ..query import RankedHit, precedes, ranked
from ..rays import HitRecord, HitRecords, Rays
from ..world import World


def in_order(world: World, ray: Ray, hits: list[HitRecord]) -> list[HitRecord]:
    def rank(hit: HitRecord) -> RankedHit:
        margin = world.back_face_margins.item(hit.instance)
        return ranked(hit, hit.instance, hit.triangle, ray.near, margin)

    return sorted(hits, key=rank)


def merge_closest(world: World, rays: Rays, faces: HitRecords, swept: HitRecords) -> HitRecords:
    """Each ray's first hit, in the arrays of `faces`."""
    if not swept.instance_was_hit.any():
        return faces
    wins = swept.t < faces.t
    # Only in a tie, or just behind a back face, does more than the distance count.
    close = np.flatnonzero(~wins & (swept.instance >= 0))
    close = close[swept.t[close] <= faces.t[close] + world.back_face_margins[faces.instance[close]]]
    if len(close):
        near, ranks = rays.take(close).near, []
        for hits in swept.subset(close), faces.subset(close):
            hit = HitRecord._make(hits.columns)
            instance, margins = hits.instance.astype(np.int64), world.back_face_margins
            ranks.append(ranked(hit, instance, hit.triangle, near, margins[instance]))
        wins[close] = precedes(*ranks)
    for column, values in zip(faces.columns, swept.columns, strict=True):
        np.copyto(column, values, where=wins)
    return HitRecords.of(faces.columns, len(world))
