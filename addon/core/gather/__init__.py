"""Values at the hits of a batch, such as points, normals and attributes."""

from .. import dispatch
from ..rays import HitRecords, Rays
from .numpy_gather import Gather

FEWEST_COMPILED = 50_000  # rays; NumPy fills fewer sooner than a kernel loads


def gather_for(rays: Rays, records: HitRecords, host: dispatch.Host) -> Gather:
    if len(rays) < FEWEST_COMPILED or not (dispatch.STATE.backend and dispatch.STATE.may_wait):
        return Gather(rays, records, host)
    from .compiled_gather import CompiledGather

    return CompiledGather(rays, records, host)
