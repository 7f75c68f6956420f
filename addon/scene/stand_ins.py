"""Short-lived objects that make a depsgraph evaluate what the user has hidden."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Collection, Object

from .sculpting import show_as_sculpted


class StandIns:
    """Each hidden object goes into a collection of its own, which a new empty instances.

    That gets past the eye, excluded and disabled collections, and other scenes. An object that is
    itself disabled needs a copy as well. So does one that viewports do not evaluate, because
    evaluating it would overwrite its animated values.
    """

    def __init__(
        self, hidden: Iterable[Object] = (), into: Collection = None, scratch: Any = None
    ) -> None:
        self.instancers: dict[Object, Object] = {}  # empty -> the object that it reveals
        self.copies: dict[Object, Object] = {}  # copy -> the object that it copies
        for original in hidden:
            shown = original
            disabled = original.hide_viewport or original.hide_render
            if disabled or original.mode == "SCULPT" or not _is_evaluated(original):
                shown = visible_copy(original, scratch)
                if original.mode == "SCULPT":
                    show_as_sculpted(shown)
                self.copies[shown] = original
            collection = bpy.data.collections.new("Ray Pick")
            empty = bpy.data.objects.new("Ray Pick", None)
            scratch += (collection, empty)
            collection.objects.link(shown)
            empty.instance_type, empty.instance_collection = "COLLECTION", collection
            into.objects.link(empty)
            self.instancers[empty] = original

    def original_of(self, evaluated: Object) -> Object:
        original = evaluated.original
        return self.copies.get(original, original) if self.copies else original


def visible_copy(original: Object, scratch: list[Any]) -> Object:
    if original.rigid_body or original.rigid_body_constraint:
        return _lookalike(original, scratch)
    copy = original.copy()
    scratch.append(copy)
    copy.hide_viewport = copy.hide_render = False
    if copy.animation_data:
        for path in ("hide_viewport", "hide_render"):
            copy.driver_remove(path)
    return copy


def _lookalike(original: Object, scratch: list[Any]) -> Object:
    """A true copy of a rigid body would join the simulation and outdate its cache."""
    twin = bpy.data.objects.new(original.name, original.data)
    scratch.append(twin)
    twin.matrix_world = original.matrix_world
    with bpy.context.temp_override(object=original, selected_objects=[original, twin]):
        for modifier in original.modifiers:
            if modifier.type != "COLLISION":
                bpy.ops.object.modifier_copy_to_selected(modifier=modifier.name)
    return twin


def _is_evaluated(original: Object) -> bool:
    return bool(original.evaluated_get(bpy.context.view_layer.depsgraph).is_evaluated)
