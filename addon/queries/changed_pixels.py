"""Which pixels can have another hit than they had in an earlier state of the scene."""

from operator import ne

import numpy as np

from ..core.cameras.linear import LinearCamera
from ..core.geometry import box_corners
from ..scene.visibility.instance_table import Mask
from .areas import Area, as_area
from .context import QueryContext

MOST_CHANGED = 10_000  # more instances are taken to cover the view
MARGIN = 1.0  # in pixels, and far more than rounding


def changed_area(before: QueryContext, now: QueryContext) -> Area:
    """Outside it, each pixel has the same hit with the same fields."""
    camera, whole = now.view.camera, as_area(None, now.view.size)
    if not (isinstance(camera, LinearCamera) and _asks_the_same(before, now)):
        return whole
    changed = _changed_instances(before, now)
    if np.count_nonzero(changed) > MOST_CHANGED:
        return whole
    boxes = np.concatenate([each.filtered.world.boxes[changed] for each in (before, now)])
    boxes = boxes[camera.may_see(boxes, whole.low - MARGIN, whole.high + MARGIN)]
    pixels = camera.world_to_pixel(box_corners(boxes).reshape(-1, 3))
    if not np.isfinite(pixels).all():  # as for a box that reaches behind the eye
        return whole
    if not len(pixels):
        return Area(whole.low, whole.low)
    return Area(pixels.min(axis=0) - MARGIN, pixels.max(axis=0) + MARGIN)


def _asks_the_same(before: QueryContext, now: QueryContext) -> bool:
    """With the same rays and the same rule, of instances that are numbered alike."""
    old, new = (
        (it.view, it.planes, it.query.line_width, it.filtered.table.shading) for it in (before, now)
    )
    return old == new and np.array_equal(
        before.filtered.prototype_index, now.filtered.prototype_index
    )


def _changed_instances(before: QueryContext, now: QueryContext) -> Mask:
    old, new = before.filtered, now.filtered
    looks = (zip(each.prototypes, each.table.flags, strict=True) for each in (old, new))
    changed: Mask = np.fromiter(map(ne, *looks), bool)[new.prototype_index]
    changed |= (old.table.matrices(old.snapshot) != new.table.matrices(new.snapshot)).any((1, 2))
    changed |= (old.snapshot.instance_ids[old.rows] != new.snapshot.instance_ids[new.rows]).any(1)
    was_seen, is_seen = (True if it.query.mask is None else it.query.mask for it in (before, now))
    changed |= was_seen != is_seen
    if new.table.materials.see_through:  # alpha follows images and settings that no snapshot holds
        changed |= new.table.materials.may_pass
    return changed
