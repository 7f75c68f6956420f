"""Asks Blender's own select, which knows lights, empties, wires and all else without a surface."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Context, Object

from ..operators.shared import Pixel
from ..shape import Shape


def is_available(context: Context) -> bool:
    """It draws the region to find what is there."""
    return not bpy.app.background and context.region_data is not None


def object_at(context: Context, pixel: Pixel, cycles: bool) -> Object | None:
    """With `cycles`, a second click on one spot gives the object behind the active one."""
    objects = context.view_layer.objects
    with _selection_restored(context):
        if objects.active and not cycles:
            objects.active.select_set(False)
        bpy.ops.view3d.select(location=[round(each) for each in pixel], deselect_all=True)
        return next(iter(objects.selected), None)


def objects_in(context: Context, shape: Shape) -> list[Object]:
    """A box takes all that is drawn in it, hidden or not; the other shapes go by origins."""
    operators, (kind, path, radius) = bpy.ops.view3d, shape
    with _selection_restored(context):
        if kind == "BOX":
            xs, ys = ([round(each) for each in axis] for axis in zip(*path, strict=True))
            operators.select_box(xmin=min(xs), xmax=max(xs), ymin=min(ys), ymax=max(ys), mode="SET")
        elif kind == "LASSO":
            points = [{"name": "", "loc": pixel, "time": 0} for pixel in path]
            operators.select_lasso(path=points, mode="SET")
        else:
            for step, (x, y) in enumerate(shape.centres()):
                mode = "ADD" if step else "SET"
                operators.select_circle(x=round(x), y=round(y), radius=radius, mode=mode)
        return list(context.view_layer.objects.selected)


@contextmanager
def _selection_restored(context: Context) -> Iterator[None]:
    objects = context.view_layer.objects
    selected, active = set(objects.selected), objects.active
    try:
        yield
    finally:
        for each in selected.symmetric_difference(objects.selected):
            each.select_set(each in selected)
        if objects.active != active:
            objects.active = active
